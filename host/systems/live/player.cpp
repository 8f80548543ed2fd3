#include "host/systems/live/player.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "host/systems/live/tester.hpp"

namespace tracegap::live {
namespace {

/// Runs an agent in its own terms, which are the first system's.
class AgentRun {
 public:
  AgentRun(Actor actor, u32 length, const LiveSystems& systems)
      : actor_(std::move(actor)), length_(length), systems_(&systems) {}

  bool operator()(Seen seen, std::span<double> action) {
    if (seen.step == length_) return false;
    const std::vector<u32>& own = systems_->actions().own[0];
    if (!own.empty() && seen.mask.size() == own.size()) {
      mask_.assign(systems_->descriptions()[0].actions.size(), 0);
      for (std::size_t i = 0; i < own.size(); ++i) mask_[own[i]] = seen.mask[i];
      seen.mask = mask_;
    }
    if (!actor_(seen, action)) return false;
    if (own.empty()) {
      for (double& number : action) {
        // One side may have only single precision.
        number = static_cast<float>(number);
        if (!std::isfinite(number)) throw Error(fmt::format("the policy chose {}.", number));
      }
      return true;
    }
    const auto shared = std::ranges::find(own, action[0], [](u32 i) -> double { return i; });
    if (shared == own.end())
      throw Error(fmt::format("the policy chose action {}, which not both have.", action[0]));
    action[0] = static_cast<double>(shared - own.begin());
    return true;
  }

 private:
  Actor actor_;
  u32 length_;
  const LiveSystems* systems_;
  std::vector<std::uint8_t> mask_;
};

}  // namespace

template <class Start>
void Player::step_through(u32 side, std::span<EpisodePair> pairs, Start start) {
  const std::size_t width = recorder_.layout().action_width();
  const bool is_continuous = !systems_.action_ranges().empty();
  EpisodeBatch& batch = systems_.side(side);
  std::vector<decltype(start(0))> actors;
  std::vector<double> actions;
  std::vector<u32> taken;
  for (std::size_t first = 0; first < pairs.size(); first += systems_.batch(side)) {
    const auto count =
        static_cast<u32>(std::min<std::size_t>(systems_.batch(side), pairs.size() - first));
    actors.clear();
    for (u32 i = 0; i < count; ++i) actors.push_back(start(first + i));
    lanes_.resize(std::max<std::size_t>(lanes_.size(), count));
    actions.assign(count * width, 0);
    taken.assign(count, 0);
    batch.reset(count);
    for (u32 step = 0, running = count; running > 0; ++step) {
      for (u32 i = 0; i < count; ++i) {
        if (taken[i] == Simulator::kIdle) continue;
        Recorder::Lane& lane = lanes_[i];
        const std::span<double> action(&actions[i * width], width);
        recorder_.record(side, i, action.first(step == 0 ? 0 : width), lane);
        if (lane.ending == Ending::kNone && actors[i](lane.seen, action)) {
          if (!is_continuous) taken[i] = systems_.actions().own[side][static_cast<u32>(action[0])];
          continue;
        }
        taken[i] = Simulator::kIdle;
        std::ranges::fill(action, std::numeric_limits<double>::quiet_NaN());
        pairs[first + i].sides[side] = std::move(lane.episode);
        --running;
      }
      if (!systems_.goes_on()) return;
      if (running == 0) break;
      systems_.context().steps += running;
      is_continuous ? batch.step(std::span<const double>(actions)) : batch.step(taken);
    }
  }
}

template <class PlaySide>
std::vector<EpisodePair> Player::play_both(std::size_t count, PlaySide play_side) {
  std::vector<EpisodePair> pairs(count);
  try {
    for (u32 side = 0; side < 2 && count > 0 && systems_.goes_on(); ++side) {
      if (only_side_.value_or(side) == side) play_side(side, pairs);
    }
  } catch (const std::exception& error) {
    systems_.fail(error);
  }
  if (systems_.stopped()) return {};
  if (count > 0) recorder_.complete(pairs);
  return pairs;
}

std::size_t Player::roll_out(u32 side, std::span<const Tester> testers,
                             std::span<EpisodePair> pairs) {
  // A tester picks by the shared index, which must then be the simulator's own.
  const std::vector<u32>& own = systems_.actions().own[side];
  const bool has_own_order =
      own.empty() ||
      (own.size() == systems_.descriptions()[side].actions.size() && std::ranges::is_sorted(own));
  const auto& ranges = systems_.descriptions()[side].action_ranges;
  const bool has_own_ranges = std::ranges::equal(
      ranges, systems_.action_ranges(), [](const ActionRange& a, const ActionRange& b) {
        return static_cast<float>(a.low) == static_cast<float>(b.low) &&
               static_cast<float>(a.high) == static_cast<float>(b.high) && a.is_whole == b.is_whole;
      });
  if (recorder_.raw_size() == 0 || !systems_.alphabet().reset_step || !has_own_order ||
      !has_own_ranges) {
    return 0;
  }
  // The simulator is likely to hold a copy too.
  const u64 most_rows = max_bytes_ / (2 * sizeof(double) * recorder_.raw_size());
  std::size_t done = 0;
  while (done < testers.size() && systems_.goes_on()) {
    std::size_t count = 1;
    for (u64 rows = testers[done].length; done + count < testers.size(); ++count) {
      rows += testers[done + count].length;
      if (rows > most_rows) break;
    }
    Trajectories rolled;
    if (!systems_.side(side).simulator().roll_out(testers.subspan(done, count), rolled)) break;
    recorder_.record(side, testers.subspan(done, count), rolled, pairs.subspan(done));
    systems_.context().steps += rolled.rewards.size();
    done += count;
  }
  return done;
}

std::vector<EpisodePair> Player::play(std::span<const Tester> testers) {
  const std::vector<ActionRange>& ranges = systems_.action_ranges();
  const auto listed = static_cast<u32>(systems_.actions().names.size());
  const auto start = [&](std::size_t pair) {
    return [&, length = testers[pair].length, run = TesterRun(testers[pair])](
               const Seen& seen, std::span<double> action) mutable {
      if (seen.step == length) return false;
      if (ranges.empty()) {
        action[0] = run.listed_action(listed, seen.numbers,
                                      seen.mask.first(seen.mask.size() == listed ? listed : 0));
      } else {
        run.continuous_action(ranges, seen.numbers, action);
      }
      return true;
    };
  };
  std::vector<EpisodePair> played =
      play_both(testers.size(), [&](u32 side, std::span<EpisodePair> pairs) {
        const std::size_t done = roll_out(side, testers, pairs);
        if (systems_.stopped()) return;
        step_through(side, pairs.subspan(done), [&](std::size_t i) { return start(done + i); });
      });
  for (std::size_t i = 0; i < played.size(); ++i)
    played[i].tester = std::make_shared<Tester>(testers[i]);
  return played;
}

std::vector<EpisodePair> Player::play(const Agent& agent, u32 pairs, u32 length) {
  return play_both(pairs, [&](u32 side, std::span<EpisodePair> played) {
    step_through(side, played, [&](std::size_t) { return AgentRun(agent(), length, systems_); });
  });
}

}  // namespace tracegap::live
