#include "host/tree/evidence.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "host/base/p_value.hpp"

namespace tracegap {

Evidence::Evidence(std::vector<Share> shares)
    : shares_(std::move(shares)), strongest_(shares_.at(0).test) {
  TRACEGAP_EXPECT(std::transform_reduce(shares_.begin(), shares_.end(), 0.0, std::plus(),
                                        std::mem_fn(&Share::of_alpha)) <= 1);
}

void Evidence::update(const RoundData& round) {
  if (p_value_ == kSmallestPValue) return;
  for (const auto& [test, of_alpha] : shares_) {
    const double p_value = std::max(std::exp(-test->update(round)) / of_alpha, kSmallestPValue);
    if (p_value >= p_value_) continue;
    p_value_ = p_value;
    strongest_ = test;
  }
}

}  // namespace tracegap
