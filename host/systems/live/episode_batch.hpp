// What a simulator shows, as values. Each method reads these in its own way.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "kernels/portability.hpp"
#include "tracegap/simulator.hpp"

namespace tracegap::live {

/// What one episode shows at one step. Its views last until the batch's next reset or step.
struct TimeStep {
  /// The simulator's own number for it.
  u64 symbol = 0;
  double reward = 0;
  Ending ending = Ending::kNone;
  /// For each of the simulator's own actions, whether it is on offer next. Empty if it gives none.
  std::span<const std::uint8_t> mask{};
  /// With moments: the tree's observations of the copies that were stepped before it.
  std::span<const u32> copies{};
};

/// The episodes that one simulator runs side by side.
class EpisodeBatch {
 public:
  explicit EpisodeBatch(std::shared_ptr<Simulator> simulator) : simulator_(std::move(simulator)) {}

  [[nodiscard]] Simulator& simulator() const { return *simulator_; }
  [[nodiscard]] const std::shared_ptr<Simulator>& shared_simulator() const { return simulator_; }
  /// Between episodes, for another instance of the same.
  void use(std::shared_ptr<Simulator> instance) { simulator_ = std::move(instance); }

  /// Turns what a copy showed into an observation of the tree.
  using Encode = std::function<u32(const TimeStep& step)>;

  /// From now on a listed action is the simulator's own times `moments`, plus the copies to step
  /// before the episode itself.
  void allow_copies(u32 moments, Encode encode) {
    moments_ = moments;
    encode_ = std::move(encode);
  }

  void reset(u32 episodes) {
    shown_.assign(episodes, {});
    if (moments_ > 1) copies_.assign(episodes, {});
    simulator_->reset(shown_);
  }

  /// Takes the simulator's own actions, or `Simulator::kIdle`.
  void step(std::span<const u32> actions) {
    moments_ > 1 ? step_with_copies(actions) : simulator_->step(actions, shown_);
  }
  void step(std::span<const double> actions) { simulator_->step_continuous(actions, shown_); }

  /// Of an episode that was not idle.
  [[nodiscard]] TimeStep latest(u32 episode) const {
    const auto& [symbol, reward, ending] = shown_[episode];
    return {symbol, reward, ending,
            ending == Ending::kNone ? simulator_->offered_actions(episode)
                                    : std::span<const std::uint8_t>(),
            moments_ > 1 ? copies_[episode] : std::span<const u32>()};
  }

 private:
  void step_with_copies(std::span<const u32> actions);

  std::shared_ptr<Simulator> simulator_;
  std::vector<Sighting> shown_;
  u32 moments_ = 1;
  Encode encode_;
  std::vector<std::vector<u32>> copies_;  ///< By episode.
};

}  // namespace tracegap::live
