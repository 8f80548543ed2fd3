// The learner on the tree of histories: how soon it finds a difference, and how well it measures
// it.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "bench/ablation/families.hpp"
#include "tracegap/tracegap.hpp"

namespace tracegap::ablation {
namespace {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  int below(int end) { return static_cast<int>(engine_() % static_cast<unsigned>(end)); }
  int from(int least, int most) { return least + below(most - least + 1); }
  double uniform() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }

 private:
  std::mt19937_64 engine_;
};

/// Weights by outcome.
using WeightRow = std::map<int, double>;

struct Pomdp {
  int observations;
  WeightRow start;
  std::vector<std::vector<WeightRow>> next;  ///< By state and action.
  std::vector<WeightRow> shows;              ///< By state.

  Pomdp(int states, int actions, int its_observations)
      : observations(its_observations),
        start{{0, 1}},
        next(states, std::vector<WeightRow>(actions)),
        shows(states) {}

  [[nodiscard]] Model model() const {
    std::string text =
        fmt::format("states: {} actions: {} observations: {}\nstart include:", next.size(),
                    next[0].size(), observations);
    for (const auto& [state, weight] : start) text += fmt::format(" {}", state);
    const auto write = [&](const std::string& head, const WeightRow& row) {
      double sum = 0;
      for (const auto& [outcome, weight] : row) sum += weight;
      for (const auto& [outcome, weight] : row)
        text += fmt::format("\n{} : {} {}", head, outcome, weight / sum);
    };
    for (std::size_t state = 0; state < next.size(); ++state) {
      for (std::size_t action = 0; action < next[state].size(); ++action)
        write(fmt::format("T: {} : {}", action, state), next[state][action]);
      write(fmt::format("O: * : {}", state), shows[state]);
    }
    return parse_model(text);
  }
};

struct ModelProblem {
  Model first;
  Model second;
  std::uint32_t horizon;
};

WeightRow random_weights(int outcomes, int entries, Dice& dice) {
  WeightRow row;
  for (int i = 0; i < entries; ++i) row[dice.below(outcomes)] += 0.05 + std::pow(dice.uniform(), 2);
  return row;
}

Pomdp random_pomdp(Pomdp pomdp, int shown, Dice& dice) {
  for (auto& rows : pomdp.next) {
    for (WeightRow& row : rows) row = random_weights(static_cast<int>(pomdp.next.size()), 2, dice);
  }
  for (WeightRow& row : pomdp.shows) row = random_weights(pomdp.observations, shown, dice);
  return pomdp;
}

/// Every weight of one of the two tables moves a little, or the sensor favours some observations.
ModelProblem spread_change(const Pomdp& first, double most, std::uint32_t horizon, Dice& dice) {
  Pomdp second = first;
  const auto shake = [&](std::vector<WeightRow>& rows) {
    for (WeightRow& row : rows) {
      for (auto& [outcome, weight] : row) weight *= 1 + most * (2 * dice.uniform() - 1);
    }
  };
  const int kind = dice.below(3);
  if (kind == 0) shake(second.shows);
  if (kind == 1) std::ranges::for_each(second.next, shake);
  for (WeightRow& row : second.shows) {
    for (auto& [outcome, weight] : row) weight *= kind == 2 && outcome % 2 == 0 ? 1 + most / 2 : 1;
  }
  return {first.model(), second.model(), horizon};
}

ModelProblem small_random_pair(Dice& dice) {
  const Pomdp empty{dice.from(4, 30), dice.from(2, 6), dice.from(2, 8)};
  return spread_change(random_pomdp(empty, 3, dice), 0.2, dice.from(4, 10), dice);
}

