#include <fmt/format.h>

#include "host/report/html.hpp"
#include "host/report/page_parts.hpp"
#include "host/report/words.hpp"

namespace tracegap {

std::string html_report(const Bounds& result, const Subjects& subjects,
                        const ExactOptions& options) {
  using namespace report;
  const std::string bounds =
      fmt::format("{}The divergence is certainly from {}, at horizon {} and gamma {}.",
                  result.decided ? "" : "The run stopped before it had a verdict. ",
                  certain_interval(result.low, result.high), options.horizon, options.gamma);
  return html_page(title_of(subjects), page_header(result.verdict, subjects, {bounds}) +
                                           witness_section(result.witness, subjects) +
                                           policy_section(result.policy, {}) +
                                           html_notes(result.notes));
}

}  // namespace tracegap
