// `on_progress` is how Ctrl-C reaches the commands that work from models.
#include <gtest/gtest.h>

#include <functional>
#include <map>

#include "tests/support/models.hpp"

namespace tracegap {
namespace {

TEST(Interruption, EveryCommandCanBeEndedPartWay) {
  // Large enough that each of these is asked several times.
  const test::DenseModel dense = test::random_model(200, 4, 4, 1);
  const Model model = dense.parsed();
  const Model split = test::with_split_state(dense).parsed();
  int calls = 0;
  const auto stop = [&] {
    if (++calls == 2) throw Error("stopped");
  };
  const DualityOptions options{.on_progress = stop};
  const std::map<std::string, std::function<void()>> commands{
      {"equiv", [&] { equiv(model, split, {.on_progress = stop}); }},
      {"psr", [&] { psr(model, {.on_progress = stop}); }},
      {"experiments", [&] { predictions(model, {}, options); }},
      {"separate", [&] { separate(model, "0", "1", options); }},
      {"dual", [&] { dual(model, options); }},
      {"double-dual", [&] { double_dual(model, options); }},
      {"minimize", [&] { minimize(model, options); }},
      {"homing", [&] { homing(model, options); }}};
  for (const auto& [name, command] : commands) {
    calls = 0;
    EXPECT_EQ(test::error_of(command), "stopped") << name;
  }

  calls = 0;
  const Bounds bounds =
      exact(model, split, {.on_progress = [&](const ExactProgress&) { return ++calls < 2; }});
  EXPECT_EQ(bounds.stopped, Bounds::Stop::kInterrupted);
  EXPECT_FALSE(bounds.decided);
}

}  // namespace
}  // namespace tracegap