ModelProblem many_observations(Dice& dice) {
  const Pomdp empty{dice.from(8, 30), dice.from(2, 5), dice.from(30, 200)};
  const Pomdp first = random_pomdp(empty, dice.from(6, 20), dice);
  if (dice.below(2) == 0) return spread_change(first, 0.3, 6, dice);
  Pomdp second = first;
  const int changed = first.next[first.next[0][0].begin()->first][1].begin()->first;
  for (auto& [outcome, weight] : second.shows[changed]) weight *= 0.5 + dice.uniform();
  return {first.model(), second.model(), 6};
}

/// A grid with slippery moves and a noisy sensor of colours. One row of a cell, `distance` moves
/// from the corner, differs, and the whole sensor by `drift`. The start is that corner, or any cell
/// near it.
ModelProblem maze_with_far_change(int distance, double change, Dice& dice, double drift = 0) {
  const int side = distance + 2;
  Pomdp first(side * side, 4, dice.from(3, 8));
  const double slip = 0.02 + 0.06 * dice.uniform();
  const auto moved = [&](int cell, int way) {
    const int x = std::clamp(cell % side + (way == 0 ? 1 : 0) - (way == 1 ? 1 : 0), 0, side - 1);
    const int y = std::clamp(cell / side + (way == 2 ? 1 : 0) - (way == 3 ? 1 : 0), 0, side - 1);
    return y * side + x;
  };
  const int start_radius = dice.below(2) * (distance - 1);
  for (int cell = 0; cell < side * side; ++cell) {
    if (cell % side + cell / side <= start_radius) first.start[cell] = 1;
    first.shows[cell][dice.below(first.observations)] = 0.9;
    first.shows[cell][dice.below(first.observations)] += 0.1;
    for (int action = 0; action < 4; ++action) {
      for (int way = 0; way < 4; ++way)
        first.next[cell][action][moved(cell, way)] += way == action ? 1 : slip;
    }
  }
  const int x = dice.from(0, distance);
  const int cell = (distance - x) * side + x;
  Pomdp second = first;
  for (WeightRow& row : second.shows) row.begin()->second *= 1 + drift;
  if (dice.below(2) == 0) {
    second.shows[cell][(first.shows[cell].begin()->first + 1) % first.observations] += change;
  } else {
    second.next[cell][dice.below(4)][cell] += 2 * change;
  }
  return {first.model(), second.model(), static_cast<std::uint32_t>(distance + dice.from(2, 4))};
}

/// A wrong action goes back to the start. Unless it is silent, the lock shows whether it did, its
/// position or a colour, and once open it rings at a rate that differs.
ModelProblem lock_pair(bool is_silent, Dice& dice) {
  const int actions = dice.from(2, 4);
  const int length = dice.from(24, 36) / actions;
  const int kind = dice.below(3);
  Pomdp first(length + 1, actions, length + 4);
  for (int state = 0; state <= length; ++state) {
    const int right = state < length ? dice.below(actions) : -1;
    for (int action = 0; action < actions; ++action)
      first.next[state][action] = {{action == right ? state + 1 : 0, 1}};
    const int shown = kind == 0 ? 1 : kind == 1 ? state : dice.from(1, 3);
    first.shows[state] = {{state == 0 || is_silent ? 0 : shown, 1}};
  }
  // The second has a spare state, so the two's states do not pair off.
  Pomdp second = first;
  second.next.push_back(first.next[0]);
  second.shows.push_back(first.shows[0]);
  first.shows[length][length + 3] = 0.25;
  second.shows[length][length + 3] = 4;
  return {first.model(), second.model(), static_cast<std::uint32_t>(length + dice.below(5))};
}

/// A counter that shows nothing until a late step. All actions move it on, or all but one that
/// does nothing, or only one.
ModelProblem late_change(Dice& dice) {
  const int kind = dice.below(3);
  const int length = dice.from(15, 60);
  const int actions = dice.from(3, 6);
  const int special = dice.below(actions);
  Pomdp first(length + 2, actions, 2);
  for (int state = 0; state <= length + 1; ++state) {
    for (int action = 0; action < actions; ++action) {
      const bool moves = state <= length && (kind == 0 || (kind == 1) != (action == special));
      first.next[state][action] = {{moves ? state + 1 : state, 1}};
    }
    first.shows[state] = {{0, 1}};
  }
  Pomdp second = first;
  first.shows[length][1] = 0.5;
  second.shows[length][1] = 0.8 + dice.uniform();
  return {first.model(), second.model(), static_cast<std::uint32_t>(length + length / 2)};
}

