// Families for the proof, and for the certain bounds: pairs of generated models.
#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <random>

#include "bench/ablation/families.hpp"
#include "host/belief/bounds/belief_graph.hpp"
#include "host/belief/proof/trace_search.hpp"
#include "tracegap/arrays.hpp"
#include "tracegap/perturb.hpp"

namespace tracegap::ablation {
namespace {

using Row = std::map<std::size_t, double>;
using Table = std::vector<std::vector<Row>>;  ///< By action and state.

/// A row stands for itself divided by its sum.
struct Pomdp {
  Row start;
  Table moves;
  Table shows;
  std::size_t observations;

  [[nodiscard]] std::size_t states() const { return moves[0].size(); }

  [[nodiscard]] Model model() const {
    const auto matrix = [](const std::vector<Row>& rows, std::size_t columns) {
      SparseMatrix made{rows.size(), columns};
      for (std::size_t i = 0; i < rows.size(); ++i) {
        double sum = 0;
        for (const auto& [column, value] : rows[i]) sum += value;
        for (const auto& [column, value] : rows[i])
          made.entries.push_back({i, column, std::abs(sum - 1) < 1e-6 ? value : value / sum});
      }
      return made;
    };
    ModelArrays arrays{.transitions = {}, .start = std::vector<double>(states())};
    for (const auto& entry : matrix({start}, states()).entries)
      arrays.start[entry.column] = entry.value;
    for (const auto& rows : moves) arrays.transitions.push_back(matrix(rows, states()));
    for (const auto& rows : shows) arrays.emissions.push_back(matrix(rows, observations));
    return model_from_arrays(arrays);
  }
};

class PomdpMaker {
 public:
  explicit PomdpMaker(u64 seed) : random_(seed) {}

  std::size_t below(std::size_t count) { return random_() % count; }
  double uniform() { return static_cast<double>(random_() >> 11) * 0x1p-53; }
  double tiny() { return std::pow(10, -7 - static_cast<double>(below(24))); }

  /// Each row has up to `width` entries, and with a chance of `rare` a tiny one too.
  Pomdp random(std::size_t states, std::size_t actions, std::size_t observations, std::size_t width,
               double rare = 0) {
    const auto row = [&](std::size_t size) {
      Row made;
      for (std::size_t i = 0; i < width; ++i)
        made[below(size)] += 1 + static_cast<double>(below(9));
      double sum = 0;
      for (const auto& [index, weight] : made) sum += weight;
      for (auto& [index, weight] : made) weight /= sum;
      if (uniform() < rare) made.try_emplace(below(size), tiny());
      return made;
    };
    Pomdp made{row(states), Table(actions), Table(actions), observations};
    for (std::size_t i = 0; i < states * actions; ++i) {
      made.moves[i % actions].push_back(row(states));
      made.shows[i % actions].push_back(row(observations));
    }
    return made;
  }

  /// A robot on a torus, whose steps may fail, and whose sensor of the floor's colour may err.
  Pomdp corridors(std::size_t side) {
    Pomdp made{{{0, 1}}, Table(4), Table(4), 6};
    for (std::size_t cell = 0; cell < side * side; ++cell) {
      const std::size_t colour = below(6);
      for (std::size_t action = 0; action < 4; ++action) {
        made.moves[action].push_back({{cell, 0.2}, {beside(cell, action, side), 0.8}});
        made.shows[action].push_back({{colour, 0.9}, {(colour + 1) % 6, 0.1}});
      }
    }
    return made;
  }

  /// The robot sees where it is, and sees a wandering target only when they meet.
  Pomdp pursuit(std::size_t side) {
    const std::size_t cells = side * side;
    Pomdp made{{}, Table(4), Table(4), cells + 1};
    for (std::size_t state = 0; state < cells * cells; ++state) {
      const std::size_t robot = state / cells;
      const std::size_t target = state % cells;
      if (robot == 0) made.start[state] = 1;
      for (std::size_t action = 0; action < 4; ++action) {
        const std::size_t there = beside(robot, action, side) * cells;
        made.moves[action].push_back(
            {{there + target, 0.4}, {there + beside(target, below(4), side), 0.6}});
        made.shows[action].push_back({{robot == target ? cells : robot, 1}});
      }
    }
    return made;
  }

