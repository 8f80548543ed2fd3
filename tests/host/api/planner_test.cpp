#include "host/api/planner.hpp"

#include <gmock/gmock.h>

#include "host/api/runs.hpp"

namespace tracegap::test {
namespace {

Plan::Side a_model() {
  return {"a.pomdp", kModelAbilities};
}
Plan::Side a_simulator() {
  return {"exec:b", kSimulatorAbilities};
}
Plan::Side a_log() {
  return {"c.csv", kLogAbilities};
}

Plan planned(const Plan::Side& first, const Plan::Side& second,
             const CompareOptions& options = {}) {
  return {{options}, {first, second}};
}

template <class Call>
std::string refusal_of(Call call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return "no refusal";
}

TEST(Planner, AsksOfBothSystemsWhatTheLesserCanDo) {
  EXPECT_EQ(planned(a_model(), a_model()).first().run, &run_on_models);
  EXPECT_EQ(planned(a_model(), a_simulator()).first().run, &run_live);
  EXPECT_EQ(planned(a_log(), a_simulator()).first().run, &run_recorded);
  EXPECT_EQ(planned(a_model(), a_log()).first().run, &run_recorded);
  EXPECT_EQ(planned(a_model(), a_model(), {.method = Method::kTransitions}).first().run, &run_live);
  EXPECT_EQ(planned(a_model(), a_simulator(), {.within = 0.1}).first().run, &run_within);
}

TEST(Planner, SearchesTablesOnlyForADiffOfModelsThatMayReadThem) {
  const Narrowing narrowing;
  const auto searches = [&](const Plan::Side& second, const CompareOptions& options) {
    return Plan({.options = options, .narrowing = &narrowing}, {a_model(), second}).first().run ==
           nullptr;
  };
  EXPECT_TRUE(searches(a_model(), {}));
  EXPECT_FALSE(searches(a_model(), {.black_box = true}));
  EXPECT_FALSE(searches(a_model(), {.method = Method::kConditioned}));
  EXPECT_FALSE(searches(a_simulator(), {}));
}

TEST(Planner, SharesAlphaAmongTheMethodsThatAreLeft) {
  for (const Plan::Side& side : {a_simulator(), a_log()}) {
    Plan both = planned(side, side, {.alpha = 0.05});
    const double tree = both.alpha_for(Method::kConditioned).level();
    const double critic = both.alpha_for(Method::kTransitions).level();
    EXPECT_DOUBLE_EQ(tree + critic, 0.05);
    EXPECT_GT(std::min(tree, critic), 0);

    Plan one = planned(side, side, {.alpha = 0.05});
    one.rule_out(Method::kConditioned, "Real numbers.");
    EXPECT_DOUBLE_EQ(one.alpha_for(Method::kTransitions).level(), 0.05);
  }
}

TEST(Planner, AMethodThatIsRuledOutLateLeavesItsAlphaSpent) {
  Plan plan = planned(a_log(), a_log(), {.alpha = 0.05});
  const double tree = plan.alpha_for(Method::kConditioned).level();
  plan.rule_out(Method::kConditioned, "Real numbers.");
  EXPECT_DOUBLE_EQ(tree + plan.alpha_for(Method::kTransitions).level(), 0.05);
}

TEST(Planner, LeavesOutAMethodThatCannotHonourWhatBindsThemAll) {
  const Plan plan = planned(a_simulator(), a_simulator(), {.matching = {.moments = 2}});
  EXPECT_TRUE(plan.has(Method::kConditioned));
  EXPECT_FALSE(plan.has(Method::kTransitions));
}

TEST(Planner, ARefusalNamesWhatStandsInTheWay) {
  using testing::HasSubstr;
  const auto refusal = [](const Plan::Side& second, const CompareOptions& options) {
    return refusal_of([&] { planned(a_model(), second, options); });
  };
  EXPECT_THAT(refusal(a_log(), {.within = 0.1}), HasSubstr("c.csv is a log, and `within` needs"));
  EXPECT_THAT(refusal(a_simulator(), {.device = Device::kCuda}),
              HasSubstr("exec:b is a simulator, and `device=cuda` needs a model"));
  EXPECT_THAT(refusal(a_simulator(), {.method = Method::kPaper}),
              HasSubstr("`method=paper` needs a model"));
  EXPECT_THAT(refusal(a_model(), {.early_stop = true, .method = Method::kPaper}),
              HasSubstr("which `method=paper` leaves out"));
  EXPECT_THAT(refusal(a_model(), {.steps = 100}), HasSubstr("only with `method=transitions`"));

  Plan plan = planned(a_log(), a_log());
  plan.rule_out(Method::kConditioned, "One reason.");
  EXPECT_EQ(refusal_of([&] { plan.rule_out(Method::kTransitions, "Another."); }),
            "One reason. Another.");
}

}  // namespace
}  // namespace tracegap::test
