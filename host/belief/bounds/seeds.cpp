#include "host/belief/bounds/seeds.hpp"

namespace tracegap {
namespace {

/// Preparing the directed traces, and drawing them, each get a part of the time up to a limit.
constexpr double kPreparingShare = 0.05;
constexpr double kMostPreparingSeconds = 1;
constexpr double kDrawingShare = 0.01;
constexpr double kMostDrawingSeconds = 0.005;
/// What a budget is taken to last.
constexpr double kSecondsPerHistory = 1e-6;

}  // namespace

std::vector<belief::Trace> first_seeds(const ValueQuestion& question, const Predictors& systems,
                                       const NarrowingLimits& allowance) {
  const double seconds = allowance.histories
                             ? static_cast<double>(*allowance.histories) * kSecondsPerHistory
                             : std::max(allowance.seconds, 0.0);
  const auto nanoseconds = [&](double share, double most) {
    return static_cast<u64>(std::min(question.is_brief ? 0 : seconds * share, most) * 1e9);
  };
  std::vector<belief::Trace> traces;
  if (auto directed = belief::DirectedTraces::between(
          systems, question.steps, nanoseconds(kPreparingShare, kMostPreparingSeconds),
          question.max_bytes - systems.bytes()))
    traces = directed->draw_traces(nanoseconds(kDrawingShare, kMostDrawingSeconds));
  if (!question.witness.empty() && question.witness.size() <= question.steps)
    traces.emplace(traces.begin(), question.witness.begin(), question.witness.end());
  return traces;
}

}  // namespace tracegap
