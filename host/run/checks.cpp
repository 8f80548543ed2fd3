#include "host/run/checks.hpp"

#include <fmt/format.h>

#include "host/model/limits.hpp"
#include "tracegap/error.hpp"

namespace tracegap {

void require(bool holds, const std::string& message) {
  if (!holds) throw Error(message);
}

void check_horizon(std::uint32_t horizon, double gamma) {
  require(horizon >= 1 && horizon <= limits::kHorizon,
          fmt::format("--horizon must be from 1 to {}, not {}.", limits::kHorizon, horizon));
  require(gamma > 0 && gamma <= 1,
          fmt::format("--gamma must be above 0 and at most 1, not {}.", gamma));
}

void check_tolerance(double tolerance) {
  require(tolerance >= 1e-13 && tolerance < 0.5,
          fmt::format("--tolerance must be at least 1e-13 and below 0.5, not {}.", tolerance));
}

void check_memory(std::uint64_t bytes) {
  require(
      bytes >= 1 << 20,
      fmt::format("--max-memory must be at least 1M, not {} bytes. Add a unit, as in 512M or 2G.",
                  bytes));
}

void check_options(const CompareOptions& options) {
  // Far past any real run, and low enough that sums of counts stay exact in a double.
  constexpr std::uint64_t kMostEpisodes = 1'000'000'000'000'000;
  check_horizon(options.horizon, options.gamma);
  require(options.alpha >= 1e-300 && options.alpha < 1,
          fmt::format("--alpha must be between 0 and 1, such as 0.01, not {}.", options.alpha));
  require(options.episodes >= 1 && options.episodes <= kMostEpisodes,
          fmt::format("--episodes must be from 1 to 1e15, not {}.", options.episodes));
  check_memory(options.max_memory);
  require(
      options.matching.reward_digits >= 1 && options.matching.reward_digits <= 15,
      fmt::format("--reward-digits must be from 1 to 15, not {}.", options.matching.reward_digits));
  if (options.method != Method::kPaper) return;
  require(!options.early_stop,
          "--early-stop needs the default method. The paper's test holds only at the end.");
  require(options.runs >= 5 && options.runs <= 1000,
          fmt::format("--runs must be from 5 to 1000 for the bootstrap, not {}.", options.runs));
  require(options.episodes >= std::uint64_t{2} * options.runs,
          fmt::format("--episodes must be at least {}, since it is shared among twice --runs.",
                      2 * options.runs));
}

}  // namespace tracegap
