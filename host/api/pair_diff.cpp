#include "host/api/pair_diff.hpp"

#include <fmt/format.h>
#include <malloc.h>

#include "host/api/timed_compare.hpp"
#include "host/belief/bounds/far_witness.hpp"
#include "host/belief/bounds/kl_rate.hpp"
#include "host/methods/causes/table_changes.hpp"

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
/// People wait for no more of an explanation than this. Under a budget it gets a few hundredths of
/// the histories' work, beyond enough for a small model, which as a rule ends it first.
constexpr double kMostExplainingSeconds = 1;
constexpr double kLeastExplainingWork = 1 << 20;
constexpr double kExplainingWorkPerHistory = 8;

}  // namespace

PairDiff::PairDiff(const Model& first, const Model& second, DiffOptions options, double seconds,
                   const Watcher& watcher)
    : first_(first),
      second_(second),
      options_(std::move(options)),
      seconds_(seconds),
      watcher_(watcher) {
  result_.policy = pair_.policy({Policy::Node{0, {}}}, comparing_.tree_horizon(), comparing_.gamma);
  result_.notes = pair_.aligned.notes;
  result_.certain = true;
}

std::optional<ValueQuestion> PairDiff::prove() {
  agree_ = settle_verdict();
  if (has_kl_rate(pair_.aligned, scoring_.measure())) {
    result_.kl_rate = result_.verdict == Verdict::kEquivalent
                          ? KlRate{0, 0, 0, false}
                          : kl_rate(pair_.systems, pair_.memory, until(share_spent() + kRateShare));
  }
  if (agree_) return {};
  const auto is_answered = [this](double lower, double upper, const Estimate& widened) {
    bounds_ = widened;
    const std::optional<double> within = comparing_.within;
    if (!within) return are_close(lower, upper, options_.narrowing.tolerance);
    return widened.high < *within || widened.low > *within || are_close(lower, upper, 0);
  };
  const bool has_verdict = comparing_.early_stop && result_.decided && !comparing_.within;
  return ValueQuestion{&pair_.systems, steps_,   comparing_.gamma, scoring_.measure(),
                       pair_.memory,   witness_, is_answered,      has_verdict};
}

/// Under a budget, answers take none of the time limit.
void PairDiff::resume(const std::optional<ValueAnswer>& answer) {
  step_ = {};
  if (!answer) return;
  (options_.narrowing.histories ? result_.seconds : spent_) += answer->seconds;
  result_.histories += answer->histories;
}

std::optional<ValueQuestion> PairDiff::take_value(std::optional<ValueAnswer> value) {
  resume(value);
  if (value) {
    bounds_ = value->bounds;
    wants_episodes_ = value->is_slow && value->stopped == Stop::kTimeLimit;
    result_.policy.nodes = std::move(value->tests.policy);
    result_.stopped = value->stopped;
    if (value->was_cut) {
      result_.notes.emplace_back(
          "The search's last pass outgrew `histories` and was cut, so its lower bound may not "
          "repeat.");
    }
    result_.methods.push_back(DiffMethod::kBeliefSearch);
    if (value->search_leads) result_.methods.push_back(DiffMethod::kTrials);
    if (value->tests.weightiest) take_weightiest(*value->tests.weightiest);
    // With no confirmed witness, what was found may be rounding.
    if (!result_.witness) bounds_.low = 0;
  }
  if (!needs_variation() || wants_episodes_) return {};
  if (agree_) variation_.high = bounds_.high == 0 ? 0 : kTraceTolerance;
  if (agree_ || bounds_.low > comparing_.within || !until(kNarrowingEnds)()) return {};
  const auto is_answered = [this](double lower, double upper, const Estimate& widened) {
    variation_ = {widened.low, widened.high};
    return !is_variation_open() || are_close(lower, upper, 0);
  };
  return ValueQuestion{&pair_.systems, steps_,   1,          TraceMeasure::kTotalVariation,
                       pair_.memory,   witness_, is_answered};
}

/// The other measures bound the total variation themselves.
bool PairDiff::needs_variation() const {
  return comparing_.within && options_.narrowing.measure == TraceMeasure::kDivergence;
}

bool PairDiff::is_variation_open() const {
  return closeness::verdict_for({{0, 0}, variation_}, comparing_.within.value_or(0)) ==
         Verdict::kUndecided;
}

