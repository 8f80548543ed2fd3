// Generated POMDPs, mended at a fixed budget. The main cost is the share of the divergence that is
// left. Others count the rows that changed, the search's work and the episodes that were spent.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <random>

#include "bench/ablation/families.hpp"
#include "host/core/heuristic.hpp"
#include "host/tools/refine/run.hpp"
#include "tracegap/tracegap.hpp"

namespace tracegap::ablation {
namespace {

using Engine = std::mt19937_64;
using Matrix = std::vector<std::vector<double>>;

constexpr std::uint32_t kSteps = 8;
constexpr std::size_t kActions = 3;

/// States lie in a ring and moves are short, so some rows take aim to reach. States look alike, and
/// about half the rows have a second outcome. A maze has none, and starts anywhere.
struct Ring {
  Ring(std::size_t states, std::size_t symbols, bool is_maze, Engine& random)
      : moves(kActions, Matrix(states, std::vector<double>(states))),
        shown(states, std::vector<double>(symbols)),
        start(states) {
    const auto fill = [&](std::vector<double>& row, std::size_t first, std::size_t second) {
      const double share =
          is_maze || random() % 2 == 0 ? 0 : 0.05 * static_cast<double>(1 + random() % 6);
      row[first % row.size()] += 1 - share;
      row[second % row.size()] += share;
    };
    for (std::size_t state = 0; state < states; ++state) {
      const auto near = [&] { return state + 2 * states - 2 + random() % 4; };
      const std::size_t onward = random() % kActions;
      for (std::size_t action = 0; action < kActions; ++action) {
        const std::size_t next = action == onward ? state + 1 : near();
        fill(moves[action][state], next, near());
      }
      const std::size_t usual = state < symbols ? state : random();
      fill(shown[state], usual, random());
    }
    fill(start, 0, random());
    if (is_maze) start.assign(states, 1 / static_cast<double>(states));
  }

  /// As in the tiger problem: two states, of which one action gives a noisy hint, and others reset.
  void make_tiger(Engine& random) {
    const double right = 0.8 + 0.01 * static_cast<double>(random() % 15);
    start = {0.5, 0.5};
    moves = {{{1, 0}, {0, 1}}, {start, start}, {start, start}};
    shown = {{right, 1 - right}, {1 - right, right}};
  }

  /// The last state and this one become their mean.
  void merge_last_into(std::size_t kept) {
    const auto merge_rows = [&](Matrix& rows) {
      for (std::size_t i = 0; i < rows[kept].size(); ++i)
        rows[kept][i] = (rows[kept][i] + rows.back()[i]) / 2;
      rows.pop_back();
    };
    const auto merge_entries = [&](std::vector<double>& row) {
      row[kept] += row.back();
      row.pop_back();
    };
    for (Matrix& rows : moves) {
      merge_rows(rows);
      std::ranges::for_each(rows, merge_entries);
    }
    merge_rows(shown);
    merge_entries(start);
  }

  [[nodiscard]] Model model() const {
    ModelArrays arrays{.transitions = {}, .emissions = {sparse_matrix(shown)}, .start = start};
    for (const Matrix& rows : moves) arrays.transitions.push_back(sparse_matrix(rows));
    return model_from_arrays(arrays);
  }

  /// Under random actions.
  [[nodiscard]] Log log(std::uint64_t episodes, Engine& random) const {
    const auto draw = [&](const std::vector<double>& row) {
      return std::discrete_distribution<std::size_t>(row.begin(), row.end())(random);
    };
    std::string text = "episode,action,observation\n";
    for (std::uint64_t episode = 0; episode < episodes; ++episode) {
      for (std::size_t step = 0, state = draw(start); step < kSteps; ++step) {
        const std::size_t action = random() % kActions;
        state = draw(moves[action][state]);
        text += fmt::format("{},{},{}\n", episode, action, draw(shown[state]));
      }
    }
    return parse_log(text, "ring.csv");
  }

