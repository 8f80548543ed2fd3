#include "host/tools/refine/guide.hpp"

#include <numeric>
#include <utility>

namespace tracegap::refining {
namespace {

/// The model is wrong somewhere, so some steps and some whole episodes ignore it.
constexpr double kStrayStep = 0.1;
constexpr double kStrayEpisode = 0.1;
/// Heading for rows one by one seldom retraces a way, which is what shows a missing state. So once
/// the rows have had these episodes, up to this share is random.
constexpr double kEpisodesForTheRows = 1000;
constexpr double kLateStrayEpisode = 0.7;
/// An early visit leaves steps in which to see where it led.
constexpr double kImpatience = 0.9;
constexpr std::size_t kMostValues = std::size_t{1} << 20;
/// The work of planning that one step of one episode may cost.
constexpr std::size_t kPlanningPerStep = 4096;
/// A lead that gains this much is seldom noise.
constexpr double kTellingGain = 8;

}  // namespace

Guide::Guide(const Setting& setting, Random& random, const Tables& tables,
             const std::vector<Lead>& leads, std::vector<u32> witness)
    : setting_(setting),
      random_(random),
      tables_(&tables),
      operators_(tables),
      witness_(std::move(witness)),
      doubts_(tables.rows.size()),
      whims_(tables.rows.size()),
      scratch_(tables.states()) {
  const std::size_t choices = std::size_t{tables.states()} * tables.actions;
  depth_ = static_cast<u32>(std::clamp<std::size_t>(kMostValues / choices, 1, setting.horizon));
  double most = 0;
  for (u32 index = 0; index < tables.rows.size(); ++index) {
    const Row& row = tables.rows[index];
    visits_.push_back(row.visits());
    // A row with one outcome has only to be confirmed.
    if (row.is_free && index > 0)
      doubts_[index] = row.entries.size() > 1 ? 1 : 1 / (1 + visits_[index] / 10);
  }
  for (const Lead& lead : leads) {
    if (lead.row == 0) continue;
    const double doubt = std::min(lead.gain / kTellingGain, 1.0);
    doubts_[lead.row] = std::max(doubts_[lead.row], std::pow(doubt, 3));
  }
  for (const double doubt : doubts_) most = std::max(most, doubt);
  focus_share_ = 0.8 * std::sqrt(most);
  stray_share_ = visits_[0] < kEpisodesForTheRows
                     ? kStrayEpisode
                     : std::max(kStrayEpisode, kLateStrayEpisode * (1 - focus_share_));
}

u32 Guide::most_at_once(u64 episodes_so_far) const {
  constexpr u64 kLargest = 1 << 12;
  constexpr u64 kAimsInARun = 64;
  if (tables_ == nullptr) return kLargest;
  const u64 fitting = std::max<u64>(kMostValues / tables_->states(), 1);
  return static_cast<u32>(
      std::clamp<u64>(episodes_so_far / kAimsInARun, 1, std::min(kLargest, fitting)));
}

void Guide::begin(u32 episodes) {
  episodes_ = episodes;
  if (tables_ == nullptr) return;
  if (random_.uniform() < stray_share_) {
    aim_ = Aim::kRandom;
  } else if (!witness_.empty() && random_.uniform() < 0.5) {
    aim_ = Aim::kWitness;
  } else {
    aim_ = random_.uniform() < focus_share_ ? Aim::kFocus : Aim::kExplore;
  }
  for (double& whim : whims_) whim = random_.exponential();
  beliefs_.assign(std::size_t{episodes} * tables_->states(), 0);
  for (u32 i = 0; i < episodes; ++i) beliefs_[std::size_t{i} * tables_->states()] = 1;
}

void Guide::see(u32 episode, IndexedStep step) {
  if (!operators_) return;
  double* belief = &beliefs_[std::size_t{episode} * tables_->states()];
  for (u32 state = 0; state < tables_->states(); ++state)
    visits_[tables_->transition_row(state, step.action)] += belief[state];
  operators_->advance(belief, step, scratch_.data());
  std::ranges::copy(scratch_, belief);
}

double Guide::worth_of(u32 row) const {
  // Where nothing in doubt is in reach, it explores.
  constexpr double kLeastDoubt = 1e-3;
  const double novelty = tables_->holds_emissions(row) ? 0 : 1;
  const double doubt = aim_ == Aim::kFocus ? doubts_[row] + kLeastDoubt * novelty : novelty;
  return whims_[row] * doubt / (0.2 + visits_[row]);
}

// As if the state would be known from the next step on, which makes it a finite-horizon MDP.
void Guide::plan(u32 step) {
  if (!operators_ || aim_ == Aim::kRandom) return;
  const Operators& operators = *operators_;
  const std::vector<Operators::Arc>& arcs = operators.arcs();
  if (step > 0 && depth_ * arcs.size() > kPlanningPerStep * episodes_) return;
  const std::size_t states = tables_->states();
  const std::size_t choices = states * tables_->actions;
  std::vector<double> rewards(choices);
  for (const u32 action : setting_.actions) {
    for (u32 state = 0; state < states; ++state)
      rewards[action * states + state] = worth_of(tables_->transition_row(state, action));
  }
  std::vector<Operators::Arc> onward;
  for (std::size_t i = 0; i < arcs.size(); ++i) {
    const Operators::Factors& factors = operators.factors()[i];
    if (factors.row == 0) continue;
    const auto choice = static_cast<u32>(factors.step.action * states + arcs[i].from);
    if (factors.emission_row != kNone)
      rewards[choice] += arcs[i].weight * worth_of(factors.emission_row);
    if (!setting_.ends(factors.step.observation))
      onward.push_back({choice, arcs[i].to, kImpatience * arcs[i].weight});
  }
  values_.clear();
  std::vector<double> best(states);
  for (u32 left = 0; left < std::min(depth_, setting_.horizon - step); ++left) {
    values_.insert(values_.end(), rewards.begin(), rewards.end());
    double* values = &values_[left * choices];
    for (const auto& [choice, next, weight] : onward) values[choice] += weight * best[next];
    for (const u32 action : setting_.actions) {
      for (std::size_t state = 0; state < states; ++state)
        best[state] = std::max(best[state], values[action * states + state]);
    }
  }
}

u32 Guide::choose(u32 episode, u32 step) {
  const std::vector<u32>& actions = setting_.actions;
  if (aim_ == Aim::kRandom || random_.uniform() < kStrayStep)
    return actions[random_.below(actions.size())];
  if (aim_ == Aim::kWitness && step < witness_.size()) return witness_[step];
  const std::size_t states = tables_->states();
  const double* belief = &beliefs_[episode * states];
  const std::size_t left = std::min(depth_, setting_.horizon - step) - 1;
  Weighted best{actions[0], -1};
  for (const u32 action : actions) {
    const double* values = &values_[(left * tables_->actions + action) * states];
    // The noise breaks ties.
    const double value =
        std::inner_product(belief, belief + states, values, 0.0) * (1 + 0.01 * random_.uniform());
    if (value > best.weight) best = {action, value};
  }
  return best.index;
}

}  // namespace tracegap::refining
