#include "host/base/checks.hpp"

#include <fmt/format.h>

#include "host/base/options.hpp"
#include "tracegap/error.hpp"

namespace tracegap {

void require(bool holds, const std::string& message) {
  if (!holds) throw Error(message);
}

void check_reward_options(bool observe_rewards, bool ignore_rewards) {
  require(!observe_rewards || !ignore_rewards,
          "`observe_rewards` and `ignore_rewards` contradict each other. Leave one of them out.");
}

void check_options(const CompareOptions& options) {
  check_ranges(options);
  check_reward_options(options.matching.observe_rewards, options.matching.ignore_rewards);
  if (options.method != Method::kPaper) return;
  require(!options.within, "`within` needs the default method. The paper's is biased.");
  require(!options.early_stop,
          "`early_stop` needs the default method. The paper's test holds only at the end.");
  require(options.runs >= 5 && options.runs <= 1000,
          fmt::format("`runs` must be from 5 to 1000 for the bootstrap, not {}.", options.runs));
  require(options.episodes >= std::uint64_t{2} * options.runs,
          fmt::format("`episodes` must be at least {}, since it is shared among twice `runs`.",
                      2 * options.runs));
}

}  // namespace tracegap
