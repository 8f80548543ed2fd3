#include "host/tools/refine/guide.hpp"

#include <numeric>
#include <utility>

#include "host/core/heuristic.hpp"
#include "host/systems/model/linear.hpp"

namespace tracegap::refining {
namespace {

Heuristic guiding{"refine", "guide"};
/// Otherwise all rows are in equal doubt.
Heuristic focusing{"refine", "focus"};
/// Heading for rows one by one seldom retraces a way, which is what shows a missing state.
Heuristic random_episodes{"refine", "random-episodes"};
/// Otherwise an episode goes back to the row that it has just visited.
Heuristic replanning{"refine", "replanning"};

constexpr std::size_t kMostValues = std::size_t{1} << 20;

}  // namespace

GatheringGuide::GatheringGuide(const Setting& setting, Random& random, const Tables* tables,
                               const std::vector<Repair>& repairs)
    : setting_(setting), random_(random), tables_(guiding ? tables : nullptr) {
  // A repair that would gain this much is seldom noise.
  constexpr double kTellingGain = 8;
  // So many episodes go to the rows before many are random.
  constexpr double kEpisodesForTheRows = 500;
  if (tables_ == nullptr) return;
  operators_ = std::make_unique<Operators>(*tables);
  const std::size_t choices = std::size_t{tables->states()} * tables->actions;
  depth_ = static_cast<u32>(std::clamp<std::size_t>(kMostValues / choices, 1, setting.horizon));
  for (const FittedRow& row : tables->rows) {
    visits_.push_back(row.visits());
    // A row with one outcome has only to be confirmed.
    doubts_.push_back(!row.is_free ? 0 : row.entries.size() > 1 ? 1 : 10 / (10 + row.visits()));
  }
  for (const auto& [row, outcome, gain] : repairs)
    doubts_[row] = std::clamp(std::pow(gain / kTellingGain, 3), doubts_[row], 1.0);
  // Every episode visits the start.
  doubts_[0] = 0;
  const double lateness = visits_[0] / (visits_[0] + kEpisodesForTheRows);
  random_share_ = 0.1 + (0.6 - 0.5 * std::ranges::max(doubts_)) * lateness;
  if (!focusing) std::ranges::fill(doubts_, 0);
  // At first as much again is spread over all transitions, so that it also explores.
  const double spread =
      std::accumulate(doubts_.begin(), doubts_.end(), 0.25) * (1 - 0.8 * lateness);
  for (u32 row = 0; row < doubts_.size(); ++row)
    doubts_[row] += tables->holds_emissions(row) ? 0 : spread / static_cast<double>(choices);
}

u32 GatheringGuide::most_at_once(u64 episodes_so_far) const {
  constexpr u64 kLargest = 1 << 12;
  constexpr u64 kPlansInARun = 64;
  if (tables_ == nullptr) return kLargest;
  const u64 fitting = std::clamp<u64>(kMostValues / tables_->states(), 1, kLargest);
  return static_cast<u32>(std::clamp<u64>(episodes_so_far / kPlansInARun, 1, fitting));
}

void GatheringGuide::begin(u32 episodes) {
  is_random_ = tables_ == nullptr || (random_.uniform() < random_share_ && random_episodes);
  if (is_random_) return;
  planned_step_ = kNone;
  scratch_.assign(tables_->states(), 0);
  scratch_[0] = 1;
  beliefs_.assign(episodes, scratch_);
}

void GatheringGuide::see(u32 episode, IndexedStep step) {
  if (is_random_) return;
  std::vector<double>& belief = beliefs_[episode];
  for (u32 state = 0; state < tables_->states(); ++state)
    visits_[tables_->transition_row(state, step.action)] += belief[state];
  operators_->advance(belief.data(), step, scratch_.data());
  belief.swap(scratch_);
}

// As if the state would be known from the next step on, which makes it a finite-horizon MDP.
void GatheringGuide::plan(u32 step) {
  // The work of planning that one step of one episode may cost.
  constexpr std::size_t kPlanningPerStep = 4096;
  if (is_random_ || std::exchange(planned_step_, step) == step) return;
  const std::vector<Operators::Arc>& arcs = operators_->arcs();
  if (step > 0 && (!replanning || depth_ * arcs.size() > kPlanningPerStep * beliefs_.size()))
    return;
  const auto worth_of = [&](u32 row) { return doubts_[row] / (0.2 + visits_[row]); };
  const std::size_t states = tables_->states();
  std::vector<double> rewards(states * tables_->actions);
  std::vector<MatrixEntry> onward;
  for (const auto& [from, to, weight, taken, entry, emission_entry] : arcs) {
    if (taken.action == tables_->reset()) continue;
    const auto choice = static_cast<u32>(taken.action * states + from);
    rewards[choice] += weight * worth_of(tables_->transition_row(from, taken.action));
    if (emission_entry != kNone)
      rewards[choice] += weight * worth_of(tables_->emission_row(to, taken.action));
    if (!setting_.ends(taken.observation)) onward.push_back({choice, to, weight});
  }
  values_.clear();
  std::vector<double> best(states);
  for (u32 left = 0; left < std::min(depth_, setting_.horizon - step); ++left) {
    double* values = &*values_.insert(values_.end(), rewards.begin(), rewards.end());
    for (const auto& [choice, next, weight] : onward) values[choice] += weight * best[next];
    for (const u32 action : setting_.actions) {
      for (std::size_t state = 0; state < states; ++state)
        best[state] = std::max(best[state], values[action * states + state]);
    }
  }
}

u32 GatheringGuide::choose(u32 episode, u32 step) {
  plan(step);
  const std::size_t left = std::min(depth_, setting_.horizon - step) - 1;
  Weighted best{0, -1};
  for (u32 place = 0; place < setting_.actions.size(); ++place) {
    // The noise breaks ties, and is all that a random episode goes by.
    double value = 1 + 0.01 * random_.uniform();
    if (!is_random_) {
      const std::vector<double>& belief = beliefs_[episode];
      const double* values =
          &values_[(left * tables_->actions + setting_.actions[place]) * belief.size()];
      value *= std::inner_product(belief.begin(), belief.end(), values, 0.0);
    }
    if (value > best.weight) best = {place, value};
  }
  return best.index;
}

}  // namespace tracegap::refining
