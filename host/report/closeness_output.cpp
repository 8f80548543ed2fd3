#include "host/report/closeness_output.hpp"

#include <fmt/format.h>

#include "host/report/bounds_words.hpp"
#include "host/report/charts.hpp"
#include "host/report/html.hpp"
#include "host/report/page_parts.hpp"
#include "host/report/pair_rows.hpp"
#include "host/report/words.hpp"

namespace tracegap::report {
namespace {

bool was_sampled(const Comparison& result) {
  return result.live || result.episodes > 0;
}

std::string what_was_shown(const Comparison& result, const CompareOptions& options) {
  const bool was_cut = result.verdict == Verdict::kUndecided && result.interrupted;
  return closeness_claim(result.verdict, result.estimate, options.within.value_or(0)) +
         (was_cut ? ", as the run was interrupted" : "") + rewards_clause(result.rewards_left_out);
}

std::string proven_range(const Comparison& result, const CompareOptions& options) {
  const Estimate bounds = result.estimate.value_or(Estimate{0, 0, 2});
  return fmt::format("{}, {}", bounds.high == 0 ? "0" : certain_interval(bounds.low, bounds.high),
                     was_sampled(result)
                         ? fmt::format("with {:.10g}% confidence", 100 * (1 - options.alpha))
                         : "for certain: worked out from the models");
}

std::string which_testers(const Subjects& subjects, const CompareOptions& options) {
  if (!subjects.policy.empty())
    return under_which_policy(subjects, options.tree_horizon(), options.gamma);
  return fmt::format("over all testers, at horizon {} and gamma {}", options.tree_horizon(),
                     options.gamma);
}

/// A pass must not be read as more than it is.
std::string limits_of_closeness(const Comparison& result, const CompareOptions& options) {
  const bool differ = result.estimate && result.estimate->low > 0;
  return fmt::format("{}, and may differ by more after step {}",
                     differ ? "The systems do differ a little" : "The systems need not be equal",
                     options.tree_horizon());
}

}  // namespace

std::string closeness_text(const Comparison& result, const Subjects& subjects,
                           const CompareOptions& options) {
  const char* heading = result.verdict == Verdict::kClose       ? "CLOSE"
                        : result.verdict == Verdict::kDifferent ? "DIFFERENT"
                                                                : "UNDECIDED";
  std::string text = fmt::format("{}: {}\n\n", heading, what_was_shown(result, options)) +
                     row("Divergence", proven_range(result, options)) +
                     row("", which_testers(subjects, options));
  if (result.variation_bound.value_or(1) < 1)
    text += row("TV", variation_text(result.variation_bound.value_or(1)));
  if (result.verdict == Verdict::kClose) text += row("", limits_of_closeness(result, options));
  return result.witness ? text + witness_rows(*result.witness, subjects) : text;
}

std::string closeness_html(const Comparison& result, const Subjects& subjects,
                           const CompareOptions& options) {
  std::vector<std::string> lines{
      fmt::format("The verdict means that {}.", what_was_shown(result, options)),
      fmt::format("Taken {}, it is {}.", which_testers(subjects, options),
                  proven_range(result, options))};
  if (result.variation_bound.value_or(1) < 1)
    lines.push_back(fmt::format("TV: {}.", variation_text(result.variation_bound.value_or(1))));
  if (result.verdict == Verdict::kClose)
    lines.push_back(limits_of_closeness(result, options) + ".");
  if (!result.shortfall.empty()) lines.push_back(result.shortfall);
  if (was_sampled(result)) {
    lines.push_back(fmt::format("{} at seed {}, in {:.2f} s.",
                                counted(result.episodes, "episode", "episodes"), options.seed,
                                result.seconds));
  }
  std::string html = page_header(result.verdict, subjects, lines);
  if (result.witness) html += witness_section(result.witness, subjects);
  if (result.details.curve.empty()) return html;
  return html + html_section("The bounds", "The band runs from the lower bound to the upper.",
                             curve_chart({{"Bounds", result.details.curve}}));
}

}  // namespace tracegap::report
