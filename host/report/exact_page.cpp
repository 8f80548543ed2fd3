#include <fmt/format.h>

#include "host/report/bounds_words.hpp"
#include "host/report/html.hpp"
#include "host/report/page_parts.hpp"
#include "host/report/words.hpp"

namespace tracegap {

std::string html_report(const Bounds& result, const Subjects& subjects,
                        const ExactOptions& options) {
  using namespace report;
  std::vector<std::string> lines{
      fmt::format("{} is {}, {}{}.",
                  options.measure == TraceMeasure::kDivergence ? "The divergence"
                                                               : measure_name(options.measure),
                  certain_value({result.divergence, result.low, result.high}, 7),
                  measure_setting(options.measure, options.horizon, options.gamma),
                  rewards_clause(result.rewards_left_out))};
  if (!result.shortfall.empty()) lines.push_back(result.shortfall);
  if (result.kl_rate) lines.push_back("KL is " + kl_rate_text(*result.kl_rate) + ".");
  return html_page(title_of(subjects), page_header(result.verdict, subjects, lines) +
                                           witness_section(result.witness, subjects) +
                                           policy_section(result.policy, {}) +
                                           html_notes(result.notes));
}

}  // namespace tracegap
