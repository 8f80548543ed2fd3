// A breadth-first search over what an observer could still be unsure of.
#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "host/tools/duality/state_classes.hpp"

namespace tracegap {
namespace duality {
namespace {

/// For each thing that may have been seen so far, the states that the system could be in.
using Doubt = std::set<std::vector<u32>>;

/// Of a look-up in an ordered map.
constexpr u64 kLookUpWork = 8;

u64 set_bytes(const std::vector<u32>& states) {
  constexpr u64 kNodeBytes = 128;
  return kNodeBytes + states.capacity() * sizeof(u32);
}

bool in_one_class(const std::vector<u32>& states, const std::vector<u32>& classes) {
  return std::ranges::all_of(states,
                             [&](u32 state) { return classes[state] == classes[states[0]]; });
}

Doubt doubt_after(const Doubt& doubt, u32 action, const Subject& subject,
                  const std::vector<u32>& classes, bool blind) {
  const Dynamics& dynamics = subject.dynamics();
  Doubt after;
  WorkBudget::Claim memory(subject.budget);
  for (const std::vector<u32>& states : doubt) {
    WorkBudget::Claim working(subject.budget);
    std::map<u32, std::vector<u32>> by_observation;
    for (const auto& [next, emission] : subject.arrivals(states, action)) {
      const auto shown =
          dynamics.emissions[emission].first(blind ? 1 : dynamics.emissions[emission].size());
      subject.budget.spend(kLookUpWork * shown.size());
      working.add(2 * shown.size() * sizeof(u32));
      for (const Weighted& seen : shown) by_observation[blind ? 0 : seen.index].push_back(next);
    }
    for (auto& [seen, next] : by_observation) {
      next.erase(std::ranges::unique(next).begin(), next.end());
      subject.budget.spend(kStepWork + next.size());
      // Only in a deterministic machine does a state that is known stay known.
      if (subject.is_deterministic() && in_one_class(next, classes)) continue;
      if (const auto [kept, fresh] = after.insert(std::move(next)); fresh)
        memory.add(set_bytes(*kept));
    }
  }
  return after;
}

}  // namespace
}  // namespace duality

Homing homing(const Model& model, const DualityOptions& options, bool blind) {
  using duality::Doubt;
  // As many as a reader would look through.
  constexpr std::size_t kMostSequences = 16;
  const duality::Subject subject(model, options);
  const std::vector<u32> classes = duality::state_classes(subject);
  const auto is_home = [&](const Doubt& doubt) {
    return std::ranges::all_of(
        doubt, [&](const auto& states) { return duality::in_one_class(states, classes); });
  };
  struct Lead {
    const Doubt* doubt;
    std::size_t parent;
    u32 action;
  };
  std::vector<u32> everywhere(classes.size());
  std::iota(everywhere.begin(), everywhere.end(), 0);
  std::set<Doubt> known{Doubt{everywhere}};
  std::vector<Lead> leads{{&*known.begin(), 0, 0}};
  Homing result;
  if (is_home(*known.begin())) result.sequences.emplace_back();
  u64 bytes = 0;
  for (std::size_t next = 0; result.sequences.empty() && next < leads.size(); ++result.depth) {
    if (result.depth == options.depth) return {{}, Machine::End::kDepth, result.depth};
    for (const std::size_t end = leads.size(); next < end; ++next) {
      for (u32 action = 0; action < subject.actions() && result.sequences.size() < kMostSequences;
           ++action) {
        Doubt doubt = duality::doubt_after(*leads[next].doubt, action, subject, classes, blind);
        if (is_home(doubt)) {
          std::vector<std::string>& sequence =
              result.sequences.emplace_back(1, subject.own.actions[action]);
          for (std::size_t at = next; at != 0; at = leads[at].parent)
            sequence.push_back(subject.own.actions[leads[at].action]);
          std::ranges::reverse(sequence);
        }
        if (!result.sequences.empty() || known.contains(doubt)) continue;
        for (const std::vector<u32>& states : doubt) bytes += duality::set_bytes(states);
        if (leads.size() >= options.max_states || bytes > subject.room / 2)
          return {{}, Machine::End::kSize, result.depth};
        leads.push_back({&*known.insert(std::move(doubt)).first, next, action});
      }
    }
  }
  return result;
}

}  // namespace tracegap