Diff PairDiff::finish(const std::optional<ValueAnswer>& variation, unsigned threads) {
  resume(variation);
  if (variation) {
    variation_ = {variation->bounds.low, variation->bounds.high};
    if (is_variation_open() && variation->stopped != Stop::kTolerance)
      result_.stopped = variation->stopped;
  }
  result_.estimate = bounds_;
  result_.clipped = pair_.systems.report_clipping(result_.notes);
  if (result_.decided) explain();
  if (wants_episodes_) draw_episodes(threads);
  if (comparing_.within) judge_closeness(*comparing_.within);
  if (!until(kInfinite)()) result_.stopped = Stop::kInterrupted;
  if (!result_.decided) {
    result_.verdict = Verdict::kUndecided;
    result_.shortfall = why_undecided();
  }
  pause();
  result_.seconds += spent_;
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
    TraceSearch search = find_separating_trace(
        pair_.systems,
        {kTraceTolerance, pair_.memory, longest, until(end), Question::kShortestWitness, true});
    if (search.found) take_witness(search.found->steps, pair_.spell(*search.found), true);
    if (search.agrees()) bounds_.high = scoring_.most_if_agreeing(pair_.is_proof(search));
    return search;
  };
  const TraceSearch search = search_up_to(~u32{0}, kProofEnds);
  if (search.agrees()) {
    result_.verdict = Verdict::kEquivalent;
    result_.proved = pair_.is_proof(search);
    if (result_.proved) bounds_.high = 0;
  } else if (!search.found && search.complete_length >= steps_ && until(kNarrowingEnds)()) {
    const u32 steps = std::min(kFarStepsPerEqualStep * search.complete_length, kMostFarSteps);
    if (const auto trace =
            far_witness(pair_.systems, scoring_, steps, pair_.memory, until(kNarrowingEnds)))
      take_witness(*trace, pair_.confirm(*trace, until(1)), true);
  }
  result_.decided = result_.witness || search.agrees();
  if (result_.decided) result_.methods.push_back(DiffMethod::kProof);
  if (result_.witness && search.end != TraceSearch::End::kFinished)
    result_.notes.emplace_back("The search was cut short, so there may be a shorter witness.");
  if (search.agrees() || (search.found && witness_.size() <= steps_)) return search.agrees();
  if (search.complete_length < steps_)
    return search_up_to(steps_, (share_spent() + kNarrowingEnds) / 2).agrees();
  bounds_.high = scoring_.most_if_agreeing(false);
  return true;
}

void PairDiff::take_witness(const std::vector<IndexedStep>& trace, std::optional<Witness> witness,
                            bool proved) {
  if (!witness) return;
  witness_ = trace;
  result_.witness = std::move(witness);
  result_.verdict = Verdict::kDifferent;
  result_.decided = true;
  result_.proved = proved;
}

void PairDiff::take_weightiest(const std::vector<IndexedStep>& trace) {
  if (!result_.witness) take_witness(trace, pair_.confirm(trace, until(1)), !pair_.has_psr());
  if (!result_.witness) return;
  if (std::isinf(bounds_.divergence)) {
    require_forbidden(pair_.aligned, trace);
    result_.witness = pair_.systems.witness(trace);
  } else if (trace != witness_) {
    result_.weightiest = pair_.systems.witness(trace);
  }
}

void PairDiff::explain() {
  const Narrowing& narrowing = options_.narrowing;
  const double seconds = std::min(narrowing.time_limit * kExplainingShare, kMostExplainingSeconds);
  const double histories =
      narrowing.histories ? static_cast<double>(*narrowing.histories) : kInfinite;
  const double work = kLeastExplainingWork + histories * kExplainingWorkPerHistory;
  const bool is_divergence = narrowing.measure == TraceMeasure::kDivergence;
  result_.explanation = explanation::table_changes(
      first_, second_, pair_.aligned, comparing_.matching, comparing_.gamma,
      {result_.verdict == Verdict::kEquivalent, result_.policy.nodes,
       is_divergence ? std::optional(bounds_.divergence) : std::nullopt, witness_},
      {seconds, work, pair_.memory}, until(kInfinite));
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
      {{bounds_.low, bounds_.high}, needs_variation() ? variation_ : closeness::BoundPair{0, 0}},
      within);
  result_.decided = result_.verdict != Verdict::kUndecided;
}

std::string PairDiff::why_undecided() const {
  const std::optional<double> within = comparing_.within;
  std::string text =
      !within ? kNoVerdictYet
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
