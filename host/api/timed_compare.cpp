#include "host/api/timed_compare.hpp"

#include <algorithm>

#include "host/api/live_plan.hpp"
#include "host/base/stopwatch.hpp"

namespace tracegap {
namespace {

constexpr double kFirstTimedEpisodes = 1 << 17;
/// More than any machine draws in a day, for runs that end when they have an answer.
constexpr u64 kUntilAnswered = 1'000'000'000'000;
/// A run is planned to take this part of the time left, and to be this much larger than the last.
constexpr double kPlannedShare = 0.7;
constexpr double kLeastGrowth = 2;
constexpr double kMostGrowth = 300;

}  // namespace

/// A run plans by its budget, so a short one measures the speed for the next. Only the clock
/// decides which is reported, and alpha is not split.
Comparison compare_for(const Model& first, const Model& second, CompareOptions options,
                       double seconds) {
  const Stopwatch stopwatch;
  const bool stops_itself = options.early_stop || options.within;
  const bool is_single = live::has_episodes(options) || stops_itself;
  if (!live::has_episodes(options))
    options.episodes = stops_itself ? kUntilAnswered : static_cast<u64>(kFirstTimedEpisodes);
  bool interrupted = false;
  std::optional<double> drawing_from;
  options.on_progress = [&, report = options.on_progress](Progress progress) {
    if (!drawing_from && progress.episodes > 0) drawing_from = stopwatch.seconds();
    progress.share = stopwatch.seconds() / seconds;
    interrupted = interrupted || (report && !report(progress));
    return !interrupted && progress.share < 1;
  };
  std::optional<Comparison> last;
  while (true) {
    const double began = stopwatch.seconds();
    drawing_from.reset();
    Comparison result = compare(first, second, options);
    const bool was_cut = result.interrupted;
    if (was_cut && last) result = std::move(*last);
    result.interrupted = interrupted;
    const double now = stopwatch.seconds();
    const double preparing = drawing_from.value_or(began) - began;
    const double growth = (kPlannedShare * (seconds - now) - preparing) / (now - began - preparing);
    if (is_single || was_cut || growth < kLeastGrowth || options.episodes >= kUntilAnswered)
      return result;
    options.episodes =
        static_cast<u64>(static_cast<double>(options.episodes) * std::min(growth, kMostGrowth));
    last = std::move(result);
  }
}

}  // namespace tracegap
