#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "host/systems/live/episode.hpp"
#include "host/systems/live/live_systems.hpp"

namespace tracegap::live {

/// Writes time steps into the critic's episodes, whether they are played or were logged. It reads
/// numbers if both sides have fields. Otherwise it reads symbols, and finds numbers in their names.
class Recorder {
 public:
  /// `actions` has only the shared actions. Throws `Error` if the observations do not match.
  Recorder(const Descriptions& both, RowLayout actions, const StepSettings& settings,
           std::function<bool()> compares_rewards);
  /// The systems must outlive this.
  Recorder(const LiveSystems& systems, const StepSettings& settings)
      : Recorder(systems.descriptions(), {systems.alphabet().actions, systems.action_ranges()},
                 settings, [&systems] { return systems.compares_rewards(); }) {}

  /// With symbols, it has no quantities until the first `complete`.
  [[nodiscard]] const RowLayout& layout() const { return layout_; }
  /// The numbers that it takes at each step. With none, it takes a symbol.
  [[nodiscard]] std::size_t raw_size() const { return fields_ ? fields_->raw_size() : 0; }

  /// Numbers in names are codes, which have no size. This comes before any step.
  void read_names_alone() { reads_names_alone_ = true; }
  /// Step 0 begins the episode, with room for so many steps.
  void record(const TimeStep& step, Episode& episode, std::size_t likely_steps = 12);
  /// Fills in the numbers of symbols. Pairs are ready to be read after this.
  void complete(std::span<EpisodePair> pairs);

  /// Null where observations are numbers, or if it has been forgotten.
  [[nodiscard]] const Observation* symbol_of(double identity) const;
  /// The name that has this code, in a quantity that holds names.
  [[nodiscard]] std::optional<std::string> name_of(double code) const;
  /// The flags of the mask that has this code.
  [[nodiscard]] std::string mask_text(double code) const;

  [[nodiscard]] bool compares_rewards() const { return compares_rewards_; }
  [[nodiscard]] bool shows_resets() const { return shows_resets_; }

 private:
  struct Symbol {
    Observation observation;
    /// Those in its name, if it is only numbers.
    std::vector<double> numbers;
    double code;
  };

  double identity_of(const TimeStep& step);
  void choose_quantities(std::span<const EpisodePair> pairs);

  std::function<bool()> comes_to_compare_rewards_;
  /// It changes only between rounds, so that both episodes of a pair are read alike.
  bool compares_rewards_;
  unsigned reward_digits_;
  bool shows_resets_;
  bool reads_names_alone_ = false;
  std::size_t most_symbols_;
  std::optional<FieldReader> fields_;
  RowLayout layout_;
  std::unordered_map<double, Symbol> symbols_;
};

}  // namespace tracegap::live
