#include "host/belief/proof/proof.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "host/belief/proof/echelon.hpp"

namespace tracegap {
namespace {

using ModularSystem = ExactSystem<Residue>;

/// Converting an entry costs about this many reads of one.
constexpr u64 kConversionWork = 8;

/// Moore's refinement, on fingerprints that are random linear forms in a state's probabilities.
class ExactMatcher {
 public:
  ExactMatcher(const AlignedPair& pair, std::vector<u32> groups, Budget& budget)
      : sides_(exact_sides<Residue>(pair)),
        budget_(budget),
        memory_(budget),
        groups_(std::move(groups)) {
    const u32 states = sides_[0].states() + sides_[1].states();
    memory_.add(states * (sizeof(Print) + sizeof(Residue) + sizeof(u32)) +
                (sides_[0].emissions() + sides_[1].emissions()) * sizeof(Residue));
    groups_.resize(states);
    for (u32 side = 0; side < 2; ++side) {
      for (u32 row = 0; row < sides_[side].emissions(); ++row) {
        Residue& mark = emission_marks_[side].emplace_back();
        for (const auto& [seen, weight] : sides_[side].emission(row)) {
          budget_.spend(kConversionWork);
          mark += weight * Residue::random(kObservationKey | seen);
        }
      }
      for (u32 state = 0; state < sides_[side].states(); ++state) {
        u32& group = groups_[offset(side) + state];
        group = 2 * group + (sides_[side].counts(state) ? 1 : 0);
      }
    }
  }

  bool run() && {
    // A good guess needs one round. A long chain would split one group a round, and the search of
    // traces does better there.
    constexpr int kMostRounds = 16;
    for (int round = 0; round < kMostRounds; ++round) {
      marks_.clear();
      for (const u32 group : groups_) marks_.push_back(Residue::random(group));
      if (start_print(0) != start_print(1)) return false;
      if (!refine()) return true;
    }
    return false;
  }

 private:
  /// They keep the random numbers of groups, actions and observations apart.
  static constexpr u64 kActionKey = u64{1} << 32;
  static constexpr u64 kObservationKey = u64{2} << 32;

  struct Print {
    u32 group;
    u32 state;
    Residue value;
  };

  [[nodiscard]] u32 offset(u32 side) const { return side * sides_[0].states(); }

  Residue start_print(u32 side) {
    Residue print;
    for (const auto& [state, weight] : sides_[side].start())
      print += weight * marks_[offset(side) + state];
    return print;
  }

  Residue state_print(u32 side, u32 state) {
    Residue print;
    for (u32 action = 0; action < sides_[side].actions(); ++action) {
      Residue sum;
      const auto arcs = sides_[side].arcs(state, action);
      budget_.spend(kConversionWork * (arcs.size() + 1));
      for (const auto& arc : arcs)
        sum += arc.weight * emission_marks_[side][arc.emission] * marks_[offset(side) + arc.next];
      print += sum * Residue::random(kActionKey | action);
    }
    return print;
  }

  /// Returns whether any group split.
  bool refine() {
    std::vector<Print> prints;
    prints.reserve(groups_.size());
    for (u32 side = 0; side < 2; ++side) {
      for (u32 state = 0; state < sides_[side].states(); ++state) {
        prints.push_back({groups_[prints.size()], offset(side) + state, state_print(side, state)});
      }
    }
    std::ranges::sort(prints, {}, [](const Print& p) { return std::tie(p.group, p.value); });
    bool split = false;
    u32 group = 0;
    for (std::size_t i = 0; i < prints.size(); ++i) {
      const Print& before = prints[i == 0 ? 0 : i - 1];
      const bool splits = prints[i].group == before.group && prints[i].value != before.value;
      split = split || splits;
      if (splits || prints[i].group != before.group) ++group;
      groups_[prints[i].state] = group;
    }
    return split;
  }

  std::array<ModularSystem, 2> sides_;
  Budget& budget_;
  Budget::Claim memory_;
  std::array<std::vector<Residue>, 2> emission_marks_;
  std::vector<u32> groups_;
  std::vector<Residue> marks_;  ///< Of each state's group.
};

class ExactSearcher {
 public:
  ExactSearcher(const AlignedPair& pair, const ExactSearchLimits& limits, Budget& budget)
      : pair_(pair),
        limits_(limits),
        budget_(budget),
        began_(budget.work()),
        allowed_(limits.work),
        memory_(budget),
        successor_memory_(budget),
        sides_(exact_sides<Residue>(pair)),
        span_(sides_[0].states() + sides_[1].states(), budget),
        successors_(pair.observations.size()) {}

  ExactSearch run() && {
    Node& root = next_.emplace_back(Node{0, sides_[0].start()});
    for (const auto& [state, weight] : sides_[1].start())
      root.weights.push_back({sides_[0].states() + state, weight});
    memory_.add(bytes_of(root));
    for (u32 length = 0; length < limits_.longest && !next_.empty(); ++length) {
      const bool at_reset = length == 0 && pair_.reset_step;
      for (const Node& node : std::exchange(next_, {})) {
        for (u32 action = 0; action < (at_reset ? 1 : pair_.actions.size()); ++action) {
          if (budget_.work() - began_ > allowed_) return std::move(result_);
          extend(node, action, length + 1 < limits_.longest);
        }
        memory_.release(bytes_of(node));
      }
    }
    result_.finished = true;
    return std::move(result_);
  }

