// A breadth-first search over what an observer could still be unsure of.
#include <algorithm>
#include <numeric>
#include <set>

#include "host/tools/duality/state_classes.hpp"

namespace tracegap {
namespace duality {
namespace {

/// For each thing that may have been seen so far, the states that the system could be in.
using Uncertainty = std::set<std::vector<u32>>;

u64 set_bytes(const std::vector<u32>& states) {
  constexpr u64 kNodeBytes = 128;
  return kNodeBytes + states.capacity() * sizeof(u32);
}

bool in_one_class(const std::vector<u32>& states, const std::vector<u32>& classes) {
  return std::ranges::all_of(states,
                             [&](u32 state) { return classes[state] == classes[states[0]]; });
}

Uncertainty uncertainty_after(const Uncertainty& uncertainty, u32 action, const Analysis& analysis,
                              const std::vector<u32>& classes, bool blind) {
  Uncertainty after;
  WorkBudget::Claim memory(analysis.budget);
  for (const std::vector<u32>& states : uncertainty) {
    for (auto& [seen, next] : analysis.successors(states, action, blind)) {
      analysis.budget.spend(kStepWork + next.size());
      // Only in a deterministic machine does a state that is known stay known.
      if (analysis.is_deterministic() && in_one_class(next, classes)) continue;
      if (const auto [kept, fresh] = after.insert(std::move(next)); fresh)
        memory.add(set_bytes(*kept));
    }
  }
  return after;
}

}  // namespace
}  // namespace duality

Homing homing(const Model& model, const DualityOptions& options, bool blind) {
  using duality::Uncertainty;
  // As many as a reader would look through.
  constexpr std::size_t kMostSequences = 16;
  const duality::Analysis analysis(model, options);
  const std::vector<u32> classes = duality::state_classes(analysis);
  const auto is_home = [&](const Uncertainty& uncertainty) {
    return std::ranges::all_of(
        uncertainty, [&](const auto& states) { return duality::in_one_class(states, classes); });
  };
  struct Visit {
    const Uncertainty* uncertainty;
    std::size_t parent;
    u32 action;
  };
  std::vector<u32> everywhere(classes.size());
  std::iota(everywhere.begin(), everywhere.end(), 0);
  std::set<Uncertainty> known{Uncertainty{everywhere}};
  std::vector<Visit> visits{{&*known.begin(), 0, 0}};
  Homing result;
  if (is_home(*known.begin())) result.sequences.emplace_back();
  u64 bytes = 0;
  for (std::size_t next = 0; result.sequences.empty() && next < visits.size(); ++result.depth) {
    if (result.depth == options.depth) return {{}, Machine::End::kDepth, result.depth};
    for (const std::size_t end = visits.size(); next < end; ++next) {
      for (u32 action = 0; action < analysis.actions() && result.sequences.size() < kMostSequences;
           ++action) {
        Uncertainty uncertainty =
            duality::uncertainty_after(*visits[next].uncertainty, action, analysis, classes, blind);
        if (is_home(uncertainty)) {
          std::vector<std::string>& sequence =
              result.sequences.emplace_back(1, analysis.own.actions[action]);
          for (std::size_t at = next; at != 0; at = visits[at].parent)
            sequence.push_back(analysis.own.actions[visits[at].action]);
          std::ranges::reverse(sequence);
        }
        if (!result.sequences.empty() || known.contains(uncertainty)) continue;
        for (const std::vector<u32>& states : uncertainty) bytes += duality::set_bytes(states);
        if (visits.size() >= options.max_states || bytes > analysis.room / 2)
          return {{}, Machine::End::kSize, result.depth};
        visits.push_back({&*known.insert(std::move(uncertainty)).first, next, action});
      }
    }
  }
  return result;
}

}  // namespace tracegap
