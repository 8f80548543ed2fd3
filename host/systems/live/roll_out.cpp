#include "host/systems/live/roll_out.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "host/core/checks.hpp"
#include "host/systems/live/field_reader.hpp"

namespace tracegap::live {

SteppedSystem::SteppedSystem(std::shared_ptr<Simulator> simulator, RunContext& context, u64 seed,
                             bool shows_reset, const std::vector<u32>& own_actions, u32 moments)
    : simulator_(std::move(simulator)),
      context_(context),
      description_(simulator_->describe()),
      shows_reset_(shows_reset),
      moments_(moments),
      action_width_(std::max<std::size_t>(description_.action_ranges.size(), 1)),
      observation_width_(numbers_in(description_.fields)) {
  require(description_.batch >= 1, description_.name + " must have a batch of at least 1.");
  for (const u32 own : own_actions) own_actions_.insert(own_actions_.end(), moments, own);
  context.attend(simulator_);
  // 31 bits, which every simulator takes.
  simulator_->seed(seed >> 33);
}

std::span<const std::uint8_t> SteppedSystem::shared_mask(std::span<const std::uint8_t> own) {
  mask_.clear();
  if (!own.empty() && own.size() == description_.actions.size()) {
    for (std::size_t i = 0; i < own_actions_.size(); i += moments_)
      mask_.push_back(own[own_actions_[i]] != 0 ? 1 : 0);
  } else {
    for (const std::uint8_t flag : own) mask_.push_back(flag != 0 ? 1 : 0);
  }
  return mask_;
}

inline TimeStep SteppedSystem::latest(u32 first, u32 lane, u32 step, bool with_numbers) {
  TimeStep seen{{.step = step}, first + lane, step > 0 || shows_reset_};
  seen.action = {&actions_[lane * action_width_], action_width_};
  if (!seen.is_shown) return seen;
  seen.simulator = simulator_.get();
  seen.own_symbol = shown_[lane].observation;
  seen.ending = shown_[lane].ending;
  if (step > 0) note_reward(seen.reward = shown_[lane].reward);
  if (seen.ending == Ending::kNone) seen.mask = shared_mask(simulator_->offered_actions(lane));
  if (!with_numbers) return seen;

  const std::span<const double> numbers = simulator_->observed_numbers(lane);
  if (numbers.size() != observation_width_) {
    throw Error(fmt::format("{} showed {} numbers, and its fields have {}.", description_.name,
                            numbers.size(), observation_width_));
  }
  earlier_numbers_.swap(numbers_[lane]);
  numbers_[lane].assign(numbers.begin(), numbers.end());
  seen.numbers = numbers_[lane];
  if (step > (shows_reset_ ? 0 : 1)) seen.earlier_numbers = earlier_numbers_;
  return seen;
}

void SteppedSystem::step_copies(u32 first, u32 step, const Sink& sink) {
  std::vector<u32> sent = sent_;
  for (u32 copies = 1; copies < moments_; ++copies) {
    for (u32 lane = 0; lane < sent.size(); ++lane) {
      if (sent[lane] != Simulator::kIdle && static_cast<u32>(actions_[lane]) % moments_ < copies)
        sent[lane] = Simulator::kIdle;
    }
    if (std::ranges::count(sent, Simulator::kIdle) == std::ssize(sent)) return;
    simulator_->step_copies(sent, shown_);
    for (u32 lane = 0; lane < sent.size(); ++lane) {
      if (sent[lane] == Simulator::kIdle) continue;
      TimeStep copy = latest(first, lane, step, false);
      sink.see_copy(copy);
    }
  }
}

bool SteppedSystem::roll_out(u32 episodes, const Sink& sink) {
  const bool is_listed = description_.action_ranges.empty();
  for (u32 first = 0; first < episodes; first += batch()) {
    const u32 lanes = std::min(batch(), episodes - first);
    shown_.assign(lanes, {});
    actions_.assign(lanes * action_width_, 0);
    sent_.assign(lanes, 0);
    if (numbers_.size() < lanes) numbers_.resize(lanes);
    if (sink.starts.empty()) {
      simulator_->reset(shown_);
    } else {
      simulator_->restore(
          sink.starts.subspan(first * observation_width_, lanes * observation_width_), shown_);
    }
    for (u32 step = 0, running = lanes;; ++step) {
      for (u32 lane = 0; lane < lanes; ++lane) {
        if (sent_[lane] == Simulator::kIdle) continue;
        TimeStep seen = latest(first, lane, step, sink.reads_numbers);
        if (sink.see(seen) && seen.ending == Ending::kNone) continue;
        sent_[lane] = Simulator::kIdle;
        std::ranges::fill(seen.action, std::numeric_limits<double>::quiet_NaN());
        --running;
      }
      if (!context_.goes_on()) return false;
      if (running == 0) break;
      if (sink.is_charged) context_.steps += running;
      for (u32 lane = 0; is_listed && lane < lanes; ++lane) {
        if (sent_[lane] == Simulator::kIdle) continue;
        if (sink.choose) actions_[lane] = sink.choose(first + lane, step + 1);
        sent_[lane] = own_actions_[static_cast<u32>(actions_[lane])];
      }
      if (moments_ > 1 && sink.see_copy) step_copies(first, step + 1, sink);
      is_listed ? simulator_->step(sent_, shown_) : simulator_->step_continuous(actions_, shown_);
    }
  }
  return true;
}

}  // namespace tracegap::live
