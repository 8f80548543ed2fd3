#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "host/systems/live/episode.hpp"
#include "host/systems/live/live_systems.hpp"
#include "host/systems/live/settings.hpp"

namespace tracegap::live {

/// Writes what either system shows into episodes, in terms that both share. It reads numbers if
/// both have fields. Otherwise it reads symbols, and finds numbers in their names.
class Recorder {
 public:
  /// The systems must outlive this. Throws `Error` if their observations do not match.
  Recorder(LiveSystems& systems, const StepSettings& settings);

  /// With symbols, it has no quantities until the first `complete`.
  [[nodiscard]] const RowLayout& layout() const { return layout_; }
  /// The numbers that a simulator gives at each step.
  [[nodiscard]] std::size_t raw_size() const { return fields_ ? fields_->raw_size() : 0; }

  /// An episode that is being played.
  struct Lane {
    Episode episode{};
    Ending ending = Ending::kNone;
    /// Its views last until the next `record`, of any lane.
    Seen seen{};
    std::vector<double> numbers{};
  };

  /// Takes the latest step of one of a side's episodes. The action is empty at reset.
  void record(u32 side, u32 index, std::span<const double> action, Lane& lane);
  /// Takes episodes that a simulator ran by itself. Throws `Error` if they do not fit the testers.
  void record(u32 side, std::span<const Tester> testers, const Trajectories& rolled,
              std::span<EpisodePair> pairs) const;
  /// Fills in the numbers of symbols. Pairs are ready to be read after this.
  void complete(std::span<EpisodePair> pairs);

  /// Null where observations are numbers, or if it has been forgotten.
  [[nodiscard]] const Observation* symbol_of(double identity) const;
  /// The name that has this code, in a quantity that holds names.
  [[nodiscard]] std::optional<std::string> name_of(double code) const;
  /// The flags of the mask that has this code.
  [[nodiscard]] std::string mask_text(double code) const;
  /// For when a side has become another instance, with numbers of its own for its symbols.
  void forget_numbers() { translations_ = {}; }

  [[nodiscard]] bool compares_rewards() const { return compares_rewards_; }
  [[nodiscard]] bool shows_resets() const { return systems_.alphabet().reset_step; }

 private:
  struct Symbol {
    Observation observation;
    /// Those in its name, if it is only numbers.
    std::vector<double> numbers;
    double code;
  };
  struct Translation {
    double identity;
    double mask;
    Ending ending;
    const Symbol* symbol;
  };

  const Translation& translated(u32 side, const TimeStep& step);
  void read_numbers(std::span<const double> raw, std::span<const double> before,
                    std::span<double> row) const;
  [[nodiscard]] double compared_reward(double reward) const;
  void choose_quantities(std::span<const EpisodePair> pairs);

  LiveSystems& systems_;
  const Matching& matching_;
  /// It changes only between rounds, so that both episodes of a pair are read alike.
  bool compares_rewards_;
  std::size_t most_symbols_;
  std::optional<FieldReader> fields_;
  RowLayout layout_;
  std::vector<std::uint8_t> mask_;
  std::unordered_map<double, Symbol> symbols_;
  std::array<std::unordered_map<u64, Translation>, 2> translations_;
};

}  // namespace tracegap::live
