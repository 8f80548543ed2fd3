#include "host/methods/transitions/replay.hpp"

#include <algorithm>

#include "host/core/checks.hpp"
#include "host/core/hashing.hpp"
#include "host/methods/transitions/reservoir.hpp"
#include "host/methods/transitions/rule_check.hpp"
#include "host/stats/ledger.hpp"

namespace tracegap::transitions {
namespace {

/// A rule on residuals needs a smooth model of its own, from so many steps that it does not score.
constexpr u64 kStepsToFit = 4000;
/// Of the budget, at most.
constexpr double kShareToFit = 0.25;
/// The rest of the steps search, in case the rule's testers no longer reach its region.
constexpr double kOwnTestersShare = 0.8;

std::vector<std::shared_ptr<const Tester>> checked_testers(const TransitionRule& rule,
                                                           const RowLayout& layout) {
  const std::size_t rows = std::max(layout.listed_actions.size(), layout.action_ranges.size());
  const std::size_t weights = layout.takes_feedback ? rows * (layout.quantities.size() + 1) : 0;
  std::vector<std::shared_ptr<const Tester>> testers;
  for (const Tester& tester : rule.testers) {
    require(tester.length > 0 && !tester.phases.empty() &&
                tester.phases.size() <= Tester::kMostPhases &&
                (tester.weights.empty() || tester.weights.size() == weights),
            "a tester of the finding does not fit these systems. Replay it on those that gave it.");
    testers.push_back(std::make_shared<Tester>(tester));
  }
  return testers;
}

std::vector<RuleCheck> checks_of(const Rule& rule) {
  std::vector<RuleCheck> checks{{rule, 0}};
  // Another smooth model may put a residual's threshold out of reach, but keeps its sign.
  const Bound& event = rule.event;
  if (rule.measure == Measure::kResidual && event.low != 0 && event.high != 0) {
    Rule by_sign = rule;
    (std::isinf(event.high) ? by_sign.event.low : by_sign.event.high) = 0;
    checks.emplace_back(by_sign, 0);
  }
  return checks;
}

}  // namespace

Replay replay_rule(live::LiveSystems& systems, const TransitionRule& rule, const Settings& settings,
                   Rounds::Plan plan, u64 most_pairs) {
  live::Recorder recorder(systems, settings);
  Rounds rounds(systems, recorder, std::move(plan));
  rounds.search().suspect(checked_testers(rule, recorder.layout()), kOwnTestersShare);
  const bool needs_fit =
      rule.measure == Measure::kResidual || rule.measure == Measure::kResidualSize;
  std::optional<Features> features;
  std::optional<Reservoir> to_fit;
  std::vector<RuleCheck> checks;
  Replay result{.first = {}, .second = {}, .verdict = Verdict::kUndecided};
  for (u64 played = 0; result.verdict != Verdict::kDifferent;) {
    std::vector<SharedPair> pairs;
    for (EpisodePair& pair : rounds.play(most_pairs - played))
      pairs.push_back(std::make_shared<EpisodePair>(std::move(pair)));
    if (pairs.empty()) break;
    played += pairs.size();
    if (!features) {
      features.emplace(recorder.layout(), live::Tolerance{settings.atol, settings.rtol});
      checks = checks_of(by_columns(rule, features->columns()));
      if (needs_fit) to_fit.emplace(recorder.layout().width(), kStepsToFit, settings.seed);
    }
    const Described described = features->describe(std::move(pairs), hashed(settings.seed, played));
    rounds.search().note_cells(described, *features);
    if (to_fit) {
      for (u32 row = 0, episode = 0; row < described.transitions.size(); ++row) {
        if (row == described.starts[episode + 1]) ++episode;
        to_fit->offer(described.transitions[row], episode % 2);
      }
      if (rounds.steps() < kStepsToFit && systems.context().spent_share() < kShareToFit &&
          static_cast<double>(played) < kShareToFit * static_cast<double>(most_pairs)) {
        continue;
      }
      // The second fit starts from the first one's view of the outliers.
      for (int fit = 0; fit < 2; ++fit)
        features = features->fitted_to(to_fit->transitions(), to_fit->labels());
      to_fit.reset();
      continue;
    }
    for (RuleCheck& check : checks) check.read(described);
    const RuleCheck& best = *std::ranges::min_element(checks, {}, &RuleCheck::p_value);
    const stats::Ledger each =
        stats::Ledger(settings.alpha).take(1 / static_cast<double>(checks.size()));
    result = {{best.reached()[0], best.matched()[0]},
              {best.reached()[1], best.matched()[1]},
              each.adjusted(best.p_value()),
              Verdict::kUndecided};
    if (Wealth::log_most_on(best.pairs()) >= each.log_goal()) result.verdict = Verdict::kUndetected;
    if (each.rejects(best.p_value())) result.verdict = Verdict::kDifferent;
  }
  if (result.verdict == Verdict::kUndecided)
    result.shortfall = "Too few episodes were run to confirm any finding. Give a larger budget.";
  return result;
}

}  // namespace tracegap::transitions
