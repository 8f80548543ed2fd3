#include "host/systems/live/observation.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <limits>
#include <tuple>

#include "host/core/text.hpp"

namespace tracegap::live {
namespace {

auto ordered_parts(const Observation& observation) {
  return std::tuple{std::tie(observation.symbol, observation.mask, observation.ending),
                    observation.reward.has_value(),
                    std::bit_cast<std::uint64_t>(observation.reward.value_or(0))};
}

}  // namespace

bool operator<(const Observation& first, const Observation& second) {
  return ordered_parts(first) < ordered_parts(second);
}

bool operator==(const Observation& first, const Observation& second) {
  return ordered_parts(first) == ordered_parts(second);
}

double rounded_reward(double reward, unsigned digits) {
  if (std::isnan(reward)) return std::numeric_limits<double>::quiet_NaN();
  return to_number(fmt::format("{:.{}g}", reward, digits)).value_or(reward) + 0.0;
}

}  // namespace tracegap::live
