#include "host/systems/model/sampling_table.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "host/api/devices/random_dynamics.hpp"
#include "host/systems/model/alias_table.hpp"

namespace tracegap {
namespace {

using Law = std::map<std::pair<u32, u32>, double>;

/// The words that `draw` maps to each outcome, found by bisecting each column.
Law words_by_outcome(const kernels::Column* columns, u32 first, u32 width) {
  const auto outcome = [&](u64 word) {
    const auto [label, target] = kernels::draw(columns, first, width, static_cast<u32>(word));
    return std::pair{label, target};
  };
  Law words;
  for (u32 column = 0; column < width; ++column) {
    const u64 begin = column_start(column, width);
    const u64 end = column_start(column + 1, width);
    EXPECT_EQ(kernels::column_for(static_cast<u32>(begin), width), column);
    EXPECT_EQ(kernels::column_for(static_cast<u32>(end - 1), width), column);
    u64 low = begin;
    u64 high = end;
    while (high - low > 1) {
      const u64 middle = (low + high) / 2;
      (outcome(middle) == outcome(begin) ? low : high) = middle;
    }
    words[outcome(begin)] += static_cast<double>(high - begin);
    if (high < end) words[outcome(end - 1)] += static_cast<double>(end - high);
  }
  return words;
}

TEST(AliasTable, GivesEachOutcomeItsShareToWithinOneWord) {
  std::mt19937_64 random(1);
  AliasBuilder builder;
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<WeightedOutcome> outcomes(1 + random() % 40);
    double total = 0;
    for (u32 i = 0; i < outcomes.size(); ++i) {
      const bool impossible = i != outcomes.size() / 2 && random() % 4 == 0;
      outcomes[i] = {{i, 7 * i},
                     impossible ? 0 : std::pow(0.3, static_cast<double>(random() % 20))};
      total += outcomes[i].weight;
    }
    std::vector<kernels::Column> columns(outcomes.size() + random() % 3);
    builder.build(outcomes, columns);
    Law words = words_by_outcome(columns.data(), 0, static_cast<u32>(columns.size()));
    for (const auto& [outcome, weight] : outcomes) {
      EXPECT_NEAR((words[{outcome.label, outcome.target}]), weight / total * 0x1p32,
                  weight == 0 ? 0 : 1.001);
    }
    EXPECT_EQ(words.size(), outcomes.size());
  }
}

Law step_law(const Dynamics& dynamics, const SamplingTable& table, u32 state, u32 action) {
  Law law;
  for (const Transition& transition : dynamics.from(state, action)) {
    for (const auto& [observation, weight] : dynamics.emissions[transition.emission]) {
      law[{observation, table.state_spans()[transition.next]}] = transition.probability * weight;
    }
  }
  return law;
}

TEST(SamplingTable, JointRowsHoldTheLawOfAStep) {
  const Dynamics dynamics = random_dynamics({25, 3, 9, 12, 6}, 2);
  const SamplingTable table(dynamics, SamplingTable::Form::kJoint);
  const kernels::SystemView view = table.view();
  for (u32 row = 0; row < 75; ++row) {
    const u32 span = table.state_spans()[row / 3];
    const Law expected = step_law(dynamics, table, row / 3, row % 3);
    Law words = words_by_outcome(view.columns, row % 3 * view.plane + kernels::span_offset(span),
                                 kernels::span_width(span));
    EXPECT_EQ(words.size(), expected.size());
    for (const auto& [outcome, probability] : expected) {
      EXPECT_NEAR(words[outcome], probability * 0x1p32, 1.001);
    }
  }
}

TEST(SamplingTable, OneWordServesBothDrawsOfAFactoredStep) {
  const Dynamics dynamics = random_dynamics({6, 2, 5, 5, 4}, 3);
  const SamplingTable table(dynamics, SamplingTable::Form::kFactored);
  const kernels::SystemView view = table.view();
  std::mt19937 random(4);
  constexpr int kDraws = 40'000;
  for (u32 row = 0; row < 12; ++row) {
    const Law expected = step_law(dynamics, table, row / 2, row % 2);
    Law seen;
    for (int i = 0; i < kDraws; ++i) {
      const auto [observation, next] = kernels::draw_step(view, table.state_spans()[row / 2],
                                                          row % 2, static_cast<u32>(random()));
      ++seen[{observation, next}];
    }
    for (const auto& [outcome, p] : expected) {
      EXPECT_NEAR(seen[outcome], p * kDraws, 5 * std::sqrt(kDraws * p * (1 - p)) + 1);
    }
    EXPECT_EQ(seen.size(), expected.size());
  }
}

TEST(SamplingTable, OneWideActionDoesNotWidenTheOthers) {
  constexpr u32 kStates = 200;
  Dynamics dynamics{kStates, 100, {{0, 1}}, {}, {}};
  dynamics.emissions.add_row(std::array{Weighted{0, 0.25}, Weighted{1, 0.75}});
  for (u32 row = 0; row < kStates * 100; ++row) {
    const u32 width = row % 100 == 0 ? kStates : 1;
    for (u32 next = 0; next < width; ++next) dynamics.transitions.push({next, 0, 0, 1.0 / width});
    dynamics.transitions.end_row();
  }
  const SamplingTable table(dynamics);
  // Twice the number of outcomes leaves room for rounding widths up.
  EXPECT_LT(table.view().size, 2 * 2 * dynamics.transitions.entries());

  std::mt19937 random(1);
  constexpr int kDraws = 400'000;
  Law seen;
  for (int i = 0; i < kDraws; ++i) {
    const auto [observation, next] =
        kernels::draw_step(table.view(), table.state_spans()[7], 0, static_cast<u32>(random()));
    ++seen[{observation, next}];
  }
  for (const auto& [outcome, p] : step_law(dynamics, table, 7, 0)) {
    EXPECT_NEAR(seen[outcome], p * kDraws, 5 * std::sqrt(kDraws * p));
  }
}

TEST(SamplingTable, IsFactoredOnlyWhereTheJointIsLarge) {
  EXPECT_EQ(SamplingTable::best_form(random_dynamics({10, 2, 5, 5, 5}, 1)),
            SamplingTable::Form::kJoint);
  EXPECT_EQ(SamplingTable::best_form(random_dynamics({200, 2, 90, 60, 60}, 1)),
            SamplingTable::Form::kFactored);
}

}  // namespace
}  // namespace tracegap
