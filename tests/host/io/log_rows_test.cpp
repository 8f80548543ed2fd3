// Which column holds what, and how rows become episodes.
#include <gmock/gmock.h>

#include "host/io/logs/builder.hpp"
#include "host/io/logs/columns.hpp"
#include "tests/support/models.hpp"

namespace tracegap::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::IsEmpty;

logs::Roles roles_in(const std::vector<std::string>& header,
                     const std::vector<std::string>& given = {}) {
  return logs::ColumnNames(given).find_in(header);
}

TEST(LogColumns, UsualNamesMatchWhateverTheirCaseAndPunctuation) {
  const auto roles =
      roles_in({"state", "case:concept:name", "Concept Name", "time:timestamp", "DONE"});
  EXPECT_THAT(roles[logs::kEpisode], ElementsAre(1));
  EXPECT_THAT(roles[logs::kObservation], ElementsAre(2));
  EXPECT_THAT(roles[logs::kTime], ElementsAre(3));
  EXPECT_THAT(roles[logs::kTerminated], IsEmpty());
  EXPECT_THAT(roles_in({"Activity", "DONE"})[logs::kTerminated], ElementsAre(1));
  EXPECT_THAT(roles[logs::kAction], IsEmpty());
}

TEST(LogColumns, NumberedColumnsMakeAVectorInTheOrderOfTheirNumbers) {
  const auto roles = roles_in({"obs_10", "obs_2", "reward_1", "obs_0"});
  EXPECT_THAT(roles[logs::kObservation], ElementsAre(3, 1, 0));
  EXPECT_THAT(roles[logs::kReward], IsEmpty());
}

TEST(LogColumns, GivenNamesComeFirst) {
  const std::vector<std::string> header{"shape", "action", "colour", "time", "next_state", "a+b"};
  const auto roles =
      roles_in(header, {"observation=colour + shape", "episode=action", "time=", "reward=a+b"});
  EXPECT_THAT(roles[logs::kObservation], ElementsAre(2, 0));
  EXPECT_THAT(roles[logs::kEpisode], ElementsAre(1));
  EXPECT_THAT(roles[logs::kReward], ElementsAre(5));
  EXPECT_THAT(roles[logs::kNextObservation], ElementsAre(4));
  for (const logs::Role role : {logs::kAction, logs::kTime}) EXPECT_THAT(roles[role], IsEmpty());
  EXPECT_EQ(logs::ColumnNames({"action=colour+size"}).missing_from(header, logs::kAction),
            "colour+size");
  EXPECT_THAT(error_of([] { roles_in({}, {"colour=x"}); }), ContainsRegex("ROLE=NAME"));
}

/// Each is an episode's id and a step. Their lines count from 1.
using LoggedRows = std::vector<std::pair<std::string, logs::StepText>>;

Log built(const LoggedRows& rows, const LogOptions& options = {}) {
  logs::LogBuilder builder("log", options);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    builder.enter(rows[i].first);
    builder.add(rows[i].second, i + 1);
  }
  return std::move(builder).finish({});
}

/// As "reset action=observation ...".
std::string spelt_episode(const Log& log, std::size_t index) {
  const LoggedEpisode episode = log.episode(index);
  std::string text = episode.reset ? log.observations().name(*episode.reset) : "";
  for (const auto& [action, observation, reward] : episode.steps)
    text += " " + (log.actions().size() > 0 ? log.actions().name(action) + "=" : "") +
            log.observations().name(observation);
  return text;
}

logs::StepText seen_at(std::string_view observation, std::string_view time) {
  return {.observation = observation, .time = time};
}

TEST(LogOrdering, TimesSortAnEpisodeAndTiesKeepTheirOrder) {
  const Log log = built({{"b", seen_at("z", "10")},
                         {"a", seen_at("p", "1")},
                         {"b", seen_at("x", "9")},
                         {"b", seen_at("y", "9")}});
  EXPECT_EQ(spelt_episode(log, 0), " x y z");
  EXPECT_EQ(spelt_episode(log, 1), " p");
}

TEST(LogOrdering, UnclearDatesAreRefusedOnlyWhereTheOrderHangsOnThem) {
  LoggedRows rows{{"a", seen_at("x", "02/03/2024")}, {"a", seen_at("y", "03/02/2024")}};
  EXPECT_THAT(error_of([&] { built(rows); }), ContainsRegex("^log:1: .*day or its month"));
  rows.emplace_back("a", seen_at("w", "01/01/2024"));
  EXPECT_EQ(spelt_episode(built({rows[0], rows[2]}), 0), " w x");
  rows.emplace_back("b", seen_at("v", "01/31/2024"));
  EXPECT_EQ(spelt_episode(built(rows), 0), " w x y");
  rows.back().second.time = "31/01/2024";
  EXPECT_EQ(spelt_episode(built(rows), 0), " w y x");
}

TEST(LogOrdering, EveryLayoutOfAResetGivesOneEpisode) {
  for (const LoggedRows& rows :
       {LoggedRows{{"e", {"", "r"}}, {"e", {"a", "x"}}, {"e", {"b", "y"}}},
        LoggedRows{{"e", {"a", "r"}}, {"e", {"b", "x"}}, {"e", {"", "y"}}},
        LoggedRows{{"e", {"a", "x", "r"}}, {"e", {"b", "y", "x"}}},
        LoggedRows{{"e", {"b", "y", "x", "", "2"}}, {"e", {"a", "x", "r", "", "1"}}}})
    EXPECT_EQ(spelt_episode(built(rows), 0), "r a=x b=y");
}

TEST(LogOrdering, AFaultNamesTheLineThatItsRowCameFrom) {
  const auto fault_in = [](const LoggedRows& rows) { return error_of([&] { built(rows); }); };
  EXPECT_THAT(fault_in({{"e", seen_at("y", "2")}, {"e", {"", "x", "", "", "1", true}}}),
              ContainsRegex("^log:1: .*after it has terminated"));
  EXPECT_THAT(fault_in({{"e", {"a", "x", "r"}}, {"e", {"b", "y", "z"}}}),
              ContainsRegex("^log:2: .*does not begin with"));
  EXPECT_THAT(fault_in({{"e", seen_at("x", "1")}, {"e", seen_at("y", "")}}),
              ContainsRegex("^log:2: only some steps"));
}

TEST(LogOrdering, TooLittleMemoryKeepsWholeEpisodes) {
  LoggedRows rows;
  for (const char* time : {"2", "1"}) {
    for (int id = 0; id < 30'000; ++id) rows.emplace_back(std::to_string(id), seen_at(time, time));
  }
  LogOptions options;
  options.max_memory = 2'000'000;
  const Log log = built(rows, options);
  ASSERT_GT(log.episodes(), 1000U);
  ASSERT_LT(log.episodes(), 20'000U);
  for (std::size_t i = 0; i < log.episodes(); ++i) ASSERT_EQ(spelt_episode(log, i), " 1 2");
}

}  // namespace
}  // namespace tracegap::test
