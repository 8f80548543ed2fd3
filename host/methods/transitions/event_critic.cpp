// Counts exact events, such as "this state and action led to that one" or "it was cut off at step
// 200": in how many pairs each side showed more of them. So a rare event that only one side has
// gives itself away within a handful of pairs.
#include <bit>
#include <set>
#include <unordered_map>

#include "host/core/heuristic.hpp"
#include "host/methods/transitions/critic.hpp"

namespace tracegap::transitions {
namespace {

enum EventFamily : std::uint8_t {
  kResidual,
  kValue,
  kChange,
  kTime,
  kMove,
  kPayment,
  kStart,
  kFamilies
};
std::array<Heuristic, kFamilies> event_families{{{"critic", "residual-events"},
                                                 {"critic", "value-events"},
                                                 {"critic", "change-events"},
                                                 {"critic", "timed-events"},
                                                 {"critic", "move-events"},
                                                 {"critic", "payment-events"},
                                                 {"critic", "start-events"}}};

/// The events get an eighth of the memory, at 64 bytes each.
constexpr std::size_t kMemoryPerEvent = 512;
/// The prior odds against an event's favouring a side are this times the size of its family.
constexpr double kOddsAgainst = 2;
/// Below it the Bayes factor gives no weight, which spares a logarithm.
constexpr float kLeastFactor = 1.4F;
constexpr float kMostFactor = 1e15F;
/// Symbols are counted by their step only so far, as later ones seldom repeat.
constexpr u32 kLastTimedStep = 256;
/// Real numbers are rounded to so many bits after the first: rewards finely, residuals to octaves.
constexpr int kRewardBits = 5;
constexpr int kResidualBits = 0;
constexpr std::size_t kMostParts = 8;
/// Of each field, and of all together, the values that are remembered from resets.
constexpr std::size_t kMostStartsOfAField = 2048;
constexpr std::size_t kMostStarts = 65'536;

u64 word_of(double number) {
  return std::bit_cast<u64>(number + 0.0);
}

bool is_whole(float cell) {
  return !is_ordinary(cell) || cell == std::trunc(cell);
}

/// Anything within `zero` of 0 is 0.
u64 bucket_of(float cell, int bits, double zero) {
  if (std::abs(cell) <= zero) return 0;
  const int dropped = std::numeric_limits<float>::digits - 1 - bits;
  return (std::bit_cast<u32>(cell) + (u32{1} << (dropped - 1))) >> dropped;
}

class EventCritic final : public Critic {
 public:
  explicit EventCritic(const CriticInputs& inputs)
      : most_events_(inputs.max_bytes / kMemoryPerEvent),
        earned_(inputs.features.columns().fields.size()),
        starts_(inputs.features.columns().observed() + 1) {}

  std::vector<double> score(const PairTable& pairs, const Features& features) override {
    std::vector<double> gaps;
    for (std::size_t pair = 0; pair < pairs.pairs.size(); ++pair) {
      if (events_.size() > most_events_) forget_rarest();
      for (u32 row = pairs.begin(pair, 0); row < pairs.end(pair, 1); ++row) {
        sign_ = pairs.sign(row);
        count_events(pairs.transitions[row], pairs.table[row], features);
      }
      gaps.push_back(score_and_learn());
      for (const auto& [known, value] : std::exchange(new_starts_, {})) {
        if (known->size() < std::min(kMostStartsOfAField, kMostStarts / starts_.size()))
          known->insert(value);
      }
    }
    return gaps;
  }

  [[nodiscard]] std::vector<double> importance(const Columns& /*columns*/) const override {
    std::vector<double> by_field = earned_;
    for (double& each : by_field) each = std::max(each, 0.0);
    return by_field;
  }

 private:
  struct Event {
    u32 field;
    EventFamily family;
    bool is_listed = false;
    /// In the pair at hand: the first episode's count less the second's.
    int lead = 0;
    std::array<u32, 2> wins{};
    /// The Bayes factor for its favouring a side, against a fair coin.
    float factor = 1;
  };

  void count(EventFamily family, u32 field, u64 key) {
    if (!event_families[family]) return;
    const auto [entry, is_new] =
        events_.try_emplace(hashed(key, u64{field} * kFamilies + family), Event{field, family});
    Event& event = entry->second;
    if (is_new) ++family_sizes_[family];
    if (!std::exchange(event.is_listed, true)) listed_.push_back(&event);
    event.lead += sign_;
  }

  void count_field(const TransitionView& transition, const float* row, u32 field, u64 action,
                   const Features& features) {
    const Columns::Outcome& shown = features.columns().fields[field];
    const float value = row[shown.value];
    if (shown.residual != Columns::kAbsent && is_ordinary(value)) {
      // Usual residuals are left to the critic of moments.
      const double usual = 2 / features.scale(shown.residual).per_unit;
      if (const u64 bucket = bucket_of(row[shown.residual], kResidualBits, usual))
        count(kResidual, field, bucket);
    }
    if (field == features.columns().reward()) return;
    const float before = shown.before != Columns::kAbsent ? row[shown.before]
                                                          : as_cell(transition.before[shown.place]);
    // Noise makes every other real number a value that never comes again.
    if (value == before || (shown.quantity.kind == Kind::kReal && !is_whole(value))) return;
    count(kValue, field, hashed(word_of(value), transition.step() == 0 ? 0 : 1));
    if (shown.change != Columns::kAbsent && transition.step() > 0 && is_whole(before))
      count(kChange, field, hashed(word_of(row[shown.change]), action));
  }

