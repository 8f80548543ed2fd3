// Differences that uniform sampling would not reach: by the models, and by the counts alone.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>

#include "host/core/hashing.hpp"
#include "tests/support/models.hpp"

namespace tracegap::test {
namespace {

enum class Shows { kNothing, kOkOrReset, kPosition, kColour };

/// A wrong action goes back to the start. The open lock rings with the chance `rings`.
struct Lock {
  int length;
  int actions;
  Shows shows;
  double noise = 0;  ///< The chance of "reset" for "ok", and the reverse.
  int spare_states = 0;

  [[nodiscard]] int observation(int position) const {
    if (shows == Shows::kNothing || position == 0) return 0;
    if (shows == Shows::kPosition) return position;
    return 1 + (shows == Shows::kColour ? static_cast<int>(hashed(1, position) % 3) : 0);
  }

  [[nodiscard]] Model model(double rings) const {
    const int ring = length + 3;
    std::string text = fmt::format("states: {} actions: {} observations: {} start: 0\n",
                                   length + 1 + spare_states, actions, ring + 1);
    for (int state = 0; state <= length + spare_states; ++state) {
      for (int action = 0; action < actions; ++action) {
        const bool right = state < length && action == static_cast<int>(hashed(0, state) % actions);
        text += fmt::format("T: {} : {} : {} 1\n", action, state, right ? state + 1 : 0);
      }
      const int shown = observation(std::min(state, length));
      const double other = state == length ? rings : noise;
      text += fmt::format("O: * : {} : {} {}\n", state, shown, 1 - other);
      if (other > 0)
        text +=
            fmt::format("O: * : {} : {} {}\n", state, state == length ? ring : 1 - shown, other);
    }
    return parse_model(text);
  }
};

std::size_t witness_length(const Comparison& result) {
  return result.witness ? result.witness->trace.size() : 0;
}

TEST(Steering, OpensALockThatShowsNothing) {
  // With a spare state the models' states do not pair off, and only the witness shows the way.
  for (const int spare_states : {0, 1}) {
    const Model first = Lock{30, 4, Shows::kNothing}.model(0);
    const Model second = Lock{30, 4, Shows::kNothing, 0, spare_states}.model(1);
    const Comparison steered = compare(first, second, {.horizon = 30, .episodes = 20'000});
    EXPECT_EQ(witness_length(steered), 30U);
    EXPECT_NEAR(steered.estimate.value_or(Estimate{}).divergence, 2 * std::pow(0.95, 29), 1e-12);
    const Comparison blind =
        compare(first, second, {.horizon = 30, .episodes = 20'000, .black_box = true});
    EXPECT_EQ(blind.verdict, Verdict::kUndetected);
  }
}

TEST(Steering, FollowsAPsrAsWell) {
  const Lock lock{8, 5, Shows::kNothing};
  const Comparison result =
      compare(psr(lock.model(0.5)).model, lock.model(0.7), {.horizon = 8, .episodes = 10'000});
  EXPECT_EQ(witness_length(result), 8U);
}

TEST(Steering, TheCountsStayReal) {
  // The gap of 0.0011 is worth 0.0024 in the log e-value over 1,000 episodes.
  const Comparison result = compare(fuse(1, 1, 0.5), fuse(1, 1, 0.5011), {.episodes = 1000});
  EXPECT_GT(result.p_value, 0.01);
  EXPECT_EQ(result.verdict, Verdict::kUndecided);
  EXPECT_THAT(result.shortfall, testing::HasSubstr("too little"));
}

TEST(Steering, TheEstimateIsUnbiased) {
  // Each estimate is the held-out value of the one policy that sees a gap.
  constexpr int kSeeds = 400;
  const Lock lock{3, 2, Shows::kNothing};
  const Model first = lock.model(0.4);
  const Model second = lock.model(0.8);
  double sum = 0;
  double squares = 0;
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    const double value =
        compare(first, second,
                {.horizon = 3, .gamma = 1, .episodes = 400, .seed = seed, .threads = 1})
            .estimate.value_or(Estimate{})
            .divergence;
    sum += value;
    squares += value * value;
  }
  const double mean = sum / kSeeds;
  EXPECT_NEAR(mean, 2 * 0.4 * 0.4, 5 * std::sqrt((squares / kSeeds - mean * mean) / kSeeds));
}

TEST(Steering, StopsWhenAskedWhileItReadsTheModels) {
  CompareOptions options{.horizon = 30};
  options.on_progress = [calls = 0](const Progress&) mutable { return ++calls != 1; };
  const Lock lock{31, 4, Shows::kNothing};
  const Comparison result = compare(lock.model(0), lock.model(1), options);
  EXPECT_TRUE(result.interrupted);
  EXPECT_LE(result.episodes, 64U);
}

TEST(BlackBox, OpensLocksThatShowTheirResets) {
  for (const Lock& lock :
       {Lock{20, 2, Shows::kOkOrReset}, Lock{20, 2, Shows::kPosition}, Lock{20, 2, Shows::kColour},
        Lock{10, 4, Shows::kOkOrReset}, Lock{10, 2, Shows::kOkOrReset, 0.2}}) {
    for (const unsigned spare_steps : {0U, 7U}) {
      const Comparison result = compare(
          lock.model(0.2), lock.model(0.8),
          {.horizon = lock.length + spare_steps, .early_stop = spare_steps > 0, .black_box = true});
      EXPECT_GE(witness_length(result), lock.length) << lock.length << ' ' << spare_steps;
    }
  }
}

/// After the actions `first` and `second`, where `*` is any, a coin shows heads with the chance
/// `heads`. After all others it has the chance `usual`.
Model coin_behind(const char* first, const char* second, double usual, double heads) {
  return parse_model(fmt::format(
      "states: 4 actions: 400 observations: 2 start: 0\nT: * : * : 3 1\nT: {} : 0\n0 1 0 0\n"
      "T: {} : 1\n0 0 1 0\nO: * : *\n{} {}\nO: * : 2\n{} {}\n",
      first, second, usual, 1 - usual, heads, 1 - heads));
}

TEST(BlackBox, FindsASecondStepAmong400Actions) {
  for (const auto& [first, second, usual] :
       {std::tuple{"*", "291", 0.5}, {"137", "*", 0.5}, {"137", "291", 0.0}}) {
    const Comparison result =
        compare(coin_behind(first, second, usual, 0.5), coin_behind(first, second, usual, 0.21),
                {.horizon = 2, .early_stop = true, .black_box = true});
    ASSERT_EQ(witness_length(result), 2U) << first << ' ' << second;
    const Witness witness = result.witness.value_or(Witness{});
    EXPECT_NEAR(std::abs(witness.p_first - witness.p_second), 0.29, 1e-12);
  }
}

TEST(BlackBox, TheAnswerDoesNotDependOnTheThreads) {
  const auto answer = [](unsigned threads) {
    const Comparison result =
        compare(coin_behind("*", "291", 0.5, 0.5), coin_behind("*", "291", 0.5, 0.21),
                {.horizon = 3, .episodes = 60'000, .threads = threads, .black_box = true});
    return std::tuple(result.p_value, result.process_steps, result.search.covered);
  };
  EXPECT_EQ(answer(1), answer(2));
}

TEST(Covered, IsTheShareOfSequencesThatWereTried) {
  const Model model = Lock{30, 2, Shows::kNothing}.model(0);
  const Search whole = compare(model, model, {.horizon = 6, .black_box = true}).search;
  EXPECT_NEAR(whole.covered, 1, 1e-12);
  EXPECT_EQ(whole.covered_depth, 6U);

  // An episode tries one of the 2^24 sequences, and every share is a whole number of them.
  const Search part = compare(model, model, {.horizon = 24, .episodes = 100'000}).search;
  const double sequences = std::ldexp(part.covered, 24);
  EXPECT_EQ(sequences, std::round(sequences));
  EXPECT_GE(sequences, 1);
  EXPECT_LE(sequences, 100'000);
  EXPECT_GE(part.covered_depth, 6U);
  EXPECT_LE(part.covered_depth, 16U);
}

}  // namespace
}  // namespace tracegap::test
