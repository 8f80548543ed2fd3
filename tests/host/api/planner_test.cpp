#include "host/api/planner.hpp"

#include <gmock/gmock.h>

#include "host/api/runs.hpp"

namespace tracegap::test {
namespace {

const Plan::Side kAModel{"a.pomdp", kModelAbilities};
const Plan::Side kASimulator{"exec:b", kSimulatorAbilities};
const Plan::Side kALog{"c.csv", kLogAbilities};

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
  EXPECT_EQ(planned(kAModel, kAModel).first().run, &run_on_models);
  EXPECT_EQ(planned(kAModel, kASimulator).first().run, &run_live);
  EXPECT_EQ(planned(kALog, kASimulator).first().run, &run_recorded);
  EXPECT_EQ(planned(kAModel, kALog).first().run, &run_recorded);
  EXPECT_EQ(planned(kAModel, kAModel, {.method = Method::kTransitions}).first().run, &run_live);
  EXPECT_EQ(planned(kAModel, kASimulator, {.within = 0.1}).first().run, &run_within);
}

TEST(Planner, SearchesTablesOnlyForADiffOfModelsThatMayReadThem) {
  const Narrowing narrowing;
  const auto searches = [&](const Plan::Side& second, const CompareOptions& options) {
    return Plan({.options = options, .narrowing = &narrowing}, {kAModel, second}).first().run ==
           nullptr;
  };
  EXPECT_TRUE(searches(kAModel, {}));
  EXPECT_FALSE(searches(kAModel, {.black_box = true}));
  EXPECT_FALSE(searches(kAModel, {.method = Method::kConditioned}));
  EXPECT_FALSE(searches(kASimulator, {}));
}

TEST(Planner, SharesAlphaAmongTheMethodsThatAreLeft) {
  for (const Plan::Side& side : {kASimulator, kALog}) {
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
  Plan plan = planned(kALog, kALog, {.alpha = 0.05});
  const double tree = plan.alpha_for(Method::kConditioned).level();
  plan.rule_out(Method::kConditioned, "Real numbers.");
  EXPECT_DOUBLE_EQ(tree + plan.alpha_for(Method::kTransitions).level(), 0.05);
}

TEST(Planner, LeavesOutAMethodThatCannotHonourWhatBindsThemAll) {
  const Plan plan = planned(kASimulator, kASimulator, {.matching = {.moments = 2}});
  EXPECT_TRUE(plan.has(Method::kConditioned));
  EXPECT_FALSE(plan.has(Method::kTransitions));
}

TEST(Planner, ARefusalNamesWhatStandsInTheWay) {
  using testing::HasSubstr;
  const auto refusal = [](const Plan::Side& second, const CompareOptions& options) {
    return refusal_of([&] { planned(kAModel, second, options); });
  };
  EXPECT_THAT(refusal(kALog, {.within = 0.1}), HasSubstr("c.csv is a log, and `within` needs"));
  EXPECT_THAT(refusal(kASimulator, {.device = Device::kCuda}),
              HasSubstr("exec:b is a simulator, and `device=cuda` needs a model"));
  EXPECT_THAT(refusal(kASimulator, {.method = Method::kPaper}),
              HasSubstr("`method=paper` needs a model"));
  EXPECT_THAT(refusal(kAModel, {.early_stop = true, .method = Method::kPaper}),
              HasSubstr("which `method=paper` leaves out"));
  EXPECT_THAT(refusal(kAModel, {.steps = 100}), HasSubstr("only with `method=transitions`"));

  Plan plan = planned(kALog, kALog);
  plan.rule_out(Method::kConditioned, "One reason.");
  EXPECT_EQ(refusal_of([&] { plan.rule_out(Method::kTransitions, "Another."); }),
            "One reason. Another.");
}

}  // namespace
}  // namespace tracegap::test
