#include "host/belief/bounds/collision_bound.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <tuple>

#include "host/belief/bounds/scoring.hpp"
#include "host/systems/model/row_pairs.hpp"

namespace tracegap {
namespace {

using BySide = std::array<double, 2>;

/// A second or two.
constexpr u64 kMostCollisionWork = 200'000'000;
/// A thread takes blocks of this many states at once, whose rows stay in its cache.
constexpr std::size_t kTaskStates = 2048;
/// Of a sum near 1, for each step and each term.
constexpr double kCollisionRounding = 2e-14;
constexpr double kFloatRounding = 1 + 1e-6;

// The bound holds whatever these five are. They were chosen on public models.

/// A flow is stray by its excess if it is over this many times the other model's, and small enough
/// for its square to be a saving.
constexpr double kStrayRatio = 4;
constexpr double kLargestStray = 0.25;
/// What the regular flows pay beyond 2, so that their gap and the strays' can be taken apart.
constexpr double kLeastSurplus = 0.3;
/// The scale's margin, which pays for states that lose unequal shares to strays. What discounting
/// does not take back compounds, so that part is spread over the steps.
constexpr double kMostMargin = 0.07;
constexpr double kMarginOfAllSteps = 0.7;

/// Calls `visit(next, observation, chances)` for each flow of either model from a state.
template <class Visit>
void for_each_flow(const PairedDynamics& models, u32 state, u32 action, Visit visit) {
  const Dynamics& first = models.owner(0, state);
  const Dynamics& second = models.owner(1, state);
  const auto shown = [](const Dynamics& model, const Transition& step) {
    return step.probability > 0 ? model.emissions[step.emission] : BeliefView();
  };
  for_each_next(first.from(state, action), second.from(state, action),
                [&](u32 next, const Transition& a, const Transition& b) {
                  for_each_of_either(
                      shown(first, a), shown(second, b), [&](u32 observation, double p, double q) {
                        visit(next, observation, BySide{a.probability * p, b.probability * q});
                      });
                });
}

/// Works out one level's costs from the next's, a block and an action at a time.
class alignas(64) CostBackUp {
 public:
  using Level = CollisionBound::Level;

  CostBackUp(const PairedDynamics& models, double gamma, u64 max_bytes)
      : models_(models), gamma_(gamma), max_bytes_(max_bytes) {
    require_room();
    places_.resize(models.observations);
    likeliest_.resize(models.observations);
  }

  /// Raises the states' costs to this action's. The regular flows pay `price` for their gap.
  /// Returns the work done.
  u64 raise(std::span<const u32> states, u32 action, const Level& later, double price,
            Level& level) {
    if (states.empty()) return 0;
    work_ = 0;
    rows_.clear();
    outcomes_.clear();
    BySide strays{};
    for (const u32 state : states) {
      const Row& row = read_row(state, action, later);
      strays = {strays[0] + row.stray[0], strays[1] + row.stray[1]};
      require_room();
    }
    // A loss that all the states share moves no belief.
    const double whole = static_cast<double>(states.size()) * kFloatRounding;
    const double gauge = std::sqrt((whole - strays[0]) / (whole - strays[1]));
    const std::size_t payer = strays[0] > strays[1] ? 0 : 1;
    std::size_t begin = 0;
    for (std::size_t i = 0; i < states.size(); ++i) {
      const Row& row = rows_[i];
      const auto outcomes = std::span(outcomes_).subspan(begin, row.outcomes_end - begin);
      begin = row.outcomes_end;
      const BySide regular = regular_costs(row, price, level.scale, gauge, payer);
      for (std::size_t side = 0; side < 2; ++side) {
        double cost = regular[side] + gamma_ * future_cost(outcomes, side, later.scale);
        if (row.stray[side] > 0) {
          const double surplus = (price - 2) * (strays[side] / (strays[0] + strays[1]));
          cost += stray_cost(row, outcomes, side, surplus);
        }
        float& most = level.costs[states[i]][side];
        most = std::max(most, static_cast<float>(cost * kFloatRounding));
      }
    }
    for (const Outcome& outcome : outcomes_) likeliest_[outcome.observation] = {};
    return work_;
  }

 private:
  /// The flows of a row that show one observation.
  struct Outcome {
    BySide chance{};
    BySide stray{};
    BySide later_cost{};
    u32 observation = 0;
  };