  /// Counts what no reset of an earlier pair has shown, which a side with cached starts soon lacks.
  void count_start(const TransitionView& reset, const float* row, const Features& features) {
    const auto count_if_new = [&](std::set<double>& known, u32 field, double value, double reach) {
      const auto near = known.lower_bound(value - reach);
      if (near != known.end() && *near <= value + reach) return;
      count(kStart, field, &known - starts_.data());
      new_starts_.emplace_back(&known, value);
    };
    count_if_new(starts_.back(), 0, reset.after[RowLayout::kIdentity], 0);
    for (u32 field = 0; field < features.columns().observed(); ++field) {
      const Columns::Outcome& shown = features.columns().fields[field];
      if (shown.quantity.kind != Kind::kReal) continue;
      count_if_new(starts_[field], field, row[shown.value],
                   Features::kMostNoise * features.noise(field, row[shown.value]));
    }
  }

  void count_events(const TransitionView& transition, const float* row, const Features& features) {
    const Columns& columns = features.columns();
    const RowLayout& layout = features.layout();
    // Continuous actions are all taken for one.
    const u64 action =
        layout.action_ranges.empty() ? word_of(transition.after[RowLayout::kAction]) : 0;
    for (u32 field = 0; field < columns.fields.size(); ++field)
      count_field(transition, row, field, action, features);
    const u32 step = transition.step();
    if (step == 0) count_start(transition, row, features);
    const auto ending = static_cast<u64>(transition.ending());
    const u64 reward = bucket_of(row[columns.fields[columns.reward()].value], kRewardBits,
                                 Features::kMostNoise * features.noise(columns.reward(), 0));
    // A reward that only repeats the last is no event.
    const bool pays = (std::exchange(last_reward_, reward) != reward || ending != 0) && step > 0;
    if (pays) count(kValue, columns.reward(), hashed(reward, ending));
    if (ending != 0) count(kTime, columns.ending(), hashed(step, ending));
    if (!layout.has_identities) return;

    const u64 identity = word_of(transition.after[RowLayout::kIdentity]);
    if (step <= kLastTimedStep) count(kTime, 0, hashed(identity, step));
    if (step == 0) return;
    count(kMove, 0,
          hashed(hashed(word_of(transition.before[RowLayout::kIdentity]), action), identity));
    // A rule of a game seldom reads the whole state. So try each number alone, and all but each.
    const std::span parts(transition.before + layout.first_quantity(), layout.quantities.size());
    if (!pays || parts.size() > kMostParts) return;
    const u64 payment = hashed(hashed(action, reward), ending);
    const auto part = [&](std::size_t i) { return hashed(word_of(parts[i]), i); };
    u64 all = 0;
    for (std::size_t i = 0; i < parts.size(); ++i) all += part(i);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      count(kPayment, columns.reward(), hashed(part(i), payment));
      if (parts.size() > 2) count(kPayment, columns.reward(), hashed(all - part(i), payment));
    }
  }

  /// The families' sizes count both episodes alike, so swapping the two still only flips the gap.
  double score_and_learn() {
    double gap = 0;
    for (Event* event : listed_) {
      event->is_listed = false;
      const int lead = std::exchange(event->lead, 0);
      if (lead == 0) continue;
      const u32 winner = lead > 0 ? 0 : 1;
      const double own = event->wins[winner] + 0.5;
      const double other = event->wins[1 - winner] + 0.5;
      const double factor = event->factor;
      if (factor > kLeastFactor) {
        const double posterior = factor / (factor + kOddsAgainst * family_sizes_[event->family]);
        gap += posterior * std::log(own / other);
        earned_[event->field] += posterior * std::log(own / other);
      }
      event->factor = std::min(static_cast<float>(factor * 2 * own / (own + other)), kMostFactor);
      ++event->wins[winner];
    }
    listed_.clear();
    return gap;
  }

  void forget_rarest() {
    for (u32 least = 2; events_.size() > most_events_ / 2; least *= 2) {
      std::erase_if(events_, [&](const auto& entry) {
        const Event& event = entry.second;
        const bool is_rare = event.wins[0] + event.wins[1] < least;
        if (is_rare) --family_sizes_[event.family];
        return is_rare;
      });
    }
  }

  std::size_t most_events_;
  std::unordered_map<u64, Event> events_;
  std::array<double, kFamilies> family_sizes_{};
  /// The events of the pair at hand, and the sign of the episode that is being counted.
  std::vector<Event*> listed_;
  int sign_ = 0;
  u64 last_reward_ = 0;
  std::vector<double> earned_;
  /// The values at resets: of each field, and last of the identity. Then those of the pair at hand.
  std::vector<std::set<double>> starts_;
  std::vector<std::pair<std::set<double>*, double>> new_starts_;
};

}  // namespace

CriticKind critic_of_events() {
  return {"events",
          [](const CriticInputs& inputs) { return std::make_unique<EventCritic>(inputs); }};
}

}  // namespace tracegap::transitions
