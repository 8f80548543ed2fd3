#include "host/api/pair_diff.hpp"

#include <fmt/format.h>
#include <malloc.h>

#include "host/api/timed_compare.hpp"
#include "host/belief/bounds/far_witness.hpp"
#include "host/belief/bounds/kl_rate.hpp"
#include "host/belief/proof/footprint.hpp"
#include "host/belief/proof/precise.hpp"
#include "host/belief/proof/trace_search.hpp"
#include "host/methods/causes/table_changes.hpp"
#include "host/systems/model/model_data.hpp"

namespace tracegap {
namespace {

/// Parts of the whole time: when the proof gives up, and when the narrowing ends. The rest is for
/// the explanation, and for freeing the searches' memory.
constexpr double kProofEnds = 0.7;
constexpr double kNarrowingEnds = 0.85;
constexpr double kExplainingShare = 0.06;
constexpr double kRateShare = 0.2;
/// A way to a far change is sought over this many times the steps that are known to be equal.
constexpr u32 kFarStepsPerEqualStep = 4;
constexpr u32 kMostFarSteps = 1000;
constexpr const char* kMayBeShorter =
    "The search was cut short, so there may be a shorter witness.";
/// People wait for no more of an explanation than this. Under a budget it gets a few hundredths of
/// what the histories take a core, beyond enough for a small model.
constexpr double kMostExplainingSeconds = 1;
constexpr double kLeastExplainingSeconds = 0.005;
constexpr double kExplainingSecondsPerHistory = 3e-8;

}  // namespace

/// Charges a step to the pair's clock.
class PairDiff::Timed {
 public:
  explicit Timed(PairDiff& diff) : diff_(diff) { diff.step_ = {}; }
  Timed(const Timed&) = delete;
  Timed& operator=(const Timed&) = delete;
  ~Timed() { diff_.spent_ += diff_.step_.seconds(); }

