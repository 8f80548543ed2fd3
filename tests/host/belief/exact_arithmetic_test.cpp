// The proof's numbers and its two kinds of span.
#include <gtest/gtest.h>

#include <boost/multiprecision/cpp_int.hpp>
#include <cmath>
#include <random>

#include "host/belief/proof/echelon.hpp"
#include "host/belief/proof/rational.hpp"
#include "host/belief/proof/span.hpp"

namespace tracegap {
namespace {

using boost::multiprecision::cpp_int;

constexpr u64 kRoomyBytes = 1 << 26;

auto parts_of(double value) {
  const auto [negative, numerator, denominator, exponent] = rational_of(value);
  return std::tuple{negative, numerator, denominator, exponent};
}

TEST(Rational, IsTheDecimalThatWasWritten) {
  EXPECT_EQ(parts_of(0.85), std::tuple(false, 85, 1, -2));
  EXPECT_EQ(parts_of(-1500), std::tuple(true, 15, 1, 2));
  EXPECT_EQ(parts_of(1.001e-300), std::tuple(false, 1001, 1, -303));
  EXPECT_EQ(parts_of(0.3333333333), std::tuple(false, 3333333333, 1, -10));
  EXPECT_EQ(parts_of(0.1 + 0.2), std::tuple(false, 30000000000000004, 1, -17));
}

TEST(Rational, IsASimpleFractionThatRoundsToTheDouble) {
  EXPECT_EQ(parts_of(1.0 / 3), std::tuple(false, 1, 3, 0));
  EXPECT_EQ(parts_of(-22.0 / 7), std::tuple(true, 22, 7, 0));
  EXPECT_EQ(parts_of(12345.0 / 99991), std::tuple(false, 12345, 99991, 0));
  EXPECT_EQ(rational_of(1.0 / 100003).denominator, 1U);
  EXPECT_EQ(rational_of(std::nextafter(1.0 / 3, 1.0)).denominator, 1U);
}

/// By Horner's rule, from digits that fit any word.
Residue residue_of(const cpp_int& whole) {
  if (whole < 0) return -residue_of(-whole);
  if (whole == 0) return {};
  Residue result = residue_of(whole / 1000) * Residue(1000);
  return result += Residue(static_cast<u64>(whole % 1000));
}

TEST(Residue, FollowsWholeNumbersOfAnySize) {
  std::mt19937_64 random(1);
  cpp_int whole = 1;
  Residue residue(1);
  for (int step = 0; step < 20; ++step) {
    const u64 factor = random();
    const u64 term = step == 0 ? ~u64{0} : random();
    whole = whole * factor - term;
    residue = residue * Residue(factor);
    residue += -Residue(term);
    EXPECT_EQ(residue, residue_of(whole));
    EXPECT_NE(residue, residue_of(whole + 1));
  }
}

TEST(Residue, DividesExactly) {
  Residue sum = Residue(1) / Residue(3);
  sum += Residue(1) / Residue(6);
  EXPECT_EQ(sum, Residue(5) / Residue(10));
  EXPECT_TRUE((sum += -sum).is_zero());
  EXPECT_TRUE((-Residue()).is_zero());
}

TEST(Residue, OnePrimeAloneDoesNotMakeZero) {
  EXPECT_FALSE(Residue(0x2b435fd08b33e969).is_zero());
  EXPECT_FALSE(Residue(0x3ac1ab519a656aaf).is_zero());
}

/// An edge of a graph, as +1 and -1 at its ends, is independent unless it closes a cycle.
TEST(Echelon, FindsTheEdgesThatCloseNoCycle) {
  constexpr u32 kNodes = 60;
  std::mt19937 random(2);
  WorkBudget budget(kRoomyBytes, {});
  Echelon span(kNodes, budget);
  std::vector<u32> component(kNodes);
  std::iota(component.begin(), component.end(), 0);
  for (int edge = 0; edge < 400; ++edge) {
    const u32 from = random() % kNodes;
    const u32 to = random() % kNodes;
    const Residue scale(1 + random());
    EXPECT_EQ(span.insert(Residues{{from, scale}, {to, -scale}}), component[from] != component[to]);
    std::ranges::replace(component, u32{component[from]}, u32{component[to]});
  }
}

TEST(Echelon, GivesHilbertsMatrixItsFullRank) {
  constexpr u32 kSize = 30;
  WorkBudget budget(kRoomyBytes, {});
  Echelon span(kSize, budget);
  for (u32 row = 0; row <= kSize; ++row) {
    Residues entries;
    for (u32 column = 0; column < kSize; ++column)
      entries.push_back({column, Residue(1) / Residue(row + column + 1)});
    EXPECT_EQ(span.insert(entries), row < kSize);
  }
}

TEST(Echelon, KeepsToItsMemory) {
  WorkBudget budget(1000, {});
  EXPECT_THROW(Echelon(1000, budget), WorkBudget::OutOfMemory);
}

class Spanning : public testing::Test {
 protected:
  bool is_new(const std::vector<Weighted>& vector) { return span_.insert(vector); }

  double noise_ = 0;

 private:
  WorkBudget budget_{kRoomyBytes, {}};
  ApproximateSpan span_{[this](u32) { return noise_; }, budget_};
};

TEST_F(Spanning, CoversWhatNeedsCoefficientsOfLengthUpToTen) {
  EXPECT_TRUE(is_new({{0, 1}, {1, 1}}));
  EXPECT_TRUE(is_new({{1, 1}, {20, 1}}));
  // The coefficients 7 and -7 have a length of 9.9, and 8 and -7 one of 10.6.
  EXPECT_FALSE(is_new({{0, 7}, {20, -7}}));
  EXPECT_TRUE(is_new({{0, 8}, {1, 1}, {20, -7}}));
  EXPECT_TRUE(is_new({{0, 1}}));
}

TEST_F(Spanning, AVectorThatBarelyTouchesADirectionDoesNotStandForIt) {
  EXPECT_TRUE(is_new({{0, 1}}));
  EXPECT_TRUE(is_new({{0, 1}, {1, 1e-200}}));
  EXPECT_FALSE(is_new({{0, 1}, {1, 2e-200}}));
  EXPECT_TRUE(is_new({{1, 1}}));
}

TEST_F(Spanning, RoundingAndNoiseAreNoDirections) {
  EXPECT_TRUE(is_new({{0, 0.3}, {1, 0.7}}));
  EXPECT_FALSE(is_new({{0, 0.1 + 0.2}, {1, 0.7}}));
  noise_ = 1e-9;
  EXPECT_FALSE(is_new({{0, 0.3}, {1, 0.7}, {2, 1e-9}}));
  EXPECT_TRUE(is_new({{0, 0.3}, {1, 0.7}, {2, 1e-7}}));
}

TEST_F(Spanning, AChainOfLinksCoversItsEnds) {
  constexpr u32 kLinks = 40;
  for (u32 i = 0; i < kLinks; ++i) EXPECT_TRUE(is_new({{i, 1}, {i + 1, -1}}));
  EXPECT_FALSE(is_new({{0, 1}, {kLinks, -1}}));
  EXPECT_TRUE(is_new({{0, 1}, {kLinks, 1}}));
}

}  // namespace
}  // namespace tracegap
