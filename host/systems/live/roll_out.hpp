// The one loop that steps a simulator. Each method reads the steps through a sink of its own.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "host/core/hashing.hpp"
#include "host/core/run_context.hpp"

namespace tracegap::live {

/// Stored findings hold these hashes.
template <class Bytes>
u64 hash_of_bytes(const Bytes& bytes) {
  u64 hash = 0;
  for (const auto byte : bytes) hash = hashed(hash, static_cast<unsigned char>(byte));
  return hash;
}

/// What one episode shows at one step, with its mask in the order of the shared actions. The reset
/// is step 0, and has no reward. The views last while the sink has it.
struct TimeStep : Seen {
  u32 episode = 0;
  /// False at a reset that shows nothing.
  bool is_shown = true;
  Ending ending = Ending::kNone;
  /// The action that led here: its shared index, or its numbers. It is 0 at the reset.
  std::span<double> action{};
  /// The `numbers` of the step before.
  std::span<const double> earlier_numbers{};
  /// The simulator's own number for the symbol. `ObservationEncoder` fills in `symbol` from it.
  Simulator* simulator = nullptr;
  u64 own_symbol = 0;
  u64 symbol_hash = 0;

  void show(std::string_view name) { symbol_hash = hash_of_bytes(symbol = name); }
};

struct Sink {
  /// Returns whether the episode is to go on, and then writes its next action over the last.
  std::function<bool(TimeStep& step)> see;
  bool reads_numbers = false;
  /// If set, it chooses the listed action for a step, once all episodes' last steps have been seen.
  std::function<u32(u32 episode, u32 step)> choose{};
  /// With moments: takes the copies that are stepped before their episode.
  std::function<void(TimeStep& copy)> see_copy{};
  /// If there are any, the episodes are restored to these observations in place of a reset.
  std::span<const double> starts{};
  /// Whether the steps count against the budget.
  bool is_charged = true;
};

/// A simulator in a run, whose budget its steps count against.
class SteppedSystem {
 public:
  /// `own_actions` has the simulator's index of each shared action. With moments each becomes so
  /// many in a row, which step 0, 1, ... copies first. The context must outlive this.
  SteppedSystem(std::shared_ptr<Simulator> simulator, RunContext& context, u64 seed,
                bool shows_reset, const std::vector<u32>& own_actions, u32 moments = 1);

  /// Runs episodes, a batch at a time. Returns false if the run stops first.
  bool roll_out(u32 episodes, const Sink& sink);

  [[nodiscard]] Simulator& simulator() const { return *simulator_; }
  [[nodiscard]] const std::shared_ptr<Simulator>& shared_simulator() const { return simulator_; }
  /// Between episodes, for another instance of the same.
  void use(std::shared_ptr<Simulator> instance) { simulator_ = std::move(instance); }
  [[nodiscard]] const Simulator::Description& description() const { return description_; }
  /// The most episodes at once. It bounds their memory, whatever the simulator says that it takes.
  [[nodiscard]] u32 batch() const { return std::min<u32>(description_.batch, 1 << 16); }
  [[nodiscard]] const std::vector<u32>& own_actions() const { return own_actions_; }
  /// The view lasts until the next call.
  std::span<const std::uint8_t> shared_mask(std::span<const std::uint8_t> own);

  void note_reward(double reward) { has_paid_ = has_paid_ || reward != 0; }
  [[nodiscard]] bool has_paid() const { return has_paid_; }
  [[nodiscard]] bool states_rewards() const {
    return has_paid_ || simulator_->describe().has_rewards;
  }

 private:
  TimeStep latest(u32 first, u32 lane, u32 step, bool with_numbers);
  void step_copies(u32 first, u32 step, const Sink& sink);

  std::shared_ptr<Simulator> simulator_;
  RunContext& context_;
  Simulator::Description description_;
  bool shows_reset_;
  std::vector<u32> own_actions_;
  u32 moments_;
  std::size_t action_width_;
  std::size_t observation_width_;
  bool has_paid_ = false;
  std::vector<std::uint8_t> mask_;
  std::vector<double> earlier_numbers_;
  // By place in the batch.
  std::vector<Sighting> shown_;
  std::vector<double> actions_;
  std::vector<u32> sent_;
  std::vector<std::vector<double>> numbers_;
};

}  // namespace tracegap::live