 private:
  /// Each costs its length in high precision. The basis stands in for the others.
  static constexpr std::size_t kMostUnequal = 8;
  /// What a hash table and the allocator add to a row.
  static constexpr u64 kRowOverhead = 80;

  struct Node {
    u32 link;
    Residues weights;  ///< The second system's states come after the first's.
  };

  static u64 bytes_of(const Node& node) {
    return kRowOverhead + node.weights.size() * sizeof(Term<Residue>);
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

  [[nodiscard]] u32 side_of(u32 state) const { return state < sides_[0].states() ? 0 : 1; }
  [[nodiscard]] u32 own(u32 state) const { return state - side_of(state) * sides_[0].states(); }

  /// Many arcs share their next state and emission, so they are added up before it is expanded.
  void arrive(const Node& node, u32 action) {
    arrivals_.clear();
    latest_.resize(sides_[0].states() + sides_[1].states());
    for (const Term<Residue>& term : node.weights) {
      const u32 state = term.index;
      for (const auto& arc : remembered(arcs_, u64{state} << 32 | action, [&] {
             return sides_[side_of(state)].arcs(own(state), action);
           })) {
        const u32 next = arc.next + state - own(state);
        u32& place = latest_[next];
        if (place >= arrivals_.size() || arrivals_[place].next != next ||
            arrivals_[place].emission != arc.emission) {
          place = static_cast<u32>(arrivals_.size());
          arrivals_.push_back({next, arc.emission, {}});
        }
        arrivals_[place].weight += term.weight * arc.weight;
      }
    }
  }

  void extend(const Node& node, u32 action, bool goes_on) {
    arrive(node, action);
    std::vector<u32> shown;
    for (const ModularSystem::Arc& arrival : arrivals_) {
      const u32 side = side_of(arrival.next);
      const Residues& emission = remembered(emissions_, u64{side} << 32 | arrival.emission, [&] {
        return sides_[side].emission(arrival.emission);
      });
      // A vector that grows may hold twice its entries.
      successor_memory_.add(2 * emission.size() * sizeof(Term<Residue>));
      for (const auto& [seen, chance] : emission) {
        if (successors_[seen].empty()) shown.push_back(seen);
        successors_[seen].push_back({arrival.next, arrival.weight * chance});
      }
    }
    std::ranges::sort(shown);
    for (const u32 seen : shown) {
      const TraceTree::Link link{node.link, {action, seen}};
      const Residues weights = std::exchange(successors_[seen], {});
      check(link, weights);
      if (!goes_on || !span_.insert(weights)) continue;
      for (const auto& [state, weight] : weights) sums_.add(state, weight);
      Residues sums;
      sums_.drain(sums);
      next_.push_back({result_.basis.add(link), {sums.begin(), sums.end()}});
      memory_.add(bytes_of(next_.back()) + sizeof(link));
    }
    successor_memory_.set(0);
  }

  void check(const TraceTree::Link& link, const Residues& weights) {
    ++result_.checked;
    std::array<Residue, 2> probabilities;
    for (const auto& [state, weight] : weights) {
      if (sides_[side_of(state)].counts(own(state))) probabilities[side_of(state)] += weight;
    }
    if (probabilities[0] == probabilities[1] || result_.unequal.size() == kMostUnequal) return;
    if (result_.unequal.empty())
      allowed_ = std::min(allowed_, budget_.work() - began_ + limits_.work_after_difference);
    result_.unequal.push_back(result_.basis.steps(link));
  }

  const AlignedPair& pair_;
  const ExactSearchLimits& limits_;
  Budget& budget_;
  u64 began_;
  u64 allowed_;
  Budget::Claim memory_;
  Budget::Claim successor_memory_;
  std::array<ModularSystem, 2> sides_;
  Echelon span_;
  std::unordered_map<u64, std::vector<ModularSystem::Arc>> arcs_;
  std::unordered_map<u64, Residues> emissions_;
  std::vector<ModularSystem::Arc> arrivals_;
  std::vector<u32> latest_;           ///< By state, its last place in `arrivals_`.
  std::vector<Residues> successors_;  ///< By observation.
  TermSums<Residue> sums_;
  std::vector<Node> next_;
  ExactSearch result_;
};

}  // namespace

bool states_match_exactly(const AlignedPair& pair, std::vector<u32> groups, Budget& budget) {
  return ExactMatcher(pair, std::move(groups), budget).run();
}

ExactSearch search_exactly(const AlignedPair& pair, const ExactSearchLimits& limits,
                           Budget& budget) {
  return ExactSearcher(pair, limits, budget).run();
}

}  // namespace tracegap
