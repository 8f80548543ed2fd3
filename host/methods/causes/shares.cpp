#include "host/methods/causes/shares.hpp"

#include <deque>

#include "host/systems/model/filter.hpp"

namespace tracegap::explanation {
namespace {

/// A search in a small table, counted in entries read.
constexpr u64 kLookUpWork = 8;

/// The divergence is a sum of weighted squares of gaps. With one factor of each square held still,
/// it is linear in the tables' differences, and this finds the coefficients from the leaves up.
class BackwardPass {
 public:
  BackwardPass(const PairedTables& tables, std::span<const Policy::Node> policy,
               std::optional<double> gamma, double least_weight, WorkBudget& budget)
      : tables_(tables),
        policy_(policy),
        gamma_(gamma),
        least_weight_(least_weight),
        budget_(budget) {}

  Shares run() && {
    enter(0, {tables_[0].start, tables_[1].start}, 1, 0, 1);
    while (true) {
      History& history = path_.back();
      if (history.branch < policy_[history.node].next.size()) {
        follow(history, policy_[history.node].next[history.branch++]);
        continue;
      }
      Belief worth = worth_of_states(history);
      if (path_.size() == 1) return finish(worth);
      // A belief is scaled to sum to 1, and by the chance of its observation.
      double mean = 0;
      for (const auto& [state, weight] : history.beliefs[1])
        mean += weight * weight_of(worth, state);
      for (Weighted& entry : worth) entry.weight = (entry.weight - mean) / history.first_chance;
      path_[path_.size() - 2].later[history.observation] = std::move(worth);
      path_.pop_back();
    }
  }

 private:
  struct History {
    std::size_t node;
    std::array<Belief, 2> beliefs;
    double weight;
    u32 observation;      ///< Its last.
    double first_chance;  ///< Of that, in the first system.
    WorkBudget::Claim memory;
    std::array<Successors, 2> next{};
    std::size_t branch = 0;
    /// By observation: what more chance of it, with each state, adds to later steps' value.
    std::map<u32, Belief> later{};
  };

  [[nodiscard]] u32 action_at(const History& history) const {
    return static_cast<u32>(policy_[history.node].action);
  }

  void enter(std::size_t node, std::array<Belief, 2> beliefs, double weight, u32 observation,
             double first_chance) {
    History& history = path_.emplace_back(History{node, std::move(beliefs), weight, observation,
                                                  first_chance, WorkBudget::Claim(budget_)});
    for (std::size_t side = 0; side < 2; ++side) {
      Filter(tables_[side]).split(history.beliefs[side], action_at(history), history.next[side]);
      history.memory.add(4 * history.next[side].entries * sizeof(Weighted));
    }
  }

  void follow(const History& history, const Policy::Branch& branch) {
    const auto observation = static_cast<u32>(branch.observation);
    std::array<Belief, 2> beliefs;
    std::array<double, 2> chances{};
    for (std::size_t side = 0; side < 2; ++side) {
      chances[side] = weight_of(history.next[side].chances, observation);
      if (chances[side] == 0) return;
      beliefs[side] = history.next[side].after(observation);
    }
    const bool at_reset = path_.size() == 1 && tables_.pair().reset_step;
    const double weight =
        gamma_ ? history.weight * (at_reset ? 1 : *gamma_) * chances[0] * chances[1] : 1;
    if (weight < least_weight_) {
      shares_.is_whole = false;
      return;
    }
    enter(branch.node, std::move(beliefs), weight, observation, chances[0]);
  }

  /// What more belief of the first system in each state would add. It also credits this step's
  /// rows.
  Belief worth_of_states(const History& history) {
    std::vector<Weighted> gaps;
    for_each_of_either(history.next[0].chances, history.next[1].chances,
                       [&](u32 observation, double p1, double p2) {
                         gaps.push_back({observation, history.weight * (p1 - p2)});
                         shares_.value += gaps.back().weight * (p1 - p2);
                       });
    const auto on_arrival = [&](std::size_t side, const Transition& step) {
      const std::span<const Weighted> emission = tables_[side].emissions[step.emission];
      budget_.spend(kLookUpWork * emission.size());
      double sum = 0;
      for (const auto& [observation, chance] : emission) {
        const auto later = history.later.find(observation);
        sum += chance * (weight_of(gaps, observation) +
                         (later != history.later.end() ? weight_of(later->second, step.next) : 0));
      }
      return sum;
    };
    const u32 action = action_at(history);
    Belief worth;
    const auto credit = [&](u32 state, double, double belief) {
      double in_first = 0;
      // The second's transitions, with the first's observations where it has them.
      double halfway = 0;
      const auto add = [&](u32, const Transition& a, const Transition& b) {
        const double first = a.probability > 0 ? on_arrival(0, a) : 0;
        in_first += a.probability * first;
        if (belief == 0 || b.probability == 0) return;
        const double second = on_arrival(1, b);
        const auto row = tables_.changed_observations(state, action, a, b);
        if (row) shares_.by_row[*row] += belief * b.probability * (first - second);
        halfway += b.probability * (row ? first : second);
      };
      for_each_next(tables_[0].from(state, action), tables_[1].from(state, action), add);
      worth.push_back({state, in_first});
      if (const auto row = tables_.changed_transitions(state, action))
        shares_.by_row[*row] += belief * (in_first - halfway);
    };
    for_each_of_either(history.beliefs[0], history.beliefs[1], credit);
    return worth;
  }

  Shares finish(const Belief& worth) {
    for_each_of_either(tables_[0].start, tables_[1].start, [&](u32 state, double p1, double p2) {
      shares_.by_row[{ChangedEntry::Table::kStart}] += (p1 - p2) * weight_of(worth, state);
    });
    return std::move(shares_);
  }

  const PairedTables& tables_;
  std::span<const Policy::Node> policy_;
  std::optional<double> gamma_;
  double least_weight_;
  WorkBudget& budget_;
  std::deque<History> path_;
  Shares shares_;
};

}  // namespace

Shares shares_under(const PairedTables& tables, std::span<const Policy::Node> policy,
                    std::optional<double> gamma, double least_weight, WorkBudget& budget) {
  return BackwardPass(tables, policy, gamma, least_weight, budget).run();
}

}  // namespace tracegap::explanation
