#include "host/core/run_context.hpp"

#include <algorithm>
#include <utility>

namespace tracegap {
namespace {

/// Soon enough that Ctrl-C seems immediate, and seldom enough that reporting costs nothing.
constexpr double kSecondsBetweenReports = 0.02;

}  // namespace

RunContext::RunContext(std::optional<double> time_limit, std::optional<u64> step_limit,
                       std::function<bool()> report)
    : most_steps(step_limit.value_or(kUnlimited)),
      most_seconds_(time_limit.value_or(std::numeric_limits<double>::infinity())),
      report_(std::move(report)),
      next_report_(kSecondsBetweenReports) {}

RunContext::~RunContext() {
  for (const Attended& each : attended_) each.simulator->wait_while({});
}

void RunContext::attend(const std::shared_ptr<Simulator>& simulator) {
  simulator->wait_while([this] { return goes_on(); });
  if (std::ranges::count(attended_, simulator, &Attended::simulator) == 0)
    attended_.push_back({simulator, simulator->compile_seconds()});
}

bool RunContext::report() {
  next_report_ = elapsed() + kSecondsBetweenReports;
  if (report_ && !interrupted_) interrupted_ = !report_();
  return !interrupted_;
}

bool RunContext::goes_on(double share_of_time) {
  if (has_stopped()) return false;
  double now = elapsed();
  if (now > next_report_ && !report()) return false;
  if (now < share_of_time * most_seconds_) return true;
  now -= compile_seconds();
  out_of_time_ = now >= most_seconds_;
  return now < share_of_time * most_seconds_;
}

Stop RunContext::why_stopped(Stop otherwise) const {
  if (interrupted_) return Stop::kInterrupted;
  return out_of_time_ ? Stop::kTimeLimit : otherwise;
}

Stop RunContext::nearest_limit(double share_of_episodes) const {
  if (share_of_episodes >= spent_share()) return why_stopped(Stop::kEpisodes);
  return why_stopped(seconds() / most_seconds_ < spent_share() ? Stop::kSteps : Stop::kTimeLimit);
}

double RunContext::compile_seconds() const {
  double total = 0;
  for (const auto& [simulator, before] : attended_) total += simulator->compile_seconds() - before;
  return total;
}

double RunContext::spent_share() const {
  const double of_steps =
      most_steps == kUnlimited ? 0 : static_cast<double>(steps) / static_cast<double>(most_steps);
  return std::min(std::max(of_steps, seconds() / most_seconds_), 1.0);
}

}  // namespace tracegap
