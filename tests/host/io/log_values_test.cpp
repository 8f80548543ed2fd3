// How a log's cells become symbols and numbers, and how those are held.
#include <gmock/gmock.h>

#include <cmath>
#include <map>
#include <random>

#include "host/io/logs/series_writer.hpp"
#include "tests/support/models.hpp"

namespace tracegap::test {
namespace {

TEST(LogNumbers, ACellHoldsOneNumberOrAList) {
  const std::map<std::string, std::vector<double>> cases{{"+1.5", {1.5}},
                                                         {"-1,5", {-1.5}},
                                                         {"2e3", {2000}},
                                                         {"[1.5, 2]", {1.5, 2}},
                                                         {"((1,2)\n(3 4))", {1, 2, 3, 4}}};
  std::vector<double> numbers;
  for (const auto& [text, expected] : cases) {
    EXPECT_TRUE(logs::read_numbers(text, numbers)) << text;
    EXPECT_EQ(numbers, expected);
  }
  for (const char* text : {"", "[]", "1.5x", "1,2,3", "(1, a)", "1 2"})
    EXPECT_FALSE(logs::read_numbers(text, numbers)) << text;
}

logs::LogSeries series_of(const std::vector<std::string>& cells) {
  logs::SeriesWriter writer("observation");
  for (std::size_t i = 0; i < cells.size(); ++i) writer.add(cells[i], {"log", i + 1});
  return std::move(writer).finish({"log"});
}

/// 0.5, 1.5 and so on, all so many times over.
std::vector<std::string> halves(int count, int repeats) {
  std::vector<std::string> cells(static_cast<std::size_t>(count) * repeats);
  for (std::size_t i = 0; i < cells.size(); ++i) cells[i] = std::to_string(i % count) + ".5";
  return cells;
}

TEST(LogNumbers, FractionsAreRealIfThereAreOver16AndMostComeOnce) {
  EXPECT_FALSE(series_of(halves(16, 1)).is_real());
  EXPECT_FALSE(series_of(halves(17, 3)).is_real());
  EXPECT_TRUE(series_of(halves(1025, 3)).is_real());
  std::vector<std::string> cells = halves(17, 1);
  cells.resize(1000, "0");
  const logs::LogSeries series = series_of(cells);
  ASSERT_TRUE(series.is_real());
  EXPECT_EQ(series.numbers[0][16], 16.5);
  EXPECT_EQ(series.numbers[0][999], 0);
}

TEST(LogNumbers, AWordAmongRealNumbersIsRefusedAtItsLine) {
  std::vector<std::string> cells = halves(2000, 1);
  cells[1499] = "lost";
  EXPECT_THAT(error_of([&] { series_of(cells); }),
              testing::StartsWith("log:1500: the observation 'lost'"));
}

TEST(LogNumbers, SpellingsOfOneSymbolShareIt) {
  const logs::LogSeries series = series_of({"3", "TRUE", "3.0", "", "true", "3.10"});
  EXPECT_EQ(series.names, Symbols({"3", "True", "3.1"}));
  EXPECT_EQ(series.symbol(2), 0U);
  EXPECT_TRUE(series.is_blank(3));
  EXPECT_EQ(series.symbol(4), 1U);
}

TEST(PackedColumn, HoldsEachNumberExactlyInTheFewestBytes) {
  constexpr u64 kCount = 100'001;
  struct Case {
    double low;
    double high;
    double bytes;
  };
  for (const auto [low, high, bytes] :
       {Case{-7, -7, 0}, Case{1e15, 1e15 + 255, 1}, Case{0, 256, 2}, Case{-65'535, 0, 2},
        Case{0, 65'536, 4}, Case{1, 0x1p32, 4}, Case{0, 0x1p32 + 1, 8}, Case{0.5, HUGE_VAL, 4},
        Case{0.1, 1, 8}, Case{0, 1e300, 8}}) {
    logs::PackedColumn column;
    for (u64 i = 0; i < kCount; ++i) column.add(i % 3 == 0 ? high : low);
    ASSERT_EQ(column.size(), kCount);
    for (u64 i = 0; i < kCount; i += 7) ASSERT_EQ(column[i], i % 3 == 0 ? high : low);
    // The last 2,048 or fewer are still doubles.
    EXPECT_NEAR(static_cast<double>(column.bytes()) / kCount, bytes, 0.25) << low << " " << high;
  }
}

TEST(PackedColumn, KeepsNanAndSelectsInTheGivenOrder) {
  logs::PackedColumn column;
  for (int i = 0; i < 5000; ++i) column.add(i == 1 ? std::nan("") : i);
  logs::PackedColumn places;
  for (const double place : {4999, 1, 2048, 2048}) places.add(place);
  column.select(places);
  ASSERT_EQ(column.size(), 4U);
  EXPECT_EQ(column[0], 4999);
  EXPECT_TRUE(std::isnan(column[1]));
  EXPECT_EQ(column[3], 2048);
}

TEST(Dictionary, NumbersTextsAsAMapWouldAndSurvivesACopy) {
  std::mt19937 random(1);
  std::map<std::string, u32> expected;
  logs::Dictionary dictionary;
  for (u32 i = 0; i < 20'000; ++i) {
    // Texts that only rise are not indexed.
    const std::string text = std::to_string(i < 500 ? i : random() % 5000);
    if (i % 5000 == 0) dictionary = logs::Dictionary(dictionary);
    const u32 index = dictionary.intern(text);
    ASSERT_EQ(index, expected.try_emplace(text, expected.size()).first->second);
    ASSERT_EQ(dictionary[index], text);
  }
}

}  // namespace
}  // namespace tracegap::test
