#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "host/systems/logs/dictionary.hpp"
#include "host/systems/model/names.hpp"
#include "tracegap/compare.hpp"

namespace tracegap::recorded {

/// Numbers the actions, or the observations, of both sides alike. A log lists only the symbols that
/// happened to come, so those of a model or a simulator go first, and a log's are matched to them.
class Vocabulary {
 public:
  /// `kind` is "actions" or "observations".
  explicit Vocabulary(std::string kind) : kind_(std::move(kind)) {}

  /// Comes first, and returns the number of each. With `has_order`, a log may give positions.
  std::vector<u32> declare(const std::vector<std::string>& names, bool has_order);
  /// Decides from a log's symbols whether it gives positions. Throws `Error`.
  void settle_on(const Symbols& logged, Match match, std::vector<std::string>& notes);
  /// From now on, all other symbols are one.
  void keep_only(const std::vector<std::string>& kept);

  std::vector<u32> translate(const Symbols& logged);
  u32 number_of(std::string_view name);

  [[nodiscard]] std::string name(u32 number) const { return names_[number]; }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  /// Those below this number were declared.
  [[nodiscard]] u32 declared() const { return declared_; }
  /// The number that stands for this one, once others are pooled.
  [[nodiscard]] u32 pooled(u32 number) const;
  void add_notes(std::vector<std::string>& notes) const;

 private:
  std::string kind_;
  logs::Dictionary keys_;
  std::vector<std::string> names_;
  NameIndex declared_names_;
  u32 declared_ = 0;
  bool has_order_ = false;
  bool by_position_ = false;
  std::vector<u32> kept_;
  u32 any_other_ = 0;
  std::set<std::string> recased_;
};

}  // namespace tracegap::recorded