/// A coin is bent after one first action, one second action, or one pair of them.
ModelProblem many_actions(Dice& dice) {
  const int actions = dice.from(32, 100);
  const int kind = dice.below(3);
  Pomdp first(4, actions, 2);
  for (int state = 0; state < 4; ++state) {
    const int right = dice.below(actions);
    for (int action = 0; action < actions; ++action) {
      const bool goes_on = state < 2 && (kind == state || action == right);
      first.next[state][action] = {{goes_on ? state + 1 : 3, 1}};
    }
    first.shows[state] = kind == 2 && state != 2 ? WeightRow{{0, 1}} : WeightRow{{0, 1}, {1, 1}};
  }
  Pomdp second = first;
  second.shows[2][1] = 2.5 + 2 * dice.uniform();
  return {first.model(), second.model(), 2};
}

/// A fair coin, and one that tends to repeat what it showed a few steps before.
ModelProblem lagged_coin(Dice& dice) {
  const int lag = dice.from(1, 3);
  Pomdp first(1 << lag, dice.from(1, 2), 2);
  Pomdp second = first;
  const double repeats = 1.2 + 0.2 * dice.uniform();
  for (int state = 0; state < 1 << lag; ++state) {
    first.start[state] = second.start[state] = 1;
    first.shows[state] = second.shows[state] = {{state % 2, 1}};
    const int next = 2 * state % (1 << lag);
    std::ranges::fill(first.next[state], WeightRow{{next, 1}, {next + 1, 1}});
    second.next[state] = first.next[state];
    for (WeightRow& row : second.next[state]) row[next + (state >> (lag - 1))] = repeats;
  }
  return {first.model(), second.model(), static_cast<std::uint32_t>(lag + dice.from(1, 3))};
}

/// A large, sparse model that starts anywhere in a set of states. One row of a state differs.
ModelProblem sparse_with_one_change(Dice& dice) {
  const int states = dice.from(300, 600);
  Pomdp first = random_pomdp({states, dice.from(4, 8), dice.from(4, 12)}, 1, dice);
  first.start = random_weights(states, dice.from(1, 20), dice);
  Pomdp second = first;
  second.next[dice.below(states)][0][dice.below(states)] += 0.2;
  return {first.model(), second.model(), 10};
}

using MakeProblem = std::function<ModelProblem(Dice&)>;
/// Makes what solves a problem with a seed. It is made once, and called for each row of the table.
using Solver = std::function<std::function<double(std::uint64_t)>(const ModelProblem&)>;

/// A seed's cost is the geometric mean over so many problems, since one alone is noisy.
Family learner_family(const char* name, int problems, const MakeProblem& make,
                      const Solver& solver) {
  using Runs = std::vector<std::function<double(std::uint64_t)>>;
  return {"learner", name, [=, made = std::map<std::uint64_t, Runs>()](std::uint64_t seed) mutable {
            Runs& runs = made[seed];
            for (Dice dice(seed); std::ssize(runs) < problems;) runs.push_back(solver(make(dice)));
            double logs = 0;
            for (const auto& run : runs) logs += std::log(run(seed));
            return std::exp(logs / problems);
          }};
}

Comparison compare_on(const ModelProblem& problem, CompareOptions options, std::uint64_t seed) {
  options.horizon = problem.horizon;
  options.seed = seed;
  options.device = Device::kCpu;
  options.threads = 1;
  return compare(problem.first, problem.second, options);
}

