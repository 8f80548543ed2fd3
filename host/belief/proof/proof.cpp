#include "host/belief/proof/proof.hpp"

#include <algorithm>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "host/belief/proof/echelon.hpp"
#include "host/belief/proof/trace_tree.hpp"
#include "host/systems/model/accumulator.hpp"

namespace tracegap {
namespace {

using ExactArc = ExactSystem<Residue>::Arc;

/// Converting an entry costs about this many reads of one.
constexpr u64 kConversionWork = 8;

/// The first system less the second, as one weighted automaton. It gives every trace a weight of 0
/// if they are equivalent. The second's states and emissions are numbered after the first's.
class DifferenceAutomaton {
 public:
  explicit DifferenceAutomaton(const AlignedPair& pair)
      : first_(pair.systems[0], pair.written[0]), second_(pair.systems[1], pair.written[1]) {}

  [[nodiscard]] u32 states() const { return first_.states() + second_.states(); }
  [[nodiscard]] u32 emissions() const { return first_.emissions() + second_.emissions(); }
  [[nodiscard]] bool counts(u32 state) const {
    return state < first_.states() ? first_.counts(state) : second_.counts(state - first_.states());
  }

  Residues start() {
    Residues weights = first_.start();
    for (const auto& [state, weight] : second_.start())
      weights.push_back({first_.states() + state, -weight});
    return weights;
  }

  std::span<const SparseEntry<Residue>> emission(u32 index) {
    return index < first_.emissions() ? first_.emission(index)
                                      : second_.emission(index - first_.emissions());
  }

  std::span<const ExactArc> arcs(u32 state, u32 action) {
    if (state < first_.states()) return first_.arcs(state, action);
    const std::span<ExactArc> row = second_.arcs(state - first_.states(), action);
    for (ExactArc& arc : row)
      arc = {first_.states() + arc.next, first_.emissions() + arc.emission, arc.weight};
    return row;
  }

 private:
  ExactSystem<Residue> first_;
  ExactSystem<Residue> second_;
};

class ExactSearcher {
 public:
  ExactSearcher(const AlignedPair& pair, WorkBudget& budget, ExactSearch& result)
      : pair_(pair),
        budget_(budget),
        result_(result),
        memory_(budget),
        system_(pair),
        span_(system_.states(), budget),
        latest_(system_.states()),
        successors_(pair.observations.size()) {}

  void run(u32 longest, u64 most_work) {
    const u64 began = budget_.work();
    memory_.add(bytes_of(next_.emplace_back(Node{0, system_.start()})));
    for (u32 length = 0; length < longest && !next_.empty(); ++length) {
      const bool at_reset = length == 0 && pair_.reset_step;
      for (const Node& node : std::exchange(next_, {})) {
        for (u32 action = 0; action < (at_reset ? 1 : pair_.actions.size()); ++action) {
          if (budget_.work() - began > most_work || result_.unequal.size() == kMostUnequal) return;
          extend(node, action, length + 1 < longest);
        }
        memory_.release(bytes_of(node));
      }
    }
    result_.are_equal = result_.unequal.empty();
  }

 private:
  /// Each costs its length in high precision.
  static constexpr std::size_t kMostUnequal = 8;
  /// What a hash table and the allocator add to a row.
  static constexpr u64 kRowOverhead = 80;

  struct Node {
    u32 trace;
    Residues weights;
  };

  static u64 bytes_of(const Node& node) {
    return kRowOverhead + node.weights.size() * sizeof(SparseEntry<Residue>);
  }

  template <class Entry, class Convert>
  const std::vector<Entry>& remembered(std::unordered_map<u64, std::vector<Entry>>& rows, u64 key,
                                       Convert convert) {
    const auto [row, fresh] = rows.try_emplace(key);
    if (fresh) {
      const std::span<const Entry> entries = convert();
      memory_.add(kRowOverhead + entries.size_bytes());
      budget_.spend(kConversionWork * (entries.size() + 1));
      row->second.assign(entries.begin(), entries.end());
    }
    budget_.spend(row->second.size() + 1);
    return row->second;
  }

  /// Many arcs share their next state and emission, so they are added up before it is expanded.
  void arrive(const Node& node, u32 action) {
    arrivals_.clear();
    for (const SparseEntry<Residue>& term : node.weights) {
      const auto convert = [&] { return system_.arcs(term.index, action); };
      for (const auto& [next, emission, weight] :
           remembered(arcs_, u64{term.index} << 32 | action, convert)) {
        u32& place = latest_[next];
        if (place >= arrivals_.size() || arrivals_[place].next != next ||
            arrivals_[place].emission != emission) {
          place = static_cast<u32>(arrivals_.size());
          arrivals_.push_back({next, emission, {}});
        }
        arrivals_[place].weight += term.weight * weight;
      }
    }
  }

