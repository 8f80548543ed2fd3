#include "host/methods/recorded/time_limits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tracegap::recorded {
namespace {

/// A limit truncates this many times the episodes that any other step does.
constexpr u64 kPeakOfALimit = 4;
/// Fewer may stop at one step by chance.
constexpr u64 kEpisodesToShowALimit = 3;
constexpr std::size_t kMostFollowed = 64;

u32 logged_steps(const EpisodeStore& store, u32 episode, const TokenEncoding& encoding) {
  const auto [part, index] = store[episode];
  const LogData& log = store.parts()[part].data();
  const u32 rows = log.starts[index + 1] - log.starts[index];
  return rows > 0 && (log.observed_at_reset || encoding.reset_step) ? rows - 1 : rows;
}

}  // namespace

Truncations::Truncations(const EpisodeStore& log, const TokenEncoding& encoding) {
  for (u32 episode = 0; episode < log.size(); ++episode) {
    const std::vector<u32>& flagged = log.parts()[log[episode].part].data().truncated_at;
    u32 steps = logged_steps(log, episode, encoding);
    if (const u32 step = flagged.empty() ? 0 : flagged[log[episode].index]; step > 0) {
      ++truncated_[step];
      steps = std::min(steps, step);
    }
    if (steps > 0) ++gone_on_[steps - 1];
  }
}

void Truncations::add(u32 step, Ending ending, const TokenEncoding& encoding) {
  if (step == 0) return;
  ++gone_on_[ending == Ending::kNone ? step : step - 1];
  if (ending == Ending::kTruncated || (encoding.merges_endings && ending != Ending::kNone))
    ++truncated_[step];
}

std::optional<u32> Truncations::limit() const {
  if (truncated_.empty()) return std::nullopt;
  const auto& last = *truncated_.rbegin();
  const bool is_peak = std::ranges::all_of(truncated_, [&](const auto& each) {
    return &each == &last || kPeakOfALimit * each.second <= last.second;
  });
  return is_peak && past(last.first) == 0 ? std::optional(last.first) : std::nullopt;
}

u64 Truncations::at(u32 step) const {
  return truncated_.contains(step) ? truncated_.at(step) : 0;
}

u64 Truncations::past(u32 step) const {
  return std::accumulate(gone_on_.lower_bound(step), gone_on_.end(), u64{0},
                         [](u64 sum, const auto& each) { return sum + each.second; });
}

TimeLimitTest::TimeLimitTest(const EpisodeStore& log, u32 log_side, const TokenEncoding& encoding,
                             const Truncations& played, std::optional<u32> horizon, double alpha)
    : log_(log),
      log_side_(log_side),
      encoding_(encoding),
      logged_(log, encoding),
      played_(played),
      horizon_(horizon.value_or(~u32{0})),
      alpha_(stats::Ledger(alpha).take(kShare)) {}

std::vector<u32> TimeLimitTest::episodes_to_follow() const {
  std::vector<u32> episodes = log_.shuffled();
  std::ranges::stable_sort(episodes, std::greater(),
                           [&](u32 episode) { return logged_steps(log_, episode, encoding_); });
  episodes.resize(std::min(episodes.size(), kMostFollowed));
  return episodes;
}

bool TimeLimitTest::add_followed(u32 step, Ending ending) {
  Truncations& followed = followed_ ? *followed_ : followed_.emplace();
  followed.add(step, ending, encoding_);
  return overrun(followed) && !alpha_.rejects(p_value(followed));
}

std::optional<u32> TimeLimitTest::overrun(const Truncations& simulator) const {
  const std::optional<u32> step = simulator.limit();
  const bool is_passed =
      step && *step <= horizon_ && logged_.past(*step) > kPeakOfALimit * logged_.at(*step);
  return is_passed ? step : std::nullopt;
}

// Restoring may lose the count of steps, so a truncation in the simulator's own episodes outweighs
// it.
std::optional<u32> TimeLimitTest::early_stop() const {
  const std::optional<u32> step = logged_.limit();
  const bool is_passed = step && *step <= horizon_ && logged_.at(*step) >= kEpisodesToShowALimit &&
                         simulator().past(*step) + played_.past(*step) > 0 &&
                         simulator().at(*step) + played_.at(*step) == 0;
  return is_passed ? step : std::nullopt;
}

// A sign test on pairs of episodes, in each of which only the simulator's is truncated.
double TimeLimitTest::p_value(const Truncations& simulator) const {
  const std::optional<u32> step = overrun(simulator);
  if (!step) return 1;
  const u64 pairs = std::min({simulator.at(*step), logged_.past(*step), u64{1000}});
  return std::ldexp(1, 1 - static_cast<int>(pairs));
}

void TimeLimitTest::add_answer(Comparison& result) const {
  const std::optional<u32> step = overrun(simulator());
  // Without a flag, the recorder may have gone on past a limit of its own.
  const bool is_stated = !log_.front().data().truncated_at.empty();
  const double p = p_value(simulator());
  if (!step || !is_stated || !alpha_.rejects(p)) return;
  result.verdict = Verdict::kDifferent;
  result.p_value = std::min(result.p_value, alpha_.adjusted(p));
  constexpr std::array kSides{"first", "second"};
  const auto limit = static_cast<double>(*step);
  result.causes.push_back(
      {.kind = "edge",
       .text = fmt::format(
           "The time limits differ: the {} is truncated at step {}, and the {} goes on.",
           kSides[1 - log_side_], *step, kSides[log_side_]),
       .names = {"truncated"},
       .explained = NAN,
       .confirmed = true,
       .p_value = alpha_.adjusted(p),
       .effect = limit,
       .interval = {limit, limit}});
}

std::string TimeLimitTest::doubt() const {
  std::optional<u32> step = overrun(simulator());
  // Only a truncation shows that following has kept the count of steps.
  const bool rests_on_replays = !followed_ || (!step && followed_->is_empty());
  if (rests_on_replays) step = overrun(played_);
  if (step && (!rests_on_replays || played_.at(*step) >= kEpisodesToShowALimit)) {
    return fmt::format(
        "The simulator is truncated at step {}, and the log goes on, so their time limits may "
        "differ. To compare the rest, lift the simulator's limit, or give `horizon={}`.",
        *step, std::max(*step, 2U) - 1);
  }
  if (step = early_stop(); !step) return "";
  return fmt::format(
      "The log is truncated at step {}, and the simulator goes on. If that is the logged system's "
      "time limit, they differ. If it is only where the recorder stopped, give "
      "{}`columns=truncated=`.",
      *step, *step > 1 ? fmt::format("`horizon={}` or ", *step - 1) : "");
}

}  // namespace tracegap::recorded
