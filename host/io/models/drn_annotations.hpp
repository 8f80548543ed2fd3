// The labels and rewards that a DRN file gives its states and choices.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/models/machine.hpp"

namespace tracegap::formats {

/// Takes the first word off the text. One in quotes or in parentheses may hold blanks.
std::string_view take_drn_word(std::string_view& text);

/// Decides what each state shows.
class DrnLabels {
 public:
  DrnLabels(const ReadOptions& options, bool is_pomdp);

  [[nodiscard]] bool shows_state() const { return shows_ == Numbering::Shows::kState; }

  /// `number` is the state's own, or in a POMDP its observation's.
  void add_state(u64 number, const std::set<std::string_view>& labels);

  /// Gives the file its observations and outputs, and notes the labels that are not shown.
  Numbering finish(MachineFile& file) &&;

 private:
  struct Kind {
    u32 index;  ///< In the order of first use.
    Numbering::Observation labels;
  };

  struct ShorterFirst {
    bool operator()(const std::string& a, const std::string& b) const {
      return a.size() != b.size() ? a.size() < b.size() : a < b;
    }
  };

  [[nodiscard]] bool is_shown(std::string_view label) const;

  bool shows_all_;
  std::vector<std::string> chosen_;
  Numbering::Shows shows_;
  /// In the order of their numbers, which is what `match=index` goes by.
  std::map<std::string, Kind, ShorterFirst> kinds_;
  std::vector<u32> kind_of_;  ///< By state.
  std::set<std::string, std::less<>> seen_;
};

/// Keeps each distinct list of rewards once. A machine's edges carry its number as their reward.
class DrnRewards {
 public:
  /// `line` is not trimmed: Storm writes a blank after each name, and one name may be empty.
  void declare(std::string_view line);

  [[nodiscard]] std::size_t declared() const { return names_.size(); }

  /// What is wrong with a list of so many rewards, if anything. The first list settles their count.
  std::optional<std::string> fault_in_count(std::size_t count);

  u32 number_of(const std::vector<double>& rewards);

  /// Puts the rewards in place of their numbers. `chosen` may be empty. Throws `InputError`.
  void finish(ModelData& model, const std::string& chosen) &&;

 private:
  std::vector<std::string> names_;
  std::size_t unnamed_place_ = 0;
  bool settled_ = false;
  std::map<std::vector<double>, u32> numbers_{{{}, 0}};
};

/// Keeps just that one of the model's reward models, or all if `chosen` is empty, and notes it.
/// Throws `InputError`.
void choose_reward_model(ModelData& model, const std::string& chosen);

}  // namespace tracegap::formats