  struct Row {
    BySide stray{};
    double hellinger = 0;  ///< The squared distance between the roots of the regular flows.
    std::size_t outcomes_end = 0;
  };

  /// With room for the vectors to double.
  void require_room() const {
    if (models_.observations * (sizeof(std::size_t) + sizeof(BySide)) +
            2 * (rows_.size() * sizeof(Row) + outcomes_.size() * sizeof(Outcome)) >
        max_bytes_)
      throw WorkBudget::OutOfMemory();
  }

  const Row& read_row(u32 state, u32 action, const Level& later) {
    const std::size_t begin = outcomes_.size();
    Row& row = rows_.emplace_back();
    u64 flows = 0;
    for_each_flow(models_, state, action, [&](u32 next, u32 observation, BySide chances) {
      ++flows;
      std::size_t& place = places_[observation];
      if (place < begin || place >= outcomes_.size() ||
          outcomes_[place].observation != observation) {
        place = outcomes_.size();
        outcomes_.emplace_back().observation = observation;
      }
      Outcome& outcome = outcomes_[place];
      for (std::size_t side = 0; side < 2; ++side) {
        outcome.chance[side] += chances[side];
        outcome.later_cost[side] += chances[side] * later.costs[next][side];
      }
      const std::size_t more = chances[0] > chances[1] ? 0 : 1;
      if (chances[more] > kStrayRatio * chances[1 - more] && chances[more] < kLargestStray) {
        outcome.stray[more] += chances[more] - chances[1 - more];
        row.stray[more] += chances[more] - chances[1 - more];
      } else if (chances[0] != chances[1]) {
        const double gap = std::sqrt(chances[0]) - std::sqrt(chances[1]);
        row.hellinger += gap * gap;
      }
    });
    work_ += flows + 1;
    for (const Outcome& outcome : std::span(outcomes_).subspan(begin)) {
      BySide& most = likeliest_[outcome.observation];
      most = {std::max(most[0], outcome.chance[0]), std::max(most[1], outcome.chance[1])};
    }
    row.outcomes_end = outcomes_.size();
    return row;
  }

  /// Costs e with  price Σ (X √z₁ - gauge Y √z₂)² ≤ scale (X - Y)² + e₁ X² + e₂ Y²  for all X and Y
  /// of one sign. They fall on `payer` where they can, since only its larger cost counts there.
  static BySide regular_costs(const Row& row, double price, double scale, double gauge,
                              std::size_t payer) {
    const double overlap = 1 - (row.stray[0] + row.stray[1] + row.hellinger) / 2;
    const double cross = std::max(scale - price * gauge * overlap, 0.0);
    const BySide room{scale - price * (1 - row.stray[0]),
                      scale - price * gauge * gauge * (1 - row.stray[1])};
    const double spared = std::max(room[1 - payer], cross / 2);
    BySide costs{};
    costs[1 - payer] = spared - room[1 - payer];
    costs[payer] = std::max((cross > 0 ? cross * (cross / spared) : 0) - room[payer], 0.0);
    return costs;
  }

  /// What the strays add to this step's reward.
  [[nodiscard]] double stray_cost(const Row& row, std::span<const Outcome> outcomes,
                                  std::size_t side, double surplus) const {
    double cost = row.stray[side] * row.stray[side];
    double widest = 0;
    for (const Outcome& outcome : outcomes) {
      cost += outcome.stray[side] * outcome.stray[side];
      const BySide& most = likeliest_[outcome.observation];
      const bool all_stray = most[1 - side] == 0 && most[side] < kLargestStray;
      if (!all_stray) widest = std::max(widest, outcome.stray[side]);
    }
    return cost + widest * widest / std::max(surplus, std::numeric_limits<double>::denorm_min());
  }

  /// An outcome's future counts by the other model's chance of showing it, and those add up to 1.
  [[nodiscard]] double future_cost(std::span<const Outcome> outcomes, std::size_t side,
                                   double later_scale) const {
    double dearest = 0;
    double its_chance = 0;
    double next_dearest = 0;
    for (const Outcome& outcome : outcomes) {
      const double chance = likeliest_[outcome.observation][1 - side];
      if (chance == 0) continue;
      const double cost = outcome.later_cost[side] + later_scale * outcome.stray[side];
      next_dearest = std::max(next_dearest, std::min(cost, dearest));
      if (cost > dearest) std::tie(dearest, its_chance) = std::pair(cost, chance);
    }
    return next_dearest + its_chance * (dearest - next_dearest);
  }

