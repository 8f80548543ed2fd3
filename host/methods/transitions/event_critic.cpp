#include "host/methods/transitions/event_critic.hpp"

#include <bit>
#include <cmath>
#include <utility>

#include "host/core/hashing.hpp"

namespace tracegap::transitions {
namespace {

/// The odds against an event's having a side, where many do.
constexpr double kOddsAgainstAmongMany = 8;
/// Where only one does, they are the size of its family times this.
constexpr double kOddsAgainstAlone = 2;
/// Below it the Bayes factor gives no weight, which spares a logarithm.
constexpr float kLeastFactor = 1.4F;
constexpr float kMostFactor = 1e15F;
/// Symbols are counted by their step only so far, as later ones seldom repeat.
constexpr u32 kLastTimedStep = 256;
/// Real numbers are rounded to so many bits after the first: rewards finely, residuals to octaves.
constexpr int kRewardBits = 5;
constexpr int kResidualBits = 0;
constexpr int kFloatBits = 23;
constexpr std::size_t kMostParts = 8;

u64 word_of(double number) {
  return std::bit_cast<u64>(number + 0.0);
}

bool is_whole(float cell) {
  return !is_ordinary(cell) || cell == std::trunc(cell);
}

/// Continuous actions are all taken for one.
u64 action_in(const double* row, const RowLayout& layout) {
  return layout.action_ranges.empty() ? word_of(row[RowLayout::kAction]) : 0;
}

/// Anything within `zero` of 0 is 0.
u64 bucket_of(float cell, int bits, double zero) {
  if (std::abs(cell) <= zero) return 0;
  const int dropped = kFloatBits - bits;
  return (std::bit_cast<u32>(cell) + (u32{1} << (dropped - 1))) >> dropped;
}

}  // namespace

void EventCritic::count(Family family, u32 field, u64 key, int sign) {
  const auto [entry, is_new] = events_.try_emplace(hashed(key, u64{field} * kFamilies + family),
                                                   Event{.field = field, .family = family});
  Event& event = entry->second;
  if (is_new) ++family_sizes_[family];
  if (!std::exchange(event.is_listed, true)) listed_.push_back(&event);
  event.lead += sign;
}

void EventCritic::count_field(const Transition& transition, const float* row, u32 field, int sign,
                              const Features& features) {
  const Columns::Shown& shown = features.columns().fields[field];
  const float value = row[shown.value];
  if (shown.residual != Columns::kAbsent && is_ordinary(value)) {
    // Usual residuals are the moment critic's.
    const double usual = 2 / features.scale(shown.residual).per_unit;
    if (const u64 bucket = bucket_of(row[shown.residual], kResidualBits, usual))
      count(kResidual, field, bucket, sign);
  }
  const bool is_observed = shown.before != Columns::kAbsent;
  const float before =
      is_observed ? row[shown.before] : features.exact_cell(field, transition.before[shown.place]);
  // Noise makes every other real number a value that never comes again.
  if (value == before || (shown.quantity.kind == Kind::kReal && !is_whole(value))) return;
  count(kValue, field, hashed(word_of(value), transition.step() == 0 ? 0 : 1), sign);
  if (shown.change == Columns::kAbsent || transition.step() == 0 || !is_whole(before)) return;
  const u64 action = action_in(transition.after, features.layout());
  count(kChange, field, hashed(word_of(row[shown.change]), action), sign);
  if (features.columns().observed() > 1)
    count(kPartMove, field, hashed(hashed(word_of(before), action), word_of(value)), sign);
}

void EventCritic::count_moves(const Transition& transition, u64 payment, bool pays, int sign,
                              const Features& features) {
  const RowLayout& layout = features.layout();
  const u32 reward = features.columns().reward();
  const auto identity_in = [](const double* row) { return word_of(row[RowLayout::kIdentity]); };
  const u64 action = action_in(transition.after, layout);
  const u64 move = hashed(identity_in(transition.before), action);
  const u64 outcome = hashed(move, identity_in(transition.after));
  count(kMove, 0, outcome, sign);
  count(kMovePayment, reward, hashed(move, payment), sign);
  if (transition.step() > 1) {
    const u64 earlier =
        hashed(identity_in(transition.earlier), action_in(transition.before, layout));
    count(kTwoMoves, 0, hashed(hashed(earlier, outcome), payment), sign);
  }
  // A rule of a game seldom reads the whole state. So try each number alone, and all but each.
  const std::span parts(transition.before + layout.first_quantity(), layout.quantities.size());
  if (!pays || parts.size() < 2 || parts.size() > kMostParts) return;
  const auto part = [&](std::size_t i) { return hashed(word_of(parts[i]), i); };
  u64 all = 0;
  for (std::size_t i = 0; i < parts.size(); ++i) all += part(i);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    count(kPartPayment, reward, hashed(hashed(part(i), action), payment), sign);
    if (parts.size() > 2)
      count(kPartPayment, reward, hashed(hashed(all - part(i), action), payment), sign);
  }
}

