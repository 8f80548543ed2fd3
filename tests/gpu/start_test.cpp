#include "tests/gpu/fixture.hpp"

namespace tracegap::test {
namespace {

using EarlyStart = OnStandIn;

TEST_F(EarlyStart, HasEndedWhenItsFutureIsGone) {
  static_cast<void>(start_gpu());
  EXPECT_NE(SharedGpu::at(0).started(), nullptr);
}

TEST_F(EarlyStart, LeavesAFaultForTheComparisonToReport) {
  machine.failing_call = 3;
  start_gpu().get();
  EXPECT_EQ(SharedGpu::at(0).started(), nullptr);
  const Model model = read_model("examples/tiger-85.pomdp");
  EXPECT_THAT([&] { compare(model, model, {.device = Device::kCuda}); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("`device=cuda` cannot be used")));
}

}  // namespace
}  // namespace tracegap::test
