// A breadth-first search over what an observer could still be unsure of.
#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "host/duality/state_classes.hpp"

namespace tracegap {
namespace duality {
namespace {

/// For each thing that may have been seen so far, the states that the system could be in.
using Doubt = std::set<std::vector<u32>>;

bool in_one_class(const std::vector<u32>& states, const std::vector<u32>& classes) {
  return std::ranges::all_of(states,
                             [&](u32 state) { return classes[state] == classes[states[0]]; });
}

Doubt doubt_after(const Doubt& doubt, u32 action, const Subject& subject,
                  const std::vector<u32>& classes, bool blind) {
  const Dynamics& dynamics = subject.dynamics();
  Doubt after;
  for (const std::vector<u32>& states : doubt) {
    std::map<u32, std::vector<u32>> by_observation;
    for (const u32 state : states) {
      for (const Transition& transition : dynamics.from(state, action)) {
        for (const Weighted& seen : dynamics.emissions[transition.emission])
          by_observation[blind ? 0 : seen.index].push_back(transition.next);
      }
    }
    for (auto& [seen, next] : by_observation) {
      std::ranges::sort(next);
      next.erase(std::ranges::unique(next).begin(), next.end());
      // Only in a deterministic machine does a state that is known stay known.
      if (!subject.is_deterministic() || !in_one_class(next, classes))
        after.insert(std::move(next));
    }
  }
  return after;
}

}  // namespace
}  // namespace duality

Homing homing(const Model& model, const DualityOptions& options, bool blind) {
  using duality::Doubt;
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
      subject.report_progress();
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
        for (const std::vector<u32>& states : doubt) bytes += 128 + states.capacity() * sizeof(u32);
        if (leads.size() >= options.max_states || bytes > options.max_memory / 2)
          return {{}, Machine::End::kSize, result.depth};
        leads.push_back({&*known.insert(std::move(doubt)).first, next, action});
      }
    }
  }
  return result;
}

}  // namespace tracegap