void EventCritic::count_events(const Transition& transition, const float* row, int sign,
                               const Features& features) {
  const Columns& columns = features.columns();
  for (u32 field = 0; field < columns.fields.size(); ++field)
    count_field(transition, row, field, sign, features);
  const u32 step = transition.step();
  const auto ending = static_cast<u64>(transition.ending());
  const u64 reward = bucket_of(row[columns.fields[columns.reward()].value], kRewardBits,
                               Features::kMostNoise * features.noise(columns.reward(), 0));
  const bool is_new_reward = reward != std::exchange(last_reward_, reward);
  const bool pays = is_new_reward || ending != 0;
  if (ending != 0) count(kEndingTime, columns.ending(), hashed(step, ending), sign);
  if (step > 0 && pays) count(kPayment, columns.reward(), hashed(reward, ending), sign);
  if (!features.layout().has_identities) return;
  if (step <= kLastTimedStep)
    count(kSymbolTime, 0, hashed(word_of(transition.after[RowLayout::kIdentity]), step), sign);
  if (step == 0) return;
  if (is_new_reward) count(kRewardTime, columns.reward(), hashed(reward, step), sign);
  count_moves(transition, hashed(reward, ending), pays, sign, features);
}

void EventCritic::forget_rarest() {
  for (u32 least = 2; events_.size() > most_events_ / 2; least *= 2) {
    std::erase_if(events_, [&](const auto& entry) {
      const Event& event = entry.second;
      const bool is_rare = event.wins[0] + event.wins[1] < least;
      if (is_rare) --family_sizes_[event.family];
      return is_rare;
    });
  }
}

EventCritic::Gaps EventCritic::gaps_and_learn(const Described& pairs, std::size_t pair,
                                              const Features& features) {
  if (events_.size() > most_events_) forget_rarest();
  for (u32 side = 0; side < 2; ++side) {
    for (u32 row = pairs.begin(pair, side); row < pairs.end(pair, side); ++row)
      count_events(pairs.transitions[row], pairs.table[row], side == 0 ? 1 : -1, features);
  }
  // The families' sizes count both episodes alike, so swapping the two still only flips the gaps.
  Gaps gaps{};
  for (Event* event : listed_) {
    event->is_listed = false;
    const int lead = std::exchange(event->lead, 0);
    if (lead == 0) continue;
    const u32 winner = lead > 0 ? 0 : 1;
    const double own = event->wins[winner] + 0.5;
    const double other = event->wins[1 - winner] + 0.5;
    const double factor = event->factor;
    if (factor > kLeastFactor) {
      const double logit = std::log(own / other);
      const double alone = factor / (factor + kOddsAgainstAlone * family_sizes_[event->family]);
      gaps[0] += logit * factor / (factor + kOddsAgainstAmongMany);
      gaps[1] += logit * alone;
      earned_[event->field] += logit * alone;
    }
    event->factor = std::min(static_cast<float>(factor * 2 * own / (own + other)), kMostFactor);
    ++event->wins[winner];
  }
  listed_.clear();
  return gaps;
}

void EventCritic::blame(std::span<double> by_field) const {
  for (std::size_t i = 0; i < earned_.size(); ++i) by_field[i] += std::max(earned_[i], 0.0);
}

}  // namespace tracegap::transitions
