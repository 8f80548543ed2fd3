#include "host/belief/bounds/seeds.hpp"

#include "host/belief/search/run_ups.hpp"
#include "host/core/stopwatch.hpp"

namespace tracegap {
namespace {

/// The compass, and the traces that it draws, each get a part of the time up to a limit.
constexpr double kCompassShare = 0.05;
constexpr double kMostCompassSeconds = 1;
constexpr double kDrawingShare = 0.01;
constexpr double kMostDrawingSeconds = 0.005;
/// What a budget is taken to last.
constexpr double kSecondsPerHistory = 1e-6;
/// Below this value, run-ups are tried for a part of the allowance.
constexpr double kFaintValue = 1e-6;
constexpr double kRunUpsShare = 0.05;
constexpr std::size_t kMostRunUps = 1 << 14;

double seconds_for(const ValueQuestion& question, const Allowance& allowance) {
  if (question.is_brief) return 0;
  return allowance.histories ? static_cast<double>(*allowance.histories) * kSecondsPerHistory
                             : std::max(allowance.seconds, 0.0);
}

}  // namespace

std::vector<belief::Trace> first_seeds(const ValueQuestion& question, const Predictors& systems,
                                       const Allowance& allowance) {
  const auto nanoseconds = [&](double share, double most) {
    return static_cast<u64>(std::min(seconds_for(question, allowance) * share, most) * 1e9);
  };
  std::vector<belief::Trace> traces;
  if (auto compass = belief::Compass::between(systems, question.steps,
                                              nanoseconds(kCompassShare, kMostCompassSeconds),
                                              question.max_bytes - systems.bytes()))
    traces = compass->draw_traces(nanoseconds(kDrawingShare, kMostDrawingSeconds));
  if (!question.witness.empty() && question.witness.size() <= question.steps)
    traces.emplace(traces.begin(), question.witness.begin(), question.witness.end());
  return traces;
}

std::vector<belief::Trace> further_seeds(const ValueQuestion& question, const Predictors& systems,
                                         const Allowance& allowance, double value) {
  const std::size_t length = question.witness.size();
  if (value >= kFaintValue || length <= 1 || length >= question.steps) return {};
  const double seconds = seconds_for(question, allowance) * kRunUpsShare;
  const double most = std::min<double>(seconds / kSecondsPerHistory, kMostRunUps);
  const Stopwatch stopwatch;
  return belief::with_run_ups(
      systems, question.witness, question.steps, static_cast<std::size_t>(most), [&] {
        return allowance.keep_going(0) && (allowance.histories || stopwatch.seconds() < seconds);
      });
}

}  // namespace tracegap
