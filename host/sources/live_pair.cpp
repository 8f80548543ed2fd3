#include "host/sources/live_pair.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "host/base/checks.hpp"
#include "host/base/limits.hpp"
#include "host/live/model_simulator.hpp"
#include "kernels/episode.hpp"

namespace tracegap::live {
namespace {

/// Bounds the memory of a batch, whatever a simulator says that it takes.
constexpr u32 kLargestBatch = 1 << 16;
/// So that simulators of one episode at a time do not change places after each.
constexpr u32 kShortestTurn = 64;
/// Some seconds of a slow simulator. The pair asks whether to go on by itself, far more often.
constexpr u64 kLiveStepsPerLaunch = u64{1} << 20;
/// Soon enough that Ctrl-C seems immediate, and seldom enough that asking costs nothing.
constexpr double kSecondsBetweenAsking = 0.02;
/// Lets a lockstep run look well past a tree that has barely begun.
constexpr u32 kSpareLockstepSteps = 6;

MatchedActions checked_actions(const AnySystem& first, const AnySystem& second,
                               const std::array<EpisodeBatch, 2>& sides, const Matching& matching,
                               std::vector<std::string>& notes) {
  for (const EpisodeBatch& side : sides) {
    const Simulator::Description each = side.simulator().describe();
    require(each.actions.size() >= 1 && each.actions.size() <= limits::kActions && each.batch >= 1,
            fmt::format("{} must have from 1 to {} actions, and a batch of at least 1.", each.name,
                        limits::kActions));
  }
  return match_actions(outline_of(first), outline_of(second), matching, notes);
}

/// A simulator cannot hold episodes open while another runs, so these are run beforehand.
class RecordedLockstep final : public Lockstep {
 public:
  explicit RecordedLockstep(std::vector<std::vector<u32>> by_step) : by_step_(std::move(by_step)) {}

  std::span<const u32> step(u32 /*action*/, std::span<const u32> /*followed*/) override {
    return next_ < by_step_.size() ? std::span(by_step_[next_++]) : std::span<u32>();
  }