/// Twice the budget if there is none.
Solver episodes_to_verdict(CompareOptions options) {
  options.on_progress = [alpha = options.alpha](const Progress& at) { return at.p_value > alpha; };
  return [=](const ModelProblem& problem) {
    return [=](std::uint64_t seed) {
      const Comparison result = compare_on(problem, options, seed);
      const std::vector<Details::Point>& curve = result.details.curve;
      if (result.verdict != Verdict::kDifferent) return 2 * static_cast<double>(result.episodes);
      // The run hears of its verdict a round late.
      return static_cast<double>(options.early_stop ? curve.back().episodes : result.episodes);
    };
  };
}

double lower_bound_after(const ModelProblem& problem, std::uint64_t histories) {
  DiffOptions options;
  options.narrowing.histories = histories;
  options.comparing = {.horizon = problem.horizon, .device = Device::kCpu, .threads = 1};
  return diff(problem.first, problem.second, options).estimate.value_or(Estimate{}).low;
}

/// The error and the half width of the interval together, as a share of the best value known.
Solver error_of_estimate(bool black_box) {
  return [=](const ModelProblem& problem) {
    return [=, best = lower_bound_after(problem, 30'000)](std::uint64_t seed) {
      const Estimate found = compare_on(problem, {.alpha = 0.3, .black_box = black_box}, seed)
                                 .estimate.value_or(Estimate{});
      return std::min(std::hypot(found.divergence - best, (found.high - found.low) / 2) / best,
                      1.0);
    };
  };
}

/// The host reads the tree after each round.
std::function<double(std::uint64_t)> histories_times_rounds(const ModelProblem& problem) {
  return [=](std::uint64_t seed) {
    const Comparison result = compare_on(
        {problem.first, seed % 2 == 0 ? problem.first : problem.second, problem.horizon}, {}, seed);
    return static_cast<double>(result.search.histories * result.details.curve.size());
  };
}

ModelProblem near_maze(Dice& dice) {
  return maze_with_far_change(dice.from(3, 6), 0.5, dice);
}

ModelProblem drifted_maze(Dice& dice) {
  return maze_with_far_change(dice.from(4, 7), 2, dice, 0.1);
}

ModelProblem hard_to_reach(Dice& dice) {
  const int kind = dice.below(5);
  if (kind == 0) return lock_pair(true, dice);
  if (kind <= 2) return sparse_with_one_change(dice);
  return maze_with_far_change(dice.from(8, 16), 0.3, dice);
}

ModelProblem any_small_pair(Dice& dice) {
  if (dice.below(2) == 0) return maze_with_far_change(dice.from(2, 4), 1, dice);
  const Pomdp empty{dice.from(4, 30), dice.from(2, 6), dice.from(2, 12)};
  return spread_change(random_pomdp(empty, 3, dice), 0.8, dice.from(4, 10), dice);
}

Solver by_counts_alone() {
  return episodes_to_verdict({.episodes = 200'000, .early_stop = true, .black_box = true});
}

const Enrolled kLearnerFamilies{
    learner_family("spread", 3, small_random_pair, by_counts_alone()),
    learner_family("observations", 2, many_observations, by_counts_alone()),
    learner_family("lagged", 3, lagged_coin, by_counts_alone()),
    learner_family("far", 2, near_maze, by_counts_alone()),
    learner_family(
        "locks", 2, [](Dice& dice) { return lock_pair(false, dice); }, by_counts_alone()),
    learner_family("late", 2, late_change, by_counts_alone()),
    learner_family("actions", 2, many_actions, by_counts_alone()),
    learner_family("steered", 2, hard_to_reach,
                   episodes_to_verdict({.episodes = 200'000, .early_stop = true})),
    learner_family("error", 1, any_small_pair, error_of_estimate(true)),
    learner_family("far-error", 2, drifted_maze, error_of_estimate(true)),
    learner_family("steered-error", 1, hard_to_reach, error_of_estimate(false)),
    learner_family("work", 1, any_small_pair, histories_times_rounds),
};

}  // namespace
}  // namespace tracegap::ablation