  void extend(const Node& node, u32 action, bool goes_on) {
    arrive(node, action);
    WorkBudget::Claim successor_memory(budget_);
    std::vector<u32> shown;
    for (const ExactArc& arrival : arrivals_) {
      const Residues& emission = remembered(emissions_, arrival.emission,
                                            [&] { return system_.emission(arrival.emission); });
      // A vector that grows may hold twice its entries.
      successor_memory.add(2 * emission.size() * sizeof(SparseEntry<Residue>));
      for (const auto& [seen, chance] : emission) {
        if (successors_[seen].empty()) shown.push_back(seen);
        successors_[seen].push_back({arrival.next, arrival.weight * chance});
      }
    }
    std::ranges::sort(shown);
    for (const u32 seen : shown) {
      const TraceTree::Link link{node.trace, {action, seen}};
      Residues weights = std::exchange(successors_[seen], {});
      Residue difference;
      for (const auto& [state, weight] : weights) {
        if (system_.counts(state)) difference += weight;
      }
      ++result_.checked;
      if (!difference.is_zero() && result_.unequal.size() < kMostUnequal)
        result_.unequal.push_back(traces_.steps(link));
      if (!goes_on || !span_.insert(weights)) continue;
      for (const auto& [state, weight] : weights) sums_.add(state, weight);
      sums_.drain(weights);
      next_.push_back({traces_.add(link), weights});
      memory_.add(bytes_of(next_.back()) + sizeof(link));
    }
  }

  const AlignedPair& pair_;
  WorkBudget& budget_;
  ExactSearch& result_;
  WorkBudget::Claim memory_;
  DifferenceAutomaton system_;
  Echelon span_;
  TraceTree traces_;
  std::unordered_map<u64, std::vector<ExactArc>> arcs_;
  std::unordered_map<u64, Residues> emissions_;
  std::vector<ExactArc> arrivals_;
  std::vector<u32> latest_;           ///< By state, its last place in `arrivals_`.
  std::vector<Residues> successors_;  ///< By observation.
  SparseSums<SparseEntry<Residue>> sums_;
  std::vector<Node> next_;
};

}  // namespace

// Moore's refinement, on fingerprints that are random linear forms in a state's probabilities.
bool states_match_exactly(const AlignedPair& pair, std::vector<u32> groups, WorkBudget& budget) {
  // A good guess needs one round. A long chain would split one group a round, and the search of
  // traces does better there.
  constexpr int kMostRounds = 16;
  // They keep the random numbers of groups, actions and observations apart.
  constexpr u64 kActionKey = u64{1} << 32;
  constexpr u64 kObservationKey = u64{2} << 32;
  using Print = std::tuple<u32, Residue, u32>;  // A state's group, its fingerprint, and the state.
  DifferenceAutomaton system(pair);
  WorkBudget::Claim memory(budget);
  memory.add(system.states() * (sizeof(Print) + sizeof(Residue) + sizeof(u32)) +
             system.emissions() * sizeof(Residue));
  std::vector<Residue> emission_marks(system.emissions());
  for (u32 row = 0; row < system.emissions(); ++row) {
    for (const auto& [seen, weight] : system.emission(row)) {
      budget.spend(kConversionWork);
      emission_marks[row] += weight * Residue::random(kObservationKey | seen);
    }
  }
  groups.resize(system.states());
  for (u32 state = 0; state < groups.size(); ++state)
    groups[state] = 2 * groups[state] + (system.counts(state) ? 1 : 0);
  std::vector<Residue> marks(groups.size());
  std::vector<Print> prints(groups.size());
  for (int round = 0; round < kMostRounds; ++round) {
    std::ranges::transform(groups, marks.begin(), Residue::random);
    Residue start;
    for (const auto& [state, weight] : system.start()) start += weight * marks[state];
    if (!start.is_zero()) return false;
    for (u32 state = 0; state < groups.size(); ++state) {
      Residue print;
      for (u32 action = 0; action < pair.actions.size(); ++action) {
        Residue sum;
        for (const auto& [next, emission, weight] : system.arcs(state, action)) {
          budget.spend(kConversionWork);
          sum += weight * emission_marks[emission] * marks[next];
        }
        print += sum * Residue::random(kActionKey | action);
      }
      prints[state] = {groups[state], print, state};
    }
    std::ranges::sort(prints);
    bool has_split = false;
    for (u32 i = 0, number = 0; i < prints.size(); ++i) {
      const auto& [group, print, state] = prints[i];
      const auto& [last_group, last_print, last_state] = prints[i == 0 ? 0 : i - 1];
      has_split = has_split || (group == last_group && print != last_print);
      groups[state] = group == last_group && print == last_print ? number : ++number;
    }
    if (!has_split) return true;
  }
  return false;
}

ExactSearch search_exactly(const AlignedPair& pair, u32 longest, u64 most_work,
                           WorkBudget& budget) {
  ExactSearch result;
  WorkBudget::fits([&] { ExactSearcher(pair, budget, result).run(longest, most_work); });
  return result;
}

}  // namespace tracegap
