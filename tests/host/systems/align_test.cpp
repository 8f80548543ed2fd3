#include "host/systems/model/align.hpp"

#include <gmock/gmock.h>

#include "host/systems/model/predictor.hpp"
#include "tests/support/models.hpp"

namespace tracegap::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// One state. Action 0 shows observation 0 with probability 0.75, else 1; any other shows 1.
Model coin(const std::string& actions, const std::string& observations,
           const std::string& more = "") {
  return parse_model("states: 1\nactions: " + actions + "\nobservations: " + observations +
                         "\nT: * identity\nO: * : * : 1 1\nO: 0 : * : 0 0.75\nO: 0 : * : 1 0.25\n" +
                         more,
                     actions);
}

double chance(const AlignedPair& pair, int system, u32 action, u32 observation) {
  return weight_of(make_predictor(pair.systems[system])->chances_after({}, action), observation);
}

TEST(Align, MatchesByNameInAnyOrder) {
  const AlignedPair pair = align(coin("a b", "x y"), coin("b a", "y x"), {});
  EXPECT_EQ(chance(pair, 0, 0, 0), 0.75);
  EXPECT_EQ(chance(pair, 1, 1, 1), 0.75);
  EXPECT_EQ(chance(pair, 1, 0, 0), 1);
  EXPECT_THAT(pair.notes, IsEmpty());
}

TEST(Align, MatchesByIndexWhenAsked) {
  const AlignedPair pair =
      align(coin("a b", "x y"), coin("b a", "p q x"), {.match = Match::kIndex});
  EXPECT_EQ(chance(pair, 1, 0, 0), 0.75);
  EXPECT_THAT(pair.observations, ElementsAre("x", "y", "x'"));
}

TEST(Align, NumberedSymbolsTakeTheOtherModelsNames) {
  const AlignedPair pair = align(coin("2", "x y"), coin("a b", "2"), {});
  EXPECT_THAT(pair.actions, ElementsAre("a", "b"));
  EXPECT_THAT(pair.observations, ElementsAre("x", "y"));
  EXPECT_THAT(pair.notes,
              ElementsAre(HasSubstr("actions, so they match by index"), HasSubstr("by index")));
}

TEST(Align, ObservationsTakeTheUnion) {
  const AlignedPair pair = align(coin("a", "x y"), coin("a", "z x"), {});
  EXPECT_THAT(pair.observations, ElementsAre("x", "y", "z"));
  EXPECT_EQ(chance(pair, 1, 0, 2), 0.75);
  EXPECT_EQ(chance(pair, 0, 0, 2), 0);
}

TEST(Align, LetterCaseMattersOnlyWhereItTellsNamesApart) {
  const AlignedPair pair = align(coin("go", "x Y"), coin("GO", "x y"), {});
  EXPECT_THAT(pair.observations, ElementsAre("x", "Y"));
  EXPECT_THAT(pair.notes, Contains(HasSubstr("letter case")));
  EXPECT_THAT(align(coin("go", "x y"), coin("go", "X x"), {}).observations,
              ElementsAre("x", "y", "X"));
}

TEST(Align, RefusesWhatDoesNotMatchAndNamesTheRemedy) {
  EXPECT_THAT(error_of([] { align(coin("a b", "2"), coin("a c", "2"), {}); }),
              AllOf(HasSubstr("has: b."), HasSubstr("has: c."), HasSubstr("`common_actions`")));
  EXPECT_THAT(error_of([] { align(coin("2", "2"), coin("3", "2"), {}); }), HasSubstr("has: 2."));
  EXPECT_THAT(error_of([] { align(coin("a", "2"), coin("b", "2"), {.common_actions = true}); }),
              HasSubstr("`match=index`"));
  EXPECT_THAT(error_of([] { align(coin("a", "x y"), coin("a", "p q"), {}); }),
              AllOf(HasSubstr("x, y"), HasSubstr("p, q"), HasSubstr("`match=index`")));
  EXPECT_THAT(error_of([] { align(coin("a", "x y"), coin("a", "x y"), {.observations = {"w"}}); }),
              AllOf(HasSubstr("'w'"), HasSubstr("x, y")));
}

TEST(Align, CommonActions) {
  const AlignedPair pair = align(coin("a b", "2"), coin("b c", "2"), {.common_actions = true});
  EXPECT_THAT(pair.actions, ElementsAre("b"));
  EXPECT_EQ(chance(pair, 0, 0, 0), 0);
  EXPECT_EQ(chance(pair, 1, 0, 0), 0.75);
}

TEST(Align, PoolsTheObservationsThatAreNotListed) {
  const AlignedPair pair = align(coin("a", "x y z"), coin("a", "z x y"), {.observations = {"z"}});
  EXPECT_THAT(pair.observations, ElementsAre("z", "(any other)"));
  EXPECT_EQ(chance(pair, 0, 0, 1), 1);
  EXPECT_EQ(chance(pair, 1, 0, 1), 0.25);
}

TEST(Align, EitherModelsNameKeepsAnObservation) {
  const Model numbered = coin("a", "3");
  const Model named = coin("a", "x y z");
  EXPECT_THAT(align(numbered, named, {.observations = {"1"}}).observations,
              ElementsAre("y", "(any other)"));
  EXPECT_THAT(align(named, numbered, {.observations = {"1"}}).observations,
              ElementsAre("y", "(any other)"));
}

TEST(Align, Rewards) {
  const Model pays = coin("a", "x y", "R: a : * : * : x 0.3");
  const Model pays_more = coin("a", "x y", "R: a : * : * : x 2");
  EXPECT_THAT(align(pays, pays_more, {}).observations, ElementsAre("x", "y"));
  EXPECT_THAT(align(pays, coin("a", "x y", "values: cost R: a : * : * : x -0.30000000000000004"),
                    {.observe_rewards = true})
                  .observations,
              ElementsAre("x (reward 0.3)", "y (reward 0)"));

  const AlignedPair pair = align(pays, pays_more, {.observe_rewards = true});
  EXPECT_THAT(pair.observations, ElementsAre("x (reward 0.3)", "y (reward 0)", "x (reward 2)"));
  EXPECT_EQ(chance(pair, 1, 0, 2), 0.75);
  EXPECT_THAT(pair.notes, IsEmpty());
}

}  // namespace
}  // namespace tracegap::test
