#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/core/text.hpp"
#include "host/report/pair_rows.hpp"
#include "host/report/words.hpp"

namespace tracegap::report {
namespace {

/// Rounded down, so that the claim stays true.
std::string share_text(double share) {
  if (share >= 0.01) return fmt::format("{:.0f}%", std::floor(100 * share));
  if (share < 1e-300) return "none";
  if (share < 1e-9) return fmt::format("1 in {:.0e}", std::pow(10, std::ceil(-std::log10(share))));
  return "1 in " + grouped(static_cast<std::uint64_t>(std::ceil(1 / share)));
}

}  // namespace

std::string divergence_rows(const Comparison& result, const Subjects& subjects,
                            const CompareOptions& options) {
  if (!result.estimate)
    return row("Divergence", "not estimated: the run ended before its evaluation");
  const auto [divergence, low, high] = *result.estimate;
  if (result.paper) {
    const PaperRuns& runs = *result.paper;
    return row("Divergence", fmt::format("{:.4g}  ({:.10g}% bootstrap interval {:.4g} to {:.4g})",
                                         divergence, 100 * (1 - options.alpha), low, high)) +
           row("", fmt::format("by the paper's method, which is biased: the mean of {} runs",
                               runs.values.size())) +
           row("Itself",
               fmt::format("{:.4g}, for {} against itself", runs.self_divergence, subjects.first)) +
           row("Ratio", runs.ratio
                            ? fmt::format("{:.4g}", *runs.ratio)
                            : "there is no ratio, since the self-divergence is not positive");
  }
  // The upper end is that of one policy, which found nothing. It would pass for a bound on all.
  if (result.verdict == Verdict::kUndetected && subjects.policy.empty()) {
    return row("Divergence", fmt::format("none was found, at horizon {} and gamma {}",
                                         options.tree_horizon(), options.gamma));
  }
  return row("Divergence", fmt::format("{:.4g}  ({:.10g}% interval {:.4g} to {:.4g})", divergence,
                                       100 * (1 - options.alpha), low, high)) +
         row("", !subjects.policy.empty()
                     ? under_which_policy(subjects, options.tree_horizon(), options.gamma)
                     : fmt::format(
                           "by the best policy {}, at horizon {} and gamma {}; a better one may "
                           "score more",
                           result.logs ? "within the log" : "found", options.tree_horizon(),
                           options.gamma));
}

std::string tests_covered(const Search& search, std::uint32_t horizon) {
  std::string nearly_all =
      "99% or more of the tests of up to " + counted(search.covered_depth, "step", "steps");
  if (search.covered_depth >= horizon) return nearly_all;
  if (search.covered_depth > 0)
    return fmt::format("{}, and {} of those of {}", nearly_all, share_text(search.covered),
                       horizon);
  return share_text(search.covered) + " of the tests of " + counted(horizon, "step", "steps");
}

std::string search_rows(const Comparison& result, const CompareOptions& options) {
  const Search& search = result.search;
  // Rounded up, so that the claim stays true.
  const double unit = std::pow(10, std::floor(std::log10(search.first_step_bound)) - 1);
  const double bound = std::min(std::ceil(search.first_step_bound / unit) * unit, 1.0);
  return row("Looked at",
             fmt::format("{}, with tests of up to {} (horizon {})",
                         counted(search.histories, "history", "histories"),
                         counted(search.depth, "step", "steps"), options.tree_horizon())) +
         row("", "That covers " + tests_covered(search, options.tree_horizon())) +
         row("Could miss", fmt::format("a difference of up to {:.2g} in a first observation's "
                                       "probability ({:.10g}% bound),",
                                       bound, 100 * (1 - options.alpha))) +
         row("", fmt::format("and larger ones at later steps; more `{}` look closer",
                             options.steps ? "steps" : "episodes"));
}

}  // namespace tracegap::report
