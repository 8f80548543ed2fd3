// Pairs of equal systems of every kind, on which no test may raise more false alarms than alpha.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "host/stats/portfolio.hpp"
#include "tracegap/tracegap.hpp"

namespace tracegap::test {

/// How a run differs from the plain one of its seed.
struct Variant {
  bool is_swapped = false;
  bool is_renamed = false;
};

struct EqualSystems {
  std::string name;
  /// A test that is no part of the verdict, such as that of a log's policy, is listed among the
  /// bets.
  std::function<Comparison(std::uint64_t seed, Variant variant)> run;
  /// Those that it is sure to place within its quick runs.
  std::vector<stats::Bet> places;
  int quick_runs;
  /// Those that leave the bets on histories exactly as they are.
  std::vector<Variant> symmetries{};
};

const std::vector<EqualSystems>& equal_systems();

}  // namespace tracegap::test
