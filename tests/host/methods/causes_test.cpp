#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bit>
#include <functional>
#include <random>

#include "host/stats/fisher.hpp"
#include "tests/support/models.hpp"
#include "tracegap/log.hpp"

namespace tracegap::test {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

/// A letter for each activity.
using Words = std::vector<std::string>;
using Dice = std::mt19937_64;
using Edit = std::function<void(std::string&, Dice&)>;

Log log_of_words(const Words& words, bool complete) {
  std::string text = "case,activity\n";
  for (std::size_t i = 0; i < words.size(); ++i) {
    for (const char letter : words[i]) text += fmt::format("{},{}\n", i, letter);
  }
  return parse_log(text, "cases.csv", {.complete = complete});
}

Comparison compare_words(const Words& first, const Words& second, bool complete,
                         const CompareOptions& options = {}) {
  return compare(AnySystem(log_of_words(first, complete)), log_of_words(second, complete), options);
}

/// After a and b come c, d and e in any order; then f, or g and h; then i and j, and k.
Words claims(std::uint64_t seed, const std::vector<Edit>& edits = {}, unsigned percent_of_f = 60) {
  Dice dice(seed);
  Words words(1000);
  for (std::string& word : words) {
    std::string tasks = "cde";
    for (std::size_t i = 2; i > 0; --i) std::swap(tasks[i], tasks[dice() % (i + 1)]);
    word = "ab" + tasks + "x" + (dice() % 100 < percent_of_f ? "f" : "gh") + "ijk";
    for (const Edit& edit : edits) {
      if (dice() % 100 < 15) edit(word, dice);
    }
  }
  return words;
}

Edit replacing(const std::string& old, const std::string& anew) {
  return [=](std::string& word, Dice&) {
    if (const auto at = word.find(old); at != std::string::npos) word.replace(at, old.size(), anew);
  };
}

void add_z(std::string& word, Dice& dice) {
  word.insert(1 + dice() % (word.size() - 1), "z");
}

/// Such as "swapped ij". An unconfirmed one ends with "?".
Words causes_of(const Comparison& result) {
  Words told;
  for (const Cause& cause : result.causes) {
    told.push_back(cause.kind + " ");
    for (const std::string& name : cause.names) told.back() += name;
    if (!cause.confirmed) told.back() += "?";
  }
  return told;
}

class LogCauses : public testing::TestWithParam<bool> {
 protected:
  static Words causes_between(const Words& first, const Words& second) {
    return causes_of(compare_words(first, second, GetParam()));
  }
  const Words plain_ = claims(1);
};

TEST_P(LogCauses, OneChangeIsOneCauseInEitherOrder) {
  const Words skipping = claims(2, {replacing("d", "")});
  EXPECT_THAT(causes_between(plain_, skipping), ElementsAre("skipped d"));
  EXPECT_THAT(causes_between(skipping, plain_), ElementsAre("added d"));
  EXPECT_THAT(causes_between(plain_, claims(3, {add_z})), ElementsAre("added z"));
  EXPECT_THAT(causes_between(claims(3, {add_z}), plain_), ElementsAre("skipped z"));
  EXPECT_THAT(causes_between(plain_, claims(4, {replacing("i", "ii")})), ElementsAre("repeated i"));
  const Words swapping = claims(5, {replacing("ij", "ji")});
  EXPECT_THAT(causes_between(plain_, swapping), ElementsAre("swapped ij"));
  EXPECT_THAT(causes_between(swapping, plain_), ElementsAre("swapped ij"));
  EXPECT_THAT(causes_between(plain_, claims(6, {}, 35)),
              ElementsAre(testing::AnyOf("branch xf", "branch xg")));
}

TEST_P(LogCauses, IndependentChangesAreACauseEach) {
  const Comparison result = compare_words(
      plain_, claims(2, {replacing("b", ""), replacing("ij", "ji"), add_z}), GetParam());
  EXPECT_THAT(causes_of(result), UnorderedElementsAre("skipped b", "swapped ij", "added z"));
  double explained = 0;
  for (const Cause& cause : result.causes) explained += cause.explained;
  EXPECT_GT(explained, 0.9);
  EXPECT_LE(explained, 1 + 1e-9);
}

TEST_P(LogCauses, EqualLogsHaveNone) {
  EXPECT_THAT(causes_between(plain_, claims(2)), ElementsAre());
}

INSTANTIATE_TEST_SUITE_P(WhetherComplete, LogCauses, testing::Bool());

TEST(LogCause, CountsItsCasesAndMeasuresItsEffect) {
  constexpr int kRuns = 60;
  constexpr double kAlpha = 0.1;
  int misses = 0;
  for (std::uint64_t seed = 0; seed < kRuns; ++seed) {
    const Words second = claims(2 * seed + 1, {replacing("b", "")});
    const Cause cause =
        compare_words(claims(2 * seed), second, true, {.alpha = kAlpha}).causes.at(0);
    Words ids;
    for (std::size_t i = 0; i < second.size(); ++i) {
      if (second[i][1] != 'b') ids.push_back(std::to_string(i));
    }
    const Backing backing = cause.backing.value_or(Backing());
    EXPECT_EQ(backing.episodes[1], ids);
    EXPECT_THAT(backing.matched, ElementsAre(0, ids.size()));
    EXPECT_THAT(backing.reached, ElementsAre(1000, 1000));
    misses += cause.interval[0] <= 0.15 && 0.15 <= cause.interval[1] ? 0 : 1;
  }
  EXPECT_LE(misses, binomial_ceiling(kRuns, kAlpha));
}

TEST(LogCause, RecordsThatStopEarlyAddNone) {
  const std::vector<Edit> stops{
      [](std::string& word, Dice& dice) { word.resize(1 + dice() % word.size()); },
      [](std::string& word, Dice&) { word.resize(std::min<std::size_t>(word.size(), 4)); },
      [](std::string& word, Dice&) { word = word.substr(0, word.find('d')) + 'd'; },
      replacing("k", "")};
  for (const Edit& stop : stops) {
    EXPECT_THAT(
        causes_of(compare_words(claims(1), claims(2, {replacing("b", ""), stop, stop}), false)),
        ElementsAre("skipped b"));
  }
}

TEST(ExactTests, FindAGrossDifferenceInFiveCasesASide) {
  for (const bool complete : {false, true}) {
    const Comparison result = compare_words(Words(5, "abcd"), Words(5, "abd"), complete,
                                            {.method = Method::kConditioned});
    EXPECT_EQ(result.verdict, Verdict::kDifferent);
    // Two of the 252 ways to deal ten cases part them so.
    EXPECT_NEAR(result.p_value, 2.0 / 252, 1e-12);
    EXPECT_THAT(causes_of(result), ElementsAre("skipped c?"));
  }
}

TEST(ExactTests, FindASkipInCompleteCasesThatShareNoHistory) {
  Dice dice(1);
  std::array sides{Words(12, "abcdefghijklmnopqrst"), Words(12, "bcdefghijklmnopqrst")};
  for (Words& words : sides) {
    for (std::string& word : words) {
      for (std::size_t i = word.size() - 1; i > 0; --i) std::swap(word[i], word[dice() % (i + 1)]);
    }
  }
  const Comparison result = compare_words(sides[0], sides[1], true);
  EXPECT_EQ(result.verdict, Verdict::kDifferent);
  EXPECT_THAT(causes_of(result), ElementsAre(testing::StartsWith("skipped a")));
  EXPECT_NEAR(compare_words(sides[1], sides[0], true).p_value / result.p_value, 1, 1e-9);
}

// Where cases need not be complete, the second side stops recording at each b.
TEST(ExactTests, RejectAtMostAlphaOfAllWaysToDealTheCases) {
  const Words words{"abcd", "abcd", "abdc", "abd",  "abbd", "abcdd",
                    "acbd", "acd",  "acbd", "acdb", "accd", "ad"};
  constexpr int kDeals = 924;
  for (const bool complete : {false, true}) {
    for (const double alpha : {0.01, 0.1}) {
      int alarms = 0;
      for (unsigned deal = 0; deal < 1U << words.size(); ++deal) {
        if (std::popcount(deal) != 6) continue;
        std::array<Words, 2> sides;
        for (std::size_t i = 0; i < words.size(); ++i) {
          const bool is_second = (deal >> i & 1) != 0;
          const std::size_t stop = is_second && !complete ? words[i].find('b') : std::string::npos;
          sides[is_second ? 1 : 0].push_back(words[i].substr(0, std::max(stop, stop + 1)));
        }
        const CompareOptions options{.alpha = alpha, .method = Method::kConditioned};
        alarms += compare_words(sides[0], sides[1], complete, options).p_value <= alpha ? 1 : 0;
      }
      EXPECT_GT(alarms, 0);
      EXPECT_LE(alarms, alpha * kDeals);
    }
  }
}

TEST(ExactTests, TheLeastPValueIsThatOfTheMostUnevenTable) {
  for (const auto [first, second] : {std::array<std::uint64_t, 2>{5, 5}, {3, 12}, {9, 4}}) {
    for (std::uint64_t matched = 0; matched <= first + second; ++matched) {
      double least = 1;
      for (std::uint64_t own = 0; own <= std::min(first, matched); ++own) {
        if (matched - own <= second)
          least = std::min(least, stats::fisher_p_value({first, own}, {second, matched - own}));
      }
      EXPECT_NEAR(stats::least_fisher_p_value(first, second, matched), least, 1e-12);
    }
  }
}

}  // namespace
}  // namespace tracegap::test