 private:
  std::vector<std::vector<u32>> by_step_;
  std::size_t next_ = 0;
};

}  // namespace

LivePair::LivePair(const AnySystem& first, const AnySystem& second, const CompareOptions& options,
                   std::function<bool(u64)> keep_going)
    : seed_(options.seed),
      keep_going_(std::move(keep_going)),
      sides_{EpisodeBatch(as_simulator(first, second, options.matching.observe_rewards)),
             EpisodeBatch(as_simulator(second, first, options.matching.observe_rewards))},
      actions_(checked_actions(first, second, sides_, options.matching, notes_)),
      encoder_(alphabet_, {&first, &second}, actions_, options.matching) {
  const std::array descriptions{sides_[0].simulator().describe(), sides_[1].simulator().describe()};
  alphabet_.actions = actions_.names;
  alphabet_.reset_step = descriptions[0].observed_at_reset && descriptions[1].observed_at_reset;
  for (u32 side = 0; side < 2; ++side) {
    if (descriptions[side].observed_at_reset && !alphabet_.reset_step) {
      notes_.push_back(fmt::format("Only {} shows an observation at reset, so that is left out.",
                                   descriptions[side].name));
    }
    batches_[side] = std::min(descriptions[side].batch, kLargestBatch);
    // 31 bits, which every simulator takes.
    sides_[side].simulator().seed(
        kernels::random_block(seed_, 0, kernels::purpose_of(side), 0).word[0] / 2);
  }
}

std::vector<std::string> LivePair::notes() const {
  std::vector<std::string> notes = notes_;
  encoder_.add_notes(notes);
  return notes;
}

TreeSpec LivePair::tree_spec(u32 horizon, u64 max_bytes) const {
  TreeSpec spec = SystemPair::tree_spec(horizon, max_bytes);
  spec.observations = limits::kObservations;
  spec.ends = [this](u32 observation) { return encoder_.ends(observation); };
  return spec;
}

void LivePair::play_batch(u32 side, u32 first, u32 count, const Choose& choose, const See& see) {
  EpisodeBatch& batch = sides_[side];
  taken_.assign(count, 0);
  batch.reset(count);
  for (u32 step = 0; !stopped_; ++step) {
    bool any = false;
    for (u32 i = 0; i < count; ++i) {
      if (taken_[i] == Simulator::kIdle) continue;
      bool goes_on = true;
      if (step > 0 || alphabet_.reset_step) {
        const u32 observation =
            encoder_.encode(side, batch.simulator(), batch.latest(i), step == 0);
        goes_on = see(first + i, step, observation) && !encoder_.ends(observation);
      }
      taken_[i] = goes_on ? actions_.own[side][choose(first + i, step + 1)] : Simulator::kIdle;
      any = any || goes_on;
    }
    if (since_asked_.seconds() > kSecondsBetweenAsking) {
      since_asked_ = {};
      stopped_ = !keep_going_(episodes_);
    }
    if (!any || stopped_) return;
    batch.step(taken_);
  }
}

void LivePair::play(u32 side, u32 processes, const Choose& choose, const See& see) {
  try {
    for (u32 first = 0; first < processes && !stopped_; first += batches_[side]) {
      play_batch(side, first, std::min(batches_[side], processes - first), choose, see);
    }
  } catch (const std::exception& error) {
    // A simulator that gave up waiting because of an interrupt has not failed.
    if (keep_going_(episodes_)) failure_ = error.what();
    stopped_ = true;
  }
}

void LivePair::freeze(const Tree& tree, const Round& round) {
  tree_ = tree.view(round.cohort);
  counts_.reset(tree_.slots);
}

// As `kernels::run_episode`, but each episode has a tester of its own.
void LivePair::walk_tree(u32 side, u64 first_episode, u32 episodes) {
  struct Walker {
    u32 node = 0;
    kernels::Drawn choice{};
    kernels::DrawStream tester{};
  };
  std::vector<Walker> walkers(std::size_t{2} * episodes,
                              {0, kernels::draw(tree_.choices, 0, tree_.actions, 0)});
  const auto choose = [&](u32 process, u32 step) {
    Walker& walker = walkers[process];
    const u32 word =
        walker.tester.next(seed_, first_episode + process / 2, kernels::Purpose::kAction, step - 1);
    walker.choice = kernels::draw(tree_.choices, walker.node, tree_.actions, word);
    return walker.choice.label;
  };
  const auto see = [&](u32 process, u32 /*step*/, u32 observation) {
    Walker& walker = walkers[process];
    const auto [action, row] = walker.choice;
    const u32 slot = kernels::slot_for(row, observation);
    if (kernels::link_tag(tree_.links[slot]) != kernels::tag_for(row, observation)) {
      novel_.add(kernels::novel_key(walker.node + action, observation, side));
      return false;
    }
    ++counts_.slots[slot][side];
    walker.node = kernels::link_child(tree_.links[slot]);
    return walker.node != 0;
  };
  play(side, 2 * episodes, choose, see);
}

void LivePair::run(u64 first, u64 count) {
  // The sides take turns, so that a run that is cut short has seen both.
  const u64 turn = std::max<u64>({batches_[0], batches_[1], kShortestTurn});
  for (episodes_ = first; episodes_ < first + count && !stopped_;) {
    const auto episodes = static_cast<u32>(std::min(turn, first + count - episodes_));
    for (u32 side = 0; side < 2; ++side) walk_tree(side, episodes_, episodes);
    if (!stopped_) episodes_ += episodes;
  }
  skipped_ += first + count - episodes_;
}

u64 LivePair::steps_per_launch() const {
  return kLiveStepsPerLaunch;
}

const kernels::Counts& LivePair::collect() {
  novel_.drain_into(counts_.novel);
  return counts_;
}

// Recording episodes costs all their steps, however soon they part. So a plan goes about
// twice as deep as the tree has got.
u32 LivePair::lockstep_steps(const TreeShape& tree) const {
  return tree.is_scripted()
             ? 0
             : std::min(tree.spec().horizon,
                        2 * static_cast<u32>(tree.levels().size()) + kSpareLockstepSteps);
}

std::unique_ptr<Lockstep> LivePair::start_lockstep(u64 /*first_episode*/, u32 episodes,
                                                   std::span<const u32> planned) {
  const u32 unseen = alphabet_.reset_step ? 0 : 1;
  std::vector<std::vector<u32>> by_step(planned.size(),
                                        std::vector<u32>(std::size_t{4} * episodes));
  for (u32 side = 0; side < 2; ++side) {
    play(
        side, 2 * episodes, [&](u32, u32 step) { return planned[step - unseen]; },
        [&](u32 process, u32 step, u32 observation) {
          by_step[step - unseen][2 * episodes * side + process] = observation;
          return step - unseen + 1 < planned.size();
        });
  }
  if (stopped_) {
    by_step.clear();
    skipped_ += episodes;
  }
  return std::make_unique<RecordedLockstep>(std::move(by_step));
}

}  // namespace tracegap::live