  const PairedDynamics& models_;
  double gamma_;
  u64 max_bytes_;
  u64 work_ = 0;
  std::vector<Row> rows_;
  std::vector<Outcome> outcomes_;
  std::vector<std::size_t> places_;  ///< By observation, in `outcomes_`. Stale ones are ignored.
  std::vector<BySide> likeliest_;    ///< By observation: its greatest chance from the block.
};

}  // namespace

CollisionBound::CollisionBound(const AlignedPair& pair, u32 steps, double gamma, u64 max_bytes,
                               const kernels::Workers& workers,
                               const std::function<bool()>& keep_going) {
  const PairedDynamics models{
      {std::get_if<Dynamics>(&pair.systems.front()), std::get_if<Dynamics>(&pair.systems.back())},
      pair.observations.size()};
  if (models.sides[0] == nullptr || models.sides[1] == nullptr || steps < 2) return;
  WorkBudget budget(max_bytes, keep_going);
  WorkBudget::attempt([&] { work_out(models, steps, gamma, workers, budget); });
}

void CollisionBound::work_out(const PairedDynamics& models, u32 steps, double gamma,
                              const kernels::Workers& workers, WorkBudget& budget) {
  const StateBlocks reached = state_blocks(models, steps - 1, budget);
  const Rows<u32>& blocks = reached.blocks;
  WorkBudget::Claim memory(budget);
  memory.add((models.states() + blocks.entries()) * sizeof(u32) +
             blocks.size() * sizeof(std::size_t));
  // Where each task's blocks begin.
  std::vector<std::size_t> tasks{0};
  for (std::size_t block = 0, states = 0; block < blocks.size(); ++block) {
    states += blocks[block].size();
    if (states < kTaskStates && block + 1 < blocks.size()) continue;
    tasks.push_back(block + 1);
    states = 0;
  }
  const u64 scratch_bytes = budget.free_bytes() / 2;
  memory.add(scratch_bytes);
  std::vector<CostBackUp> back_ups;
  const std::size_t threads = std::min(workers.size(), blocks.size());
  while (back_ups.size() < threads) back_ups.emplace_back(models, gamma, scratch_bytes / threads);
  const auto new_level = [&](double scale) {
    memory.add(sizeof(Level) + models.states() * sizeof(Level::Costs));
    budget.spend(models.states());
    return Level{scale, std::vector<Level::Costs>(models.states())};
  };
  const double margin = std::min(kMostMargin, 1 / gamma - 1 + kMarginOfAllSteps / steps);
  by_steps_left_.push_back(new_level(0));
  for (u32 depth = steps - 1; depth > 0; --depth) {
    const u64 work_before = budget.work();
    const Level& later = by_steps_left_.back();
    const double price = std::max(2 + kLeastSurplus, gamma * later.scale);
    Level level = new_level(price * (1 + margin));
    for (std::size_t first = 0; first + 1 < tasks.size(); first += threads) {
      for (u32 action = 0; action < models.actions(); ++action) {
        std::atomic<u64> work = 0;
        workers.for_ranges(
            std::min(threads, tasks.size() - 1 - first), 1,
            [&](std::size_t i, std::size_t, std::size_t) {
              for (std::size_t block = tasks[first + i]; block < tasks[first + i + 1]; ++block)
                work +=
                    back_ups[i].raise(reached.states(block, depth), action, later, price, level);
            });
        budget.spend(work);
      }
    }
    by_steps_left_.push_back(std::move(level));
    if (budget.work() - work_before > kMostCollisionWork / depth) return;
  }
}

u64 CollisionBound::bytes() const {
  return by_steps_left_.empty()
             ? 0
             : by_steps_left_.size() * by_steps_left_[0].costs.size() * sizeof(Level::Costs);
}

double CollisionBound::bound(BeliefView first, BeliefView second, u32 steps_left) const {
  if (!helps(steps_left)) return kInfinite;
  const Level& level = by_steps_left_[steps_left];
  double overlap = 0;
  double cost = 0;
  for_each_of_either(first, second, [&](u32 state, double p, double q) {
    overlap += std::sqrt(p * q);
    cost += p * level.costs[state][0] + q * level.costs[state][1];
  });
  const double rounding =
      kCollisionRounding * (steps_left + std::sqrt(static_cast<double>(first.size())));
  return level.scale * (std::max(1 - overlap * overlap, 0.0) + rounding) + cost;
}

}  // namespace tracegap
