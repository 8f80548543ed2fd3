// What a simulator shows, as values. Each method reads these in its own way.
#pragma once

#include <cstdint>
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
};

/// The episodes that one simulator runs side by side.
class EpisodeBatch {
 public:
  explicit EpisodeBatch(std::shared_ptr<Simulator> simulator) : simulator_(std::move(simulator)) {}

  [[nodiscard]] Simulator& simulator() const { return *simulator_; }

  void reset(u32 episodes) {
    shown_.assign(episodes, {});
    simulator_->reset(shown_);
  }

  /// Takes the simulator's own actions, or `Simulator::kIdle`.
  void step(std::span<const u32> actions) { simulator_->step(actions, shown_); }
  void step(std::span<const double> actions) { simulator_->step_continuous(actions, shown_); }

  /// Of an episode that was not idle.
  [[nodiscard]] TimeStep latest(u32 episode) const {
    const auto& [symbol, reward, ending] = shown_[episode];
    return {symbol, reward, ending,
            ending == Ending::kNone ? simulator_->offered_actions(episode)
                                    : std::span<const std::uint8_t>()};
  }

 private:
  std::shared_ptr<Simulator> simulator_;
  std::vector<Sighting> shown_;
};

}  // namespace tracegap::live
