#include "host/methods/causes/shares.hpp"

#include <deque>

#include "host/systems/model/accumulator.hpp"
#include "host/systems/model/predictor.hpp"

namespace tracegap::explanation {
namespace {

/// A search in a small table, counted in entries read.
constexpr u64 kLookUpWork = 8;

/// The divergence is a sum of weighted squares of gaps. With one factor of each square held still,
/// it is linear in the tables' differences, and this finds the coefficients from the leaves up.
class BackwardPass {
 public:
  BackwardPass(const PairedTables& tables, std::span<const Policy::Node> policy,
               std::optional<double> gamma, double least_weight, Budget& budget)
      : tables_(tables),
        predictors_{make_predictor(tables[0]), make_predictor(tables[1])},
        policy_(policy),
        gamma_(gamma),
        least_weight_(least_weight),
        budget_(budget),
        memory_(budget) {}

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
      memory_.release(history.bytes);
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
    std::array<Successors, 2> next{};
    std::size_t branch = 0;
    /// By observation: what more chance of it, with each state, adds to later steps' value.
    std::map<u32, Belief> later{};
    u64 bytes = 0;
  };

  [[nodiscard]] u32 action_at(const History& history) const {
    return static_cast<u32>(policy_[history.node].action);
  }

  void enter(std::size_t node, std::array<Belief, 2> beliefs, double weight, u32 observation,
             double first_chance) {
    History& history =
        path_.emplace_back(History{node, std::move(beliefs), weight, observation, first_chance});
    for (std::size_t side = 0; side < 2; ++side) {
      predictors_[side]->split(history.beliefs[side], action_at(history), history.next[side]);
      for (const Belief& belief : history.next[side].beliefs)
        history.bytes += 3 * belief.capacity() * sizeof(Weighted);
    }
    memory_.add(history.bytes);
  }

  void follow(const History& history, const Policy::Branch& branch) {
    const auto observation = static_cast<u32>(branch.observation);
    std::array<Belief, 2> beliefs;
    std::array<double, 2> chances{};
    for (std::size_t side = 0; side < 2; ++side) {
      const auto& [shown, after] = history.next[side];
      const auto found = std::ranges::lower_bound(shown, observation, {}, &Weighted::index);
      if (found == shown.end() || found->index != observation) return;
      chances[side] = found->weight;
      beliefs[side] = after[found - shown.begin()];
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
    for_each_of_either(
        history.beliefs[0], history.beliefs[1], [&](u32 state, double, double belief) {
          const std::span<const Transition> own = tables_[0].from(state, action);
          double in_first = 0;
          for (const Transition& step : own) in_first += step.probability * on_arrival(0, step);
          worth.push_back({state, in_first});
          if (belief == 0) return;
          // The second's transitions, with the first's observations where it has them.
          double halfway = 0;
          for (const Transition& step : tables_[1].from(state, action)) {
            const Transition* same = transition_to(own, step.next);
            const auto row = same != nullptr
                                 ? tables_.changed_observations(state, action, *same, step)
                                 : std::nullopt;
            const double in_second = on_arrival(1, step);
            const double gain = row ? on_arrival(0, *same) - in_second : 0;
            if (row) shares_.by_row[*row] += belief * step.probability * gain;
            halfway += step.probability * (in_second + gain);
          }
          if (const auto row = tables_.changed_transitions(state, action))
            shares_.by_row[*row] += belief * (in_first - halfway);
        });
    return worth;
  }

  Shares finish(const Belief& worth) {
    for_each_of_either(tables_[0].start, tables_[1].start, [&](u32 state, double p1, double p2) {
      shares_.by_row[{ChangedEntry::Table::kStart}] += (p1 - p2) * weight_of(worth, state);
    });
    return std::move(shares_);
  }

  const PairedTables& tables_;
  std::array<std::unique_ptr<Predictor>, 2> predictors_;
  std::span<const Policy::Node> policy_;
  std::optional<double> gamma_;
  double least_weight_;
  Budget& budget_;
  Budget::Claim memory_;
  std::deque<History> path_;
  Shares shares_;
};

}  // namespace

Shares shares_under(const PairedTables& tables, std::span<const Policy::Node> policy,
                    std::optional<double> gamma, double least_weight, Budget& budget) {
  return BackwardPass(tables, policy, gamma, least_weight, budget).run();
}

}  // namespace tracegap::explanation
