#include "host/systems/model/colouring.hpp"

#include <algorithm>
#include <map>
#include <optional>

namespace tracegap {
namespace {

/// Edges and states to go through for one question: about a second.
constexpr u64 kRefinementWork = 100'000'000;
/// Sorting a colour costs about as much as this many edges.
constexpr u64 kWorkOfAState = 20;

struct Colouring {
  Colours states;
  Colours observations;
};

class Refiner {
 public:
  explicit Refiner(const std::array<ColouredGraph, 2>& graphs) : graphs_(graphs) {}

  [[nodiscard]] bool is_spent() const { return work_ > kRefinementWork; }

  /// Until nothing more splits. False as soon as the two graphs have different colours.
  bool refine(Colouring& colouring) {
    for (std::size_t kinds = 0;;) {
      Colours sorted;
      for (std::size_t side = 0; side < 2; ++side) {
        spread(graphs_[side], colouring.states[side], colouring.observations[side]);
        sorted[side] = colouring.states[side];
        std::ranges::sort(sorted[side]);
      }
      if (sorted[0] != sorted[1]) return false;
      const std::size_t now = sorted[0].size() - std::ranges::unique(sorted[0]).size();
      if (now <= kinds || is_spent()) return true;
      kinds = now;
    }
  }

  /// Gives one tied observation of the first graph a partner that refinement bears out.
  bool settle(Colouring& colouring, std::size_t tied, const Colours& preferred) {
    std::vector<std::size_t> candidates;
    for (std::size_t i = 0; i < colouring.observations[1].size(); ++i) {
      if (colouring.observations[1][i] == colouring.observations[0][tied]) candidates.push_back(i);
    }
    std::ranges::stable_partition(
        candidates, [&](std::size_t i) { return preferred[1][i] == preferred[0][tied]; });
    for (const std::size_t candidate : candidates) {
      Colouring trial = colouring;
      trial.observations[1][candidate] = trial.observations[0][tied] =
          hashed(trial.observations[0][tied], 1);
      if (refine(trial)) {
        colouring = std::move(trial);
        return true;
      }
      if (is_spent()) break;
    }
    return false;
  }

 private:
  void spread(const ColouredGraph& graph, std::vector<Colour>& states,
              std::vector<Colour>& observations) {
    for (std::size_t state = 0; state < states.size(); ++state)
      states[state] = hashed(states[state], observations[graph.observation_of[state]]);
    std::vector<Colour> next = states;
    for (const auto& [from, to, colour] : graph.edges) {
      next[from] += hashed(colour, states[to]);
      next[to] += hashed(~colour, states[from]);
    }
    states = std::move(next);
    for (std::size_t state = 0; state < states.size(); ++state)
      observations[graph.observation_of[state]] += hashed(states[state], 0);
    work_ += graph.edges.size() + kWorkOfAState * states.size();
  }

  const std::array<ColouredGraph, 2>& graphs_;
  u64 work_ = 0;
};

std::optional<std::size_t> first_tied(const std::vector<Colour>& colours) {
  std::map<Colour, std::size_t> first;
  for (std::size_t i = 0; i < colours.size(); ++i) {
    if (const auto [entry, fresh] = first.try_emplace(colours[i], i); !fresh) return entry->second;
  }
  return std::nullopt;
}

}  // namespace

bool look_alike(const std::array<ColouredGraph, 2>& graphs, const Colours& observations) {
  Colouring colouring{{graphs[0].states, graphs[1].states}, observations};
  return Refiner(graphs).refine(colouring);
}

Likeness tell_apart(const std::array<ColouredGraph, 2>& graphs, Colours& observations,
                    const Colours& preferred) {
  Refiner refiner(graphs);
  Colouring colouring{{graphs[0].states, graphs[1].states}, observations};
  if (!refiner.refine(colouring)) return Likeness::kOther;
  std::optional<std::size_t> tied = first_tied(colouring.observations[0]);
  for (; tied && !refiner.is_spent(); tied = first_tied(colouring.observations[0])) {
    if (!refiner.settle(colouring, *tied, preferred) && !refiner.is_spent())
      return Likeness::kOther;
  }
  observations = std::move(colouring.observations);
  return tied ? Likeness::kUnsettled : Likeness::kSame;
}

}  // namespace tracegap