  /// The same behaviour, with the states in another order.
  Pomdp shuffled(const Pomdp& model) {
    std::vector<std::size_t> place(model.states());
    std::iota(place.begin(), place.end(), 0);
    std::ranges::shuffle(place, random_);
    const auto renumbered = [&](const Row& row) {
      Row made;
      for (const auto& [state, weight] : row) made[place[state]] = weight;
      return made;
    };
    Pomdp made{renumbered(model.start), model.moves, model.shows, model.observations};
    for (std::size_t action = 0; action < model.moves.size(); ++action) {
      for (std::size_t state = 0; state < model.states(); ++state) {
        made.moves[action][place[state]] = renumbered(model.moves[action][state]);
        made.shows[action][place[state]] = model.shows[action][state];
      }
    }
    return made;
  }

  /// The same up to rounding: arrivals in one state are shared unevenly with a new one.
  Pomdp split(Pomdp model) {
    const std::size_t old = below(model.states());
    const std::size_t added = model.states();
    const auto share = [&](Row& row) {
      if (!row.contains(old)) return;
      const double part = uniform();
      row[added] = row[old] * (1 - part);
      row[old] *= part;
    };
    share(model.start);
    for (auto& rows : model.shows) rows.push_back(rows[old]);
    for (auto& rows : model.moves) {
      rows.push_back(rows[old]);
      std::ranges::for_each(rows, share);
    }
    return model;
  }

 private:
  static std::size_t beside(std::size_t cell, std::size_t direction, std::size_t side) {
    const std::size_t step = direction % 2 == 0 ? 1 : side - 1;
    return direction < 2 ? cell / side * side + (cell + step) % side
                         : (cell + step * side) % (side * side);
  }

