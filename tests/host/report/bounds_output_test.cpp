// How a certain value is worded.
#include <gmock/gmock.h>

#include <limits>

#include "tracegap/output.hpp"

namespace tracegap {
namespace {

using testing::HasSubstr;

TEST(BoundsOutput, AWideIntervalIsAFloorAndACeiling) {
  const std::vector<std::pair<Estimate, std::string>> cases{
      {{0.1234567, 0.1234567, 0.7654321}, "at least 0.12345, and certainly no more than 0.76544"},
      {{0.1234567, 0.1234567, std::numeric_limits<double>::infinity()},
       "at least 0.12345, with no ceiling found"},
      {{0, 0, 0.7654321}, "certainly no more than 0.76544"},
      {{0.125, 0.1249891, 0.1250109}, "0.125  (certainly 0.124989 to 0.125011)"}};
  for (const auto& [estimate, words] : cases) {
    Diff diff;
    diff.certain = true;
    diff.estimate = estimate;
    Bounds bounds;
    bounds.divergence = estimate.divergence;
    bounds.low = estimate.low;
    bounds.high = estimate.high;
    bounds.policy.nodes.push_back({0, {}});
    bounds.policy.actions = {"wait"};
    EXPECT_THAT(report::as_text(diff, {}, {}), HasSubstr(words));
    EXPECT_THAT(html_report(diff, {}, {}), HasSubstr(words));
    EXPECT_THAT(report::as_text(bounds, {}, {}), HasSubstr(words));
    EXPECT_THAT(html_report(bounds, {}, {}), HasSubstr(words));
  }
}

TEST(BoundsOutput, DiffSaysWhereItSearchedOnlyIfItDid) {
  Diff diff;
  diff.device = Device::kCuda;
  diff.device_detail = "a card";
  EXPECT_THAT(report::as_text(diff, {}, {}), testing::Not(HasSubstr("Device")));
  diff.histories = 12345;
  EXPECT_THAT(report::as_text(diff, {}, {}),
              testing::ContainsRegex("Ran +12,345 histories\n +Device +cuda \\(a card\\)"));
}

}  // namespace
}  // namespace tracegap
