#include "host/transitions/event_critic.hpp"

#include <bit>
#include <cmath>

#include "host/base/hashing.hpp"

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

u64 word_of(double number) {
  return std::bit_cast<u64>(number + 0.0);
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

void EventCritic::count_events(const Transition& transition, const float* row, int sign,
                               const Features& features) {
  const Columns& columns = features.columns();
  const u32 step = transition.step();
  const u64 action =
      features.layout().action_ranges.empty() ? word_of(row[Columns::kFirstAction]) : 0;
  for (u32 i = 0; i < columns.fields.size(); ++i) {
    const Columns::Shown& field = columns.fields[i];
    if (field.residual != Columns::kAbsent) {
      // Usual residuals are the moment critic's.
      const double usual = 1 / features.scale(field.residual).per_unit;
      const float residual =
          step == 0 && !is_ordinary(row[field.value]) ? row[field.value] : row[field.residual];
      if (const u64 bucket =
              bucket_of(residual, kResidualBits, is_ordinary(residual) ? 2 * usual : 0))
        count(kResidual, i, bucket, sign);
    } else if (field.quantity.kind != Kind::kReal) {
      const bool has_changed = transition.after[field.place] != transition.before[field.place];
      if (!has_changed) continue;
      count(kValue, i, hashed(word_of(row[field.value]), step == 0 ? 0 : 1), sign);
      if (field.change != Columns::kAbsent && step > 0)
        count(kChange, i, hashed(word_of(row[field.change]), action), sign);
    }
  }

  const auto ending = static_cast<u64>(transition.ending());
  const u64 reward = bucket_of(row[columns.fields[columns.reward()].value], kRewardBits,
                               Features::kMostNoise * features.noise(columns.reward(), 0));
  if (ending != 0) count(kEndingTime, columns.ending(), hashed(step, ending), sign);
  if (step > 0 && (reward != last_reward_ || ending != 0))
    count(kPayment, columns.reward(), hashed(reward, ending), sign);
  if (!features.layout().has_identities) {
    last_reward_ = reward;
    return;
  }
  if (step > 0 && reward != last_reward_)
    count(kRewardTime, columns.reward(), hashed(reward, step), sign);
  last_reward_ = reward;
  const u64 shown = word_of(transition.after[RowLayout::kIdentity]);
  if (step <= kLastTimedStep) count(kSymbolTime, 0, hashed(shown, step), sign);
  if (step == 0) return;
  const u64 move = hashed(word_of(transition.before[RowLayout::kIdentity]), action);
  count(kMove, 0, hashed(move, shown), sign);
  count(kMovePayment, columns.reward(), hashed(hashed(move, reward), ending), sign);
  const u64 earlier = hashed(word_of(transition.earlier[RowLayout::kIdentity]),
                             action == 0 && !features.layout().action_ranges.empty()
                                 ? 0
                                 : word_of(transition.before[RowLayout::kAction]));
  if (step > 1) count(kTwoMoves, 0, hashed(hashed(hashed(earlier, move), shown), reward), sign);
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
