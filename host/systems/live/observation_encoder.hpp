#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "host/systems/live/field_reader.hpp"
#include "host/systems/live/observation.hpp"
#include "host/systems/live/roll_out.hpp"
#include "host/systems/live/settings.hpp"
#include "host/systems/model/symbol_table.hpp"

namespace tracegap::live {

/// More different observations have turned up than the tree can tell apart.
class TooManyObservations : public Error {
 public:
  using Error::Error;
};

/// Names two systems' time steps alike, and numbers them for the tree as they turn up.
class ObservationEncoder {
 public:
  /// `texts` gains the text of each number. It and `matching` must outlive this.
  ObservationEncoder(std::vector<std::string>& texts, const AnySystem& first,
                     const AnySystem& second, const Matching& matching,
                     const StepSettings& settings);

  /// Fills in the step's symbol as both sides spell it. A model's name may add an ending or a mask.
  void name(u32 side, TimeStep& step) { named(side, step); }
  /// Also returns its number. Throws `TooManyObservations`.
  u32 encode(u32 side, TimeStep& step);
  /// What copies and then their episode showed, as one observation with the episode's ending.
  u32 joined(std::vector<u32> copies, u32 last);

  /// Whether the tree takes two rounded rewards for one.
  [[nodiscard]] bool are_alike(double reward, double other) const;
  [[nodiscard]] const Observation& observation(u32 number) const { return *by_number_[number]; }
  [[nodiscard]] bool ends(u32 number) const { return observation(number).ending != Ending::kNone; }
  [[nodiscard]] unsigned reward_digits() const { return matching_.reward_digits; }
  /// As `SymbolTable::doubt`.
  [[nodiscard]] std::string doubt() const;
  void add_notes(std::vector<std::string>& notes) const;

 private:
  /// A step as one simulator gave it.
  struct Key {
    const Simulator* simulator;
    u64 symbol;
    u64 hash_of_marks;

    bool operator==(const Key&) const = default;
  };
  struct KeyHash {
    std::size_t operator()(const Key& key) const noexcept { return key.symbol + key.hash_of_marks; }
  };
  struct Named {
    Observation observation;
    u64 hash;
    /// The tree's number, by the bits of the reward if that is observed.
    std::map<std::optional<u64>, u32> numbers{};
  };

  Named& named(u32 side, TimeStep& step);
  void spell_as_the_model(Observation& observation);
  double representative(double reward);
  u32 number_of(Observation observation);

  std::vector<std::string>& texts_;
  const Matching& matching_;
  Tolerance tolerance_;
  std::optional<NameIndex> kept_;
  /// For each kept name, whether it has come.
  std::vector<bool> is_met_;

  // A simulator's symbols are matched to those of a model on the other side.
  std::optional<u32> matched_side_;
  SymbolTable symbols_{"observations"};
  std::vector<Observation> models_observations_;
  NameIndex models_names_;
  /// A simulator's symbol that the model has as its name for an ending.
  std::optional<std::string> taken_for_ending_;

  std::array<std::unordered_map<Key, Named, KeyHash>, 2> cache_;
  u64 cache_bytes_ = 0;
  u64 most_cache_bytes_;
  u64 room_for_texts_;
  /// Those that stand for their neighbours, with the order in which they turned up.
  std::map<double, std::size_t> rewards_;
  std::map<Observation, u32> numbers_;
  std::vector<const Observation*> by_number_;
  std::map<std::vector<u32>, u32> lists_;
  /// By number, a bit for each side that has shown it.
  std::vector<std::uint8_t> shown_by_;
};

}  // namespace tracegap::live
