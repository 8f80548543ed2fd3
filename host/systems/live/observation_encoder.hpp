#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "host/systems/live/episode_batch.hpp"
#include "host/systems/live/observation.hpp"
#include "host/systems/live/settings.hpp"
#include "host/systems/model/align.hpp"
#include "host/systems/model/names.hpp"
#include "host/systems/model/symbol_match.hpp"

namespace tracegap::live {

/// More different observations have turned up than the tree can tell apart.
class TooManyObservations : public Error {
 public:
  using Error::Error;
};

/// Turns two systems' time steps into a tree's observations, which it numbers as they turn up.
class ObservationEncoder {
 public:
  /// The alphabet gains their texts. All must outlive this.
  ObservationEncoder(Alphabet& alphabet, const std::array<const AnySystem*, 2>& systems,
                     const MatchedActions& actions, const Matching& matching,
                     const StepSettings& settings);

  /// Throws `TooManyObservations`.
  u32 encode(u32 side, Simulator& simulator, const TimeStep& step, bool at_reset);

  /// A time step in the terms that both systems share, without its reward.
  Observation in_shared_terms(u32 side, Simulator& simulator, const TimeStep& step);
  void shared_mask(u32 side, std::span<const std::uint8_t> own,
                   std::vector<std::uint8_t>& shared) const;
  void note_reward(u32 side, double reward) { has_paid_[side] = has_paid_[side] || reward != 0; }
  [[nodiscard]] bool has_paid(u32 side) const { return has_paid_[side]; }

  /// Whether the tree takes two rounded rewards for one.
  [[nodiscard]] bool are_alike(double reward, double other) const;

  [[nodiscard]] const Observation& observation(u32 index) const { return *entries_[index].value; }
  [[nodiscard]] bool ends(u32 index) const { return observation(index).ending != Ending::kNone; }
  [[nodiscard]] unsigned reward_digits() const { return matching_.reward_digits; }
  void add_notes(std::vector<std::string>& notes) const;

 private:
  /// A time step as one side gave it.
  struct Key {
    u64 symbol;
    u64 reward_bits;
    u32 mask;
    u32 side;
    Ending ending;
    bool with_reward;

    bool operator==(const Key&) const = default;
  };
  struct KeyHash {
    std::size_t operator()(const Key& key) const;
  };
  struct Entry {
    const Observation* value;
    std::array<bool, 2> shown_by{};
  };
  /// The first model that names its observations lends those names to the other side.
  struct Lender {
    u32 side = 0;
    std::vector<Observation> observations{};
    NameIndex by_name{};
    std::vector<std::string> symbols{};
    NameIndex by_symbol{};
    bool has_numbers_as_names = false;
  };

  u32 encode_alone(u32 side, Simulator& simulator, const TimeStep& step, bool at_reset);
  /// What copies and then their episode showed, as one observation with the episode's ending.
  u32 encode_together(u32 side, std::span<const u32> copies, u32 last);
  u32 mask_index(std::span<const std::uint8_t> mask);
  /// Gives a symbol the lender's spelling. `own` is its side's number for it.
  void borrow_name(const Lender& lender, u64 own, Observation& observation);
  double representative(double reward);
  u32 index_of(Observation observation);

  Alphabet& alphabet_;
  const MatchedActions& actions_;
  const Matching& matching_;
  std::array<std::size_t, 2> own_action_counts_{};
  bool both_are_models_;
  double absolute_tolerance_ = 0;
  double relative_tolerance_ = 0;
  /// Those that stand for their neighbours, with the order in which they turned up.
  std::map<double, std::size_t> rewards_;
  u64 room_for_names_;
  NameIndex kept_;
  std::optional<Lender> lender_;
  bool matched_by_index_ = false;
  std::array<bool, 2> has_paid_{};
  /// A simulator's symbol that a model has as its name for an ending.
  std::optional<std::string> taken_for_ending_;
  std::unordered_map<std::string, u32> masks_;
  std::unordered_map<Key, u32, KeyHash> known_;
  std::map<Observation, u32> indices_;
  std::map<std::vector<u32>, u32> lists_;
  std::vector<Entry> entries_;
};

}  // namespace tracegap::live
