// Decides which symbols of two systems are the same, whatever their kinds.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "host/systems/logs/dictionary.hpp"
#include "host/systems/model/names.hpp"

namespace tracegap {

/// Stands for the observations that `observations` leaves out.
inline constexpr std::string_view kAnyOther = "(any other)";

/// Why a pass cannot stand, where `observations` has a name that never came: it may be misspelt.
std::string doubt_of_unmet(std::string_view kept);

/// Numbers the actions, or the observations, of both sides alike. One side declares its symbols.
/// The other's are matched to those by name, letter case or index, or else get new numbers.
class SymbolTable {
 public:
  /// A log may write one number or accent in several ways.
  enum class Spelling { kExact, kLogged };

  /// `kind` is "actions" or "observations".
  explicit SymbolTable(std::string_view kind, Spelling spelling = Spelling::kExact)
      : kind_(kind), spelling_(spelling) {}

  /// Comes first, and returns the number of each. A model's or a simulator's symbols have an order,
  /// and a log's only came in one.
  const std::vector<u32>& declare(std::span<const std::string> names, bool has_order);
  /// From now on a whole number may be the index of a declared symbol. With `Match::kNames`, that
  /// is tried after the names.
  void allow_indices(Match match) { indices_ = match; }
  /// Allows indices if a log's symbols are such. Throws `Error` if none of them matches,
  /// unless two logs measure something.
  void settle_on(const Symbols& logged, Match match);
  /// From now on, all other symbols are one.
  void keep_only(std::span<const std::string> kept);

  /// The declared symbol that it stands for.
  std::optional<u32> find(std::string_view name, bool in_any_case = true);
  /// A list that has both "The" and "the" means two things by them, so those match only exactly.
  std::vector<std::optional<u32>> find_each(std::span<const std::string> names);
  /// These number any symbol that is new, and pool it unless it is kept.
  u32 number_of(std::string_view name) { return pooled(or_added(find(name), name)); }
  std::vector<u32> translate(const Symbols& symbols);
  [[nodiscard]] u32 pooled(u32 number) const {
    return kept_.empty() || kept_.contains(number) ? number : any_other_;
  }

  [[nodiscard]] const std::string& name(u32 number) const { return names_[number]; }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  /// Those below this number were declared.
  [[nodiscard]] u32 declared() const { return static_cast<u32>(is_shared_.size()); }

  /// `doubt_of_unmet`, or nothing if every kept symbol was declared or has come.
  [[nodiscard]] std::string doubt() const;

  /// Why a difference cannot stand, if only one side spells a symbol in some way.
  [[nodiscard]] std::string doubt_of_spelling() const;

  void note_match_by_index() { has_matched_by_index_ = true; }
  void add_notes(std::vector<std::string>& notes) const;
  /// For sides with no symbol in common. `others` are the undeclared side's.
  [[noreturn]] void refuse(std::span<const std::string> others) const;

 private:
  [[nodiscard]] std::string key_of(std::string_view name) const;
  /// The symbols that a reader might take for one another, each with the first such.
  [[nodiscard]] std::vector<std::pair<u32, u32>> lookalikes() const;
  [[nodiscard]] std::string fold(std::string_view key) const;
  std::optional<u32> find_declared(std::string_view key);
  /// The one declared symbol that it matches but for letter case.
  std::optional<u32> find_recased(std::string_view key);
  u32 or_added(std::optional<u32> found, std::string_view name);

  std::string_view kind_;
  Spelling spelling_;
  bool has_order_ = false;
  std::vector<std::string> names_;
  /// By number.
  logs::Dictionary keys_;
  /// The declared keys that `fold` changes, as it gives them. Several such have no number.
  absl::flat_hash_map<std::string, std::optional<u32>> folded_;
  std::vector<u32> by_index_;
  std::optional<Match> indices_;
  /// By declared symbol: whether the other side has it too.
  std::vector<bool> is_shared_;
  std::set<u32> kept_;
  std::set<u32> unmet_;
  u32 any_other_ = 0;
  bool has_matched_by_index_ = false;
  std::set<std::string> recased_;
};

}  // namespace tracegap