  std::vector<Matrix> moves;
  Matrix shown;
  std::vector<double> start;
};

enum class Fault {
  kObservation,
  kTransition,
  kMaze,
  kTiger,
  kManyRows,
  kMissingState,
  kNoModel,
  kLog
};

struct Problem {
  const char* name;
  Fault fault;
  std::size_t states;
  std::size_t symbols;
  std::uint64_t episodes;
  /// A seed's costs are means over so many problems, since a quick one is mended or not by luck.
  std::uint64_t repeats;
  /// A start from nothing has so many times the states.
  std::size_t excess = 1;
};

enum Cost { kLeft, kRows, kWork, kEpisodes };
using Costs = std::array<double, 4>;

Model with_fault(Ring ring, Fault fault, Engine& random) {
  if (fault == Fault::kMissingState || fault == Fault::kNoModel) {
    do {
      ring.merge_last_into(random() % (ring.start.size() - 1));
    } while (fault == Fault::kNoModel && ring.start.size() > 1);
    return ring.model();
  }
  Model model = ring.model();
  const int swaps = fault == Fault::kManyRows ? 5 : fault == Fault::kLog ? 2 : 1;
  for (int i = 0; i < swaps; ++i) {
    const bool shows = fault == Fault::kObservation || i % 2 == 1;
    model = perturb(model,
                    {.kind = shows ? Perturbation::kSwapObservation : Perturbation::kSwapTransition,
                     .strength = random() % 2 == 0 ? 1 : 0.4,
                     .seed = random()})
                .model;
  }
  return model;
}

/// Memory bounds the search, so the answer does not depend on the clock.
double divergence(const Model& first, const Model& second) {
  return exact(first, second, {.horizon = 6, .tolerance = 0.2, .threads = 1, .max_memory = 1 << 21})
      .divergence;
}

Costs solve(const Problem& problem, std::uint64_t seed) {
  constexpr double kLeastFault = 0.02;
  constexpr double kFloor = 0.01;
  for (Engine random(seed);;) {
    Ring ring(problem.states, problem.symbols, problem.fault == Fault::kMaze, random);
    if (problem.fault == Fault::kTiger) ring.make_tiger(random);
    const Model truth = ring.model();
    const Model wrong = with_fault(ring, problem.fault, random);
    const double before = divergence(truth, wrong);
    if (before < kLeastFault) continue;
    RefineOptions options{
        .horizon = kSteps, .episodes = problem.episodes, .seed = seed, .threads = 1};
    if (problem.fault == Fault::kTiger) options.gather = Gather::kRandom;
    if (problem.fault == Fault::kNoModel) options.states = problem.excess * problem.states;
    const AnySystem system =
        problem.fault == Fault::kLog ? AnySystem(ring.log(problem.episodes, random)) : truth;
    const auto [result, work] =
        refining::run(options.states ? nullptr : &wrong, system, options, false);
    return {divergence(truth, result.model) / before + kFloor, static_cast<double>(result.rows + 1),
            work, static_cast<double>(result.episodes)};
  }
}

/// A problem's costs share their runs.
Family family(const Problem& problem, Cost cost) {
  const std::string suffix = std::array{"", ": rows", ": work", ": episodes"}.at(cost);
  return {"refine", problem.name + suffix, [=](std::uint64_t seed) {
            static std::map<std::string, Costs> solved;
            double sum = 0;
            for (auto each = seed * problem.repeats; each < (seed + 1) * problem.repeats; ++each) {
              std::string key = fmt::format("{} {} ", problem.name, each);
              for (const Heuristic* heuristic : Heuristic::all()) key += *heuristic ? '1' : '0';
              if (!solved.contains(key)) solved[key] = solve(problem, each);
              sum += solved[key].at(cost);
            }
            return sum / static_cast<double>(problem.repeats);
          }};
}

constexpr Problem kObservation{"observation", Fault::kObservation, 14, 4, 50, 5};
constexpr Problem kTransition{"transition", Fault::kTransition, 14, 4, 70, 5};
constexpr Problem kMaze{"maze", Fault::kMaze, 12, 6, 60, 5};
constexpr Problem kTiger{"tiger", Fault::kTiger, 2, 2, 35, 5};
constexpr Problem kManyRows{"five rows", Fault::kManyRows, 8, 4, 100, 3};
constexpr Problem kMissingState{"missing state", Fault::kMissingState, 8, 3, 3000, 1};
constexpr Problem kNoModel{"from nothing", Fault::kNoModel, 5, 3, 300, 3};
constexpr Problem kSpareStates{"spare states", Fault::kNoModel, 4, 3, 1000, 1, 4};
constexpr Problem kLog{"log", Fault::kLog, 8, 4, 100, 3};

const Enrolled refine_families{family(kObservation, kLeft),
                               family(kTransition, kLeft),
                               family(kMaze, kLeft),
                               family(kTiger, kLeft),
                               family(kManyRows, kLeft),
                               family(kMissingState, kLeft),
                               family(kNoModel, kLeft),
                               family(kLog, kLeft),
                               family(kManyRows, kRows),
                               family(kManyRows, kWork),
                               family(kMissingState, kWork),
                               family(kNoModel, kWork),
                               family(kMissingState, kEpisodes),
                               family(kSpareStates, kLeft),
                               family(kSpareStates, kWork)};

}  // namespace
}  // namespace tracegap::ablation
