#include "host/methods/transitions/replay.hpp"

#include "host/core/checks.hpp"
#include "host/methods/transitions/reference_schedule.hpp"
#include "host/methods/transitions/rounds.hpp"
#include "host/methods/transitions/rule.hpp"
#include "host/stats/ledger.hpp"

namespace tracegap::transitions {
namespace {

/// The features are fitted after so many steps, or this share of the budget. A rule on residuals is
/// not scored until then.
constexpr u64 kStepsBeforeFit = 4000;
constexpr double kShareBeforeFit = 0.25;
/// The rest of the steps search, in case the rule's testers no longer reach its region.
constexpr double kOwnTestersShare = 0.8;

void check_testers(const TransitionRule& rule, const RowLayout& layout) {
  const std::size_t rows = std::max(layout.listed_actions.size(), layout.action_ranges.size());
  const std::size_t weights = layout.takes_feedback ? rows * (layout.quantities.size() + 1) : 0;
  for (const Tester& tester : rule.testers) {
    require(tester.length > 0 && !tester.phases.empty() &&
                tester.phases.size() <= Tester::kMostPhases &&
                (tester.weights.empty() || tester.weights.size() == weights),
            "a tester of the finding does not fit these systems. Replay it on those that gave it.");
  }
}

std::vector<RuleCheck> checks_of(Rule rule) {
  std::vector<RuleCheck> checks{{rule, 0}};
  // Another smooth model may put a residual's threshold out of reach, but keeps its sign.
  if (rule.measure == Measure::kResidual && rule.event.low != 0 && rule.event.high != 0) {
    (std::isinf(rule.event.high) ? rule.event.low : rule.event.high) = 0;
    checks.emplace_back(rule, 0);
  }
  return checks;
}

}  // namespace

Replay replay_rule(live::LiveSystems& systems, const TransitionRule& rule,
                   const CriticSettings& settings, const Agent& agent, u64 most_pairs) {
  live::Recorder recorder(systems, settings);
  Rounds rounds(systems, recorder, settings, agent, true);
  check_testers(rule, recorder.layout());
  rounds.search().focus(rule.testers, kOwnTestersShare);
  std::unique_ptr<Reference> reference;
  std::optional<ReferenceSchedule> schedule;
  if (rule.by_reference) {
    reference = best_reference(
        systems, {recorder, systems.context(), {settings.atol, settings.rtol}, settings.seed});
    require(reference != nullptr,
            "the finding reads what a restored simulator predicts, and neither of these can be "
            "restored. Replay it on the systems, and with the options, that gave it.");
    schedule.emplace(*reference, settings.seed);
  }
  std::optional<Features> features;
  std::vector<SharedPair> to_fit;
  bool is_fitted = false;
  std::vector<RuleCheck> checks;
  Replay result{.first = {}, .second = {}, .verdict = Verdict::kUndecided};
  for (u64 played = 0; result.verdict != Verdict::kDifferent;) {
    std::vector<EpisodePair> round = rounds.play(most_pairs - played);
    if (schedule && !round.empty()) systems.guard([&] { schedule->mark_misses(round, true); });
    if (round.empty() || systems.stopped()) break;
    std::vector<SharedPair> pairs = shared(std::move(round));
    played += pairs.size();
    if (!features) {
      features.emplace(recorder.layout(), live::Tolerance{settings.atol, settings.rtol});
      if (reference) features = features->by_reference();
      checks = checks_of(by_columns(rule, features->columns()));
    }
    const PairTable table = features->describe(std::move(pairs), hashed(settings.seed, played));
    rounds.search().note_cells(table, *features);
    if (!is_fitted) {
      std::ranges::copy(table.pairs, std::back_inserter(to_fit));
      is_fitted = rounds.steps() >= kStepsBeforeFit ||
                  systems.context().spent_share() >= kShareBeforeFit ||
                  static_cast<double>(played) >= kShareBeforeFit * static_cast<double>(most_pairs);
      if (is_fitted) features = features->fitted_to(std::exchange(to_fit, {}));
      const bool reads_model =
          rule.measure == Measure::kResidual || rule.measure == Measure::kResidualSize;
      if (reads_model && !reference) continue;
    }
    for (RuleCheck& check : checks) check.read(table);
    const RuleCheck& best = *std::ranges::min_element(checks, {}, &RuleCheck::p_value);
    const stats::Ledger each =
        stats::Ledger(settings.alpha).take(1 / static_cast<double>(checks.size()));
    const bool could_confirm =
        PairBets::best_case(static_cast<double>(best.pairs)) >= each.log_goal();
    result = {{best.reached[0], best.matched[0]},
              {best.reached[1], best.matched[1]},
              each.adjusted(best.p_value()),
              could_confirm ? Verdict::kUndetected : Verdict::kUndecided};
    if (each.rejects(best.p_value())) result.verdict = Verdict::kDifferent;
  }
  if (result.verdict == Verdict::kUndecided)
    result.shortfall = "Too few episodes were run to confirm any finding. Give a larger budget.";
  return result;
}

}  // namespace tracegap::transitions
