#include "host/methods/sources/live_pair.hpp"

#include <algorithm>
#include <utility>

#include "host/core/limits.hpp"
#include "kernels/episode.hpp"

namespace tracegap::live {
namespace {

/// So that simulators of one episode at a time do not change places after each.
constexpr u32 kShortestTurn = 64;
/// Some seconds of a slow simulator. The pair asks whether to go on by itself, far more often.
constexpr u64 kLiveStepsPerLaunch = u64{1} << 20;
/// Lets a lockstep run look well past a tree that has barely begun.
constexpr u32 kSpareLockstepSteps = 6;
/// The critic is due one of every so many pairs, and this many more so that it can get going.
constexpr u64 kPairsPerCriticPair = 4;
constexpr u64 kCriticHeadStart = 64;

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

TreeSpec LivePair::tree_spec(u32 horizon, u64 max_bytes) const {
  TreeSpec spec = SystemPair::tree_spec(horizon, max_bytes);
  spec.observations = limits::kObservations;
  spec.ends = [this](u32 observation) { return systems_.encoder().ends(observation); };
  return spec;
}

void LivePair::play(u32 side, u32 processes, const Choose& choose, const See& see) {
  ObservationEncoder& encoder = systems_.encoder();
  std::vector<std::vector<u32>> copies;
  const auto see_copy = [&](TimeStep& copy) {
    copies.resize(processes);
    copies[copy.episode].push_back(encoder.encode(side, copy));
  };
  const auto see_step = [&](TimeStep& step) {
    u32 observation = step.is_shown ? encoder.encode(side, step) : 0;
    if (recorder_ != nullptr) recorder_->record(step, recorded_[step.episode].sides[side]);
    if (!copies.empty() && !copies[step.episode].empty())
      observation = encoder.joined(std::exchange(copies[step.episode], {}), observation);
    const bool goes_on = !step.is_shown || see(step.episode, step.step, observation);
    cuts_episodes_ = cuts_episodes_ || (!goes_on && step.ending == Ending::kNone);
    return goes_on;
  };
  const bool reads_numbers = recorder_ != nullptr && recorder_->raw_size() > 0;
  if (is_spent()) return;
  try {
    systems_.side(side).roll_out(processes, {see_step, reads_numbers, choose, see_copy});
  } catch (const TooManyObservations& error) {
    overflow_ = error.what();
  } catch (const std::exception& error) {
    systems_.fail(error);
  }
}

void LivePair::play_pairs(u32 pairs, const std::function<void(u32 side)>& play_side) {
  Recorder* const recorder = critic_ != nullptr ? critic_->recorder() : nullptr;
  recorder_ = recorder;
  if (recorder != nullptr) recorded_.assign(pairs, {});
  for (u32 side = 0; side < 2; ++side) play_side(side);
  recorder_ = nullptr;
  if (is_spent()) return;
  pairs_ += pairs;
  if (recorder == nullptr) return;
  recorder->complete(recorded_);
  critic_->read(std::exchange(recorded_, {}));
}

void LivePair::freeze(const Tree& tree, const Round& round) {
  tree_ = tree.view(round.cohort);
  levels_ = tree.levels().size();
  counts_.reset(tree_.slots);
  cuts_episodes_ = false;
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
  const u64 turn = std::max<u64>({systems_.batch(0), systems_.batch(1), kShortestTurn});
  const u64 end = first + count;
  const u64 repaid = std::min(owed_, count);
  owed_ -= repaid;
  for (u64 next = first + repaid; next < end && !is_spent();) {
    const u64 fitting = systems_.context().steps_left() / (4 * levels_);
    out_of_steps_ = fitting == 0;
    // At the start the critic goes first, and the tree keeps enough of the round to begin.
    if (critic_ != nullptr && !out_of_steps_) {
      const u64 due = kCriticHeadStart + pairs_ / kPairsPerCriticPair;
      const u64 spare = pairs_ == 0 ? end - next : 2 * (end - next);
      const u64 played = critic_->take_turn(due - std::min(due, critic_pairs_), spare);
      const u64 taken = (played + 1) / 2;
      critic_pairs_ += 2 * taken;
      pairs_ += 2 * taken;
      next += taken;
    }
    const auto episodes = static_cast<u32>(
        std::min({turn, end - next, systems_.context().steps_left() / (4 * levels_)}));
    if (episodes > 0) play_pairs(2 * episodes, [&](u32 side) { walk_tree(side, next, episodes); });
    next += episodes;
  }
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
  return std::min(tree.spec().horizon,
                  2 * static_cast<u32>(tree.levels().size()) + kSpareLockstepSteps);
}

std::unique_ptr<Lockstep> LivePair::start_lockstep(u64 /*first_episode*/, u32 episodes,
                                                   std::span<const u32> planned) {
  const u32 unseen = alphabet().reset_step ? 0 : 1;
  std::vector<std::vector<u32>> by_step;
  if (systems_.context().steps_left() / (std::size_t{4} * episodes) < planned.size())
    return std::make_unique<RecordedLockstep>(by_step);
  by_step.assign(planned.size(), std::vector<u32>(std::size_t{4} * episodes));
  play_pairs(2 * episodes, [&](u32 side) {
    // Processes that have seen the same remember the same, and so act as the tree's script does.
    std::vector<Belief> memories(std::size_t{2} * episodes,
                                 controller_ != nullptr ? controller_->start() : Belief());
    const auto choose = [&](u32 process, u32 step) {
      return controller_ != nullptr ? controller_->action(memories[process])
                                    : planned[step - unseen];
    };
    const auto see = [&](u32 process, u32 step, u32 observation) {
      by_step[step - unseen][2 * episodes * side + process] = observation;
      if (step - unseen + 1 == planned.size()) return false;
      if (controller_ == nullptr) return true;
      Belief& memory = memories[process];
      if (!controller_->goes_on(memory, observation)) return false;
      memory = controller_->advance(memory, {controller_->action(memory), observation});
      return true;
    };
    play(side, 2 * episodes, choose, see);
  });
  if (is_spent()) by_step.clear();
  return std::make_unique<RecordedLockstep>(std::move(by_step));
}

}  // namespace tracegap::live