  std::mt19937_64 random_;
};

TraceSearch search_pair(const Model& first, const Model& second) {
  const AlignedPair pair = align(first, second, {}, Keep::kWritten);
  return find_separating_trace(
      Predictors(pair),
      {.tolerance = kTraceTolerance, .max_bytes = u64{1} << 30, .takes_short_cut = true});
}

/// In entries read.
double work_to_decide(const Model& first, const Model& second) {
  return static_cast<double>(search_pair(first, second).work);
}

double witness_length(const Pomdp& first, const Pomdp& second) {
  constexpr double kIfMissed = 10'000;
  const TraceSearch search = search_pair(first.model(), second.model());
  return search.found ? static_cast<double>(search.found->steps.size()) : kIfMissed;
}

/// How far apart the bounds are, as a share of the lower one, once the graph has filled 4 MB.
double gap_left(const Model& first, const Model& second, TraceMeasure measure, u32 horizon) {
  const AlignedPair pair = align(first, second, {});
  const Predictors systems(pair);
  const kernels::Workers workers(1);
  const auto always = [] { return true; };
  BeliefGraph graph(systems, {horizon, 0.95, nullptr, 4 << 20, measure}, workers, always);
  while (graph.can_refine() && graph.refine(always)) continue;
  const auto& root = graph.root();
  return std::clamp((root.upper - root.lower) / std::max(root.lower, 1e-12), 1e-4, 1e6);
}

Model changed(const Model& model, Perturbation kind, double strength, u64 seed) {
  return perturb(model, {kind, strength, seed}).model;
}

double edited_corridors(u64 seed) {
  const Model model = PomdpMaker(seed).corridors(12).model();
  return work_to_decide(model, changed(model, Perturbation::kSwapObservation, 1, seed));
}

double refitted_large_model(u64 seed) {
  PomdpMaker maker(seed);
  const Pomdp model = maker.random(10'000, 3, 8, 2);
  return work_to_decide(model.model(), changed(maker.shuffled(model).model(),
                                               Perturbation::kSpreadTransitions, 0.01, seed));
}

double renumbered_pursuit(u64 seed) {
  PomdpMaker maker(seed);
  const Pomdp model = maker.pursuit(6);
  return work_to_decide(model.model(), changed(maker.shuffled(model).model(),
                                               Perturbation::kSwapTransition, 1, seed));
}

double last_digit(u64 seed) {
  PomdpMaker maker(seed);
  const Pomdp model = maker.random(2 + maker.below(6), 1 + maker.below(2), 2, 2, 0.8);
  Pomdp copy = model;
  Row& row = (seed % 2 == 0 ? copy.moves : copy.shows)[0][maker.below(model.states())];
  double& entry = std::next(row.begin(), static_cast<int>(maker.below(row.size())))->second;
  entry *= 1 + (entry < 1e-6 ? 0.2 : std::pow(10, -8 - static_cast<double>(maker.below(3))));
  return witness_length(model, seed % 3 == 0 ? copy : maker.split(copy));
}

/// Each model may slip, very rarely, into a faulty mode, and the second's is more likely.
double rare_fault(u64 seed) {
  PomdpMaker maker(seed);
  const std::size_t states = 1 + maker.below(12);
  Pomdp model = maker.random(states, 2, 3, 4);
  const Pomdp fault = maker.random(1 + maker.below(3), 2, 3, 4);
  for (std::size_t action = 0; action < 2; ++action) {
    for (std::size_t state = 0; state < fault.states(); ++state) {
      Row& row = model.moves[action].emplace_back();
      for (const auto& [next, chance] : fault.moves[action][state]) row[states + next] = chance;
      model.shows[action].push_back(fault.shows[action][state]);
    }
  }
  const std::size_t from = maker.below(states);
  model.moves[0][from][states] = maker.tiny();
  Pomdp copy = model;
  copy.moves[0][from][states] *= 2;
  return witness_length(model, seed % 3 == 0 ? copy : maker.split(copy));
}

/// `make` gives a model, which is compared with a perturbed copy.
template <class Make>
std::function<double(u64)> against_copy(Make make, Perturbation kind, TraceMeasure measure) {
  return [=](u64 seed) {
    PomdpMaker maker(seed);
    const Model model = make(maker).model();
    return gap_left(model, changed(model, kind, 0.1, seed), measure, 8);
  };
}

double unrelated_kl(u64 seed) {
  PomdpMaker maker(seed);
  const Model first = maker.random(4, 2, 3, 40).model();
  return gap_left(first, maker.random(7, 2, 3, 40).model(), TraceMeasure::kKullbackLeibler, 10);
}

const auto small_corridors = [](PomdpMaker& maker) { return maker.corridors(4); };
const auto small_pursuit = [](PomdpMaker& maker) { return maker.pursuit(4); };
const auto dense_tables = [](PomdpMaker& maker) { return maker.random(8, 3, 4, 30); };

const Enrolled model_pairs{
    {"proof", "edited corridors", edited_corridors},
    {"proof", "large, refitted", refitted_large_model},
    {"proof", "renumbered pursuit", renumbered_pursuit},
    {"proof", "last digit", last_digit},
    {"proof", "rare fault", rare_fault},
    {"bounds", "corridors, sensor",
     against_copy(small_corridors, Perturbation::kSpreadObservations, TraceMeasure::kDivergence)},
    {"bounds", "pursuit, sensor",
     against_copy(small_pursuit, Perturbation::kSpreadObservations, TraceMeasure::kDivergence)},
    {"bounds", "pursuit, moves",
     against_copy(small_pursuit, Perturbation::kSpreadTransitions, TraceMeasure::kDivergence)},
    {"bounds", "corridors, one row",
     against_copy(small_corridors, Perturbation::kSwapTransition, TraceMeasure::kDivergence)},
    {"bounds", "dense, tv",
     against_copy(dense_tables, Perturbation::kSpreadTransitions, TraceMeasure::kTotalVariation)},
    {"bounds", "unrelated, kl", unrelated_kl}};

}  // namespace
}  // namespace tracegap::ablation