 private:
  PairDiff& diff_;
};

PairDiff::PairDiff(const Model& first, const Model& second, DiffOptions options, double seconds,
                   const Watcher& watcher)
    : first_(first),
      second_(second),
      options_(std::move(options)),
      comparing_(options_.comparing),
      seconds_(seconds),
      watcher_(watcher),
      memory_(memory_left(comparing_.max_memory, resident_bytes(first) + resident_bytes(second))),
      pair_(align(first, second, comparing_.matching, Keep::kWritten, comparing_.max_memory)),
      systems_(pair_),
      scoring_(pair_, options_.narrowing.measure, comparing_.gamma),
      steps_(comparing_.tree_horizon() + (pair_.reset_step ? 1 : 0)),
      spent_(step_.seconds()),
      bounds_{0, 0, scoring_.most()} {
  result_.notes = pair_.notes;
  result_.certain = true;
}

std::optional<ValueQuestion> PairDiff::prove() {
  const Timed timed(*this);
  agree_ = settle_verdict();
  if (has_kl_rate(pair_, scoring_.measure())) {
    result_.kl_rate = result_.verdict == Verdict::kEquivalent
                          ? KlRate{0, 0, 0, false}
                          : kl_rate(systems_, memory_, until(share_spent() + kRateShare));
  }
  if (agree_) return {};
  const auto is_answered = [this](double lower, double upper, const Estimate& widened) {
    bounds_ = widened;
    const std::optional<double> within = comparing_.within;
    if (!within) return are_close(lower, upper, options_.narrowing.tolerance);
    return widened.high < *within || widened.low > *within || are_close(lower, upper, 0);
  };
  const bool has_verdict = comparing_.early_stop && result_.decided && !comparing_.within;
  return ValueQuestion{&systems_, steps_,   comparing_.gamma, scoring_.measure(),
                       memory_,   witness_, is_answered,      has_verdict};
}

void PairDiff::take_value(ValueAnswer answer, bool is_slow, double seconds) {
  spent_ += seconds;
  const Timed timed(*this);
  bounds_ = answer.bounds;
  tester_ = std::move(answer.tests.policy);
  wants_episodes_ = is_slow && answer.stopped == Stop::kTimeLimit;
  result_.stopped = answer.stopped;
  result_.histories = answer.histories;
  if (answer.was_cut) {
    result_.notes.emplace_back(
        "The search's last pass outgrew `histories` and was cut, so its lower bound may not "
        "repeat.");
  }
  result_.methods.push_back(DiffMethod::kBeliefSearch);
  if (answer.search_leads) result_.methods.push_back(DiffMethod::kTrials);
  if (answer.tests.weightiest) take_weightiest(*answer.tests.weightiest);
  // With no confirmed witness, what was found may be rounding.
  if (!result_.witness) bounds_.low = 0;
}

/// The other measures bound the total variation themselves.
bool PairDiff::needs_variation() const {
  return comparing_.within && options_.narrowing.measure == TraceMeasure::kDivergence;
}

bool PairDiff::is_variation_open() const {
  return closeness::verdict_for({{0, 0}, variation_}, comparing_.within.value_or(0)) ==
         Verdict::kUndecided;
}

std::optional<ValueQuestion> PairDiff::ask_variation() {
  const Timed timed(*this);
  if (!needs_variation() || wants_episodes_) return {};
  if (agree_) variation_.high = bounds_.high == 0 ? 0 : kTraceTolerance;
  if (agree_ || bounds_.low > comparing_.within || !until(kNarrowingEnds)()) return {};
  const auto is_answered = [this](double lower, double upper, const Estimate& widened) {
    variation_ = {widened.low, widened.high};
    return !is_variation_open() || are_close(lower, upper, 0);
  };
  return ValueQuestion{&systems_, steps_,   1,          TraceMeasure::kTotalVariation,
                       memory_,   witness_, is_answered};
}

void PairDiff::take_variation(const ValueAnswer& answer, double seconds) {
  spent_ += seconds;
  variation_ = {answer.bounds.low, answer.bounds.high};
  result_.histories += answer.histories;
  if (is_variation_open() && answer.stopped != Stop::kTolerance) result_.stopped = answer.stopped;
}

Diff PairDiff::finish(unsigned threads) {
  const Timed timed(*this);
  result_.estimate = bounds_;
  result_.policy = {pair_.actions,      pair_.observations,
                    std::move(tester_), comparing_.tree_horizon(),
                    comparing_.gamma,   pair_.reset_step};
  result_.clipped = systems_.report_clipping(result_.notes);
  if (result_.decided) explain();
  if (wants_episodes_) draw_episodes(threads);
  if (comparing_.within) judge_closeness(*comparing_.within);
  if (!until(kInfinite)()) result_.stopped = Stop::kInterrupted;
  if (!result_.decided) {
    result_.verdict = Verdict::kUndecided;
    result_.shortfall = why_undecided();
  }
  return std::move(result_);
}

double PairDiff::seconds_to_narrow() const {
  return seconds_ * kNarrowingEnds - spent_;
}

DiffProgress PairDiff::progress(double share_of_narrowing) const {
  const double begun = spent_ / seconds_;
  return {result_.verdict, bounds_.low, bounds_.high,
          begun + share_of_narrowing * std::max(kNarrowingEnds - begun, 0.0)};
}

/// Returns whether the systems agree within the horizon.
bool PairDiff::settle_verdict() {
  const auto search_up_to = [&](u32 longest, double end) {
    return find_separating_trace(systems_, {kTraceTolerance, memory_, longest, until(end),
                                            Question::kShortestWitness, true});
  };
  const auto agrees = [](const TraceSearch& search) {
    return !search.found && search.end == TraceSearch::End::kFinished;
  };
  const auto is_proof = [&](const TraceSearch& search) {
    return search.proved_equal && first_.data().lost_digits == second_.data().lost_digits;
  };
  const TraceSearch search = search_up_to(~u32{0}, kProofEnds);
  result_.decided = search.found || agrees(search);
  if (result_.decided) result_.methods.push_back(DiffMethod::kProof);
  if (agrees(search)) {
    result_.verdict = Verdict::kEquivalent;
    result_.proved = is_proof(search);
    bounds_.high = result_.proved ? 0 : scoring_.most_if_agreeing(false);
    return true;
  }
  if (search.found) take_witness(search.found->steps, search.found->last_step);
  if (search.found && search.end != TraceSearch::End::kFinished)
    result_.notes.emplace_back(kMayBeShorter);
  if (search.found && witness_.size() <= steps_) return false;
  if (!result_.decided && search.complete_length >= steps_)
    seek_far_witness(search.complete_length);
  if (search.complete_length >= steps_) {
    bounds_.high = scoring_.most_if_agreeing(false);
    return true;
  }
  const TraceSearch near = search_up_to(steps_, (share_spent() + kNarrowingEnds) / 2);
  if (near.found) take_witness(near.found->steps, near.found->last_step);
  if (agrees(near)) bounds_.high = scoring_.most_if_agreeing(is_proof(near));
  return agrees(near);
}

/// No trace of up to `equal_length` steps differs.
void PairDiff::seek_far_witness(u32 equal_length) {
  const u32 steps = std::min(kFarStepsPerEqualStep * equal_length, kMostFarSteps);
  if (!until(kNarrowingEnds)()) return;
  if (const auto trace = far_witness(systems_, scoring_, steps, memory_, until(kNarrowingEnds)))
    confirm(*trace);
  if (!result_.witness) return;
  result_.methods.push_back(DiffMethod::kProof);
  result_.notes.emplace_back(kMayBeShorter);
}

/// Takes the trace for the witness if it differs in high precision too.
void PairDiff::confirm(const std::vector<IndexedStep>& trace) {
  Budget budget(memory_, until(std::max(1.0, share_spent() + kSecondsToConfirm / seconds_)));
  try {
    const TraceChances chances = precise_chances(pair_, trace, budget);
    const auto allowances = static_cast<u32>((trace.size() - 1) / kStepsPerTolerance + 1);
    if (std::abs(chances.gap) > allowances * kTraceTolerance)
      take_witness(trace, chances.last_step);
  } catch (const Budget::Stopped&) {
    return;
  }
}

void PairDiff::take_witness(const std::vector<IndexedStep>& trace,
                            const std::array<double, 2>& last_step) {
  // A PSR's sum of terms can pass 1 by rounding.
  const auto tidy = [](double p) { return p > 1 && p < 1 + kFinest ? 1 : p; };
  witness_ = trace;
  result_.witness = {pair_.spell(trace), tidy(last_step[0]), tidy(last_step[1])};
  result_.verdict = Verdict::kDifferent;
  result_.proved = result_.decided = true;
}

void PairDiff::take_weightiest(const std::vector<IndexedStep>& trace) {
  if (!result_.witness) confirm(trace);
  if (!result_.witness) return;
  if (std::isinf(bounds_.divergence)) {
    require_forbidden(pair_, trace);
    result_.witness = systems_.witness(trace);
  } else if (trace != witness_) {
    result_.weightiest = systems_.witness(trace);
  }
}

void PairDiff::explain() {
  const Narrowing& narrowing = options_.narrowing;
  double seconds = std::min(narrowing.time_limit * kExplainingShare, kMostExplainingSeconds);
  if (narrowing.histories) {
    seconds =
        std::min(seconds, kLeastExplainingSeconds + static_cast<double>(*narrowing.histories) *
                                                        kExplainingSecondsPerHistory);
  }
  const bool is_divergence = narrowing.measure == TraceMeasure::kDivergence;
  result_.explanation = explanation::table_changes(
      first_, second_, pair_, comparing_.matching, comparing_.gamma,
      {result_.verdict == Verdict::kEquivalent, result_.policy.nodes,
       is_divergence ? std::optional(bounds_.divergence) : std::nullopt, witness_},
      seconds, memory_, until(kInfinite));
}

void PairDiff::draw_episodes(unsigned threads) {
  // The searches' many small blocks would otherwise still count against `max_memory`.
  malloc_trim(0);
  CompareOptions options = comparing_;
  options.threads = threads;
  options.within.reset();
  options.time_limit.reset();
  options.on_progress = [&](const Progress&) { return until(kInfinite)(); };
  const double left = seconds_ * (kNarrowingEnds + kExplainingShare - share_spent());
  Comparison sampled;
  try {
    if (left > 0 && until(kInfinite)()) sampled = compare_for({{options}, first_, second_}, left);
  } catch (const Error& error) {
    result_.notes.push_back(fmt::format("No episodes were drawn: {}", error.what()));
  }
  result_.episodes = sampled.episodes;
  if (sampled.verdict != Verdict::kDifferent) return;
  const bool gains = sampled.estimate && sampled.estimate->low > bounds_.low;
  if (gains || !result_.decided) result_.methods.push_back(DiffMethod::kEpisodes);
  if (!result_.decided) result_.witness = sampled.witness;
  result_.verdict = Verdict::kDifferent;
  result_.decided = true;
  if (!gains) return;
  bounds_.divergence = std::min(sampled.estimate->divergence, bounds_.high);
  bounds_.low = std::min(sampled.estimate->low, bounds_.high);
  result_.estimate = bounds_;
  result_.certain = false;
  result_.device = sampled.device;
  result_.device_detail = std::move(sampled.device_detail);
  result_.policy = std::move(sampled.policy);
  std::erase(result_.methods, DiffMethod::kTrials);
}

void PairDiff::judge_closeness(double within) {
  result_.proved = result_.proved && result_.verdict == Verdict::kEquivalent;
  if (needs_variation()) result_.variation_bound = variation_.high;
  result_.verdict = closeness::verdict_for(
      {{bounds_.low, bounds_.high}, needs_variation() ? variation_ : closeness::Interval{0, 0}},
      within);
  result_.decided = result_.verdict != Verdict::kUndecided;
}

std::string PairDiff::why_undecided() const {
  const std::optional<double> within = comparing_.within;
  std::string text =
      !within ? "The run stopped before it found a difference or ruled one out."
      : bounds_.high < *within
          ? "The divergence is below `within`, but the total variation was not shown to be below "
            "its square root."
          : "The run stopped with `within` still between the bounds.";
  if (result_.stopped == Stop::kInterrupted) return text;
  // The verdict is about tests of every length, and only the proof's limits bear on it.
  if (!within) return text + " Raise `time_limit` or `max_memory`.";
  return fmt::format("{} Raise `{}` or `max_memory`, or lower `horizon`.", text,
                     result_.stopped == Stop::kHistories ? "histories" : "time_limit");
}

std::function<bool()> PairDiff::until(double end) {
  return [this, end] {
    const double spent = share_spent();
    return watcher_({result_.verdict, bounds_.low, bounds_.high, spent}) && spent < end;
  };
}

}  // namespace tracegap
