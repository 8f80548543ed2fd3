#include "host/equivalence/lumping.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "host/model/accumulator.hpp"

namespace tracegap {
namespace {

double largest_gap(std::span<const Weighted> first, std::span<const Weighted> second) {
  double gap = 0;
  for_each_of_either(first, second, [&](u32, double p, double q) {
    if (p != q) gap = std::max(gap, std::abs(p - q) / (p + q));
  });
  return gap;
}

/// The second model's states are numbered after the first's.
class Lumper {
 public:
  Lumper(const Dynamics& first, const Dynamics& second, std::vector<u32> groups)
      : sides_{&first, &second}, groups_(std::move(groups)), order_(groups_.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    for (u32 side = 0; side < 2; ++side) {
      for (std::size_t row = 0; row < sides_[side]->emissions.size(); ++row) {
        double& mark = emission_marks_[side].emplace_back();
        for (const auto& [seen, weight] : sides_[side]->emissions[row])
          mark += weight * scatter(~u64{seen});
      }
    }
  }

  /// Splits the groups by a fingerprint of where their states lead. Returns whether any split.
  bool refine(double tolerance) {
    std::vector<std::pair<u32, double>> marks(groups_.size());
    for (u32 state = 0; state < marks.size(); ++state) {
      marks[state].first = groups_[state];
      for (u32 action = 0; action < sides_[0]->actions; ++action) {
        for_each_transition(state, action, [&](u32 side, const Transition& transition, u32 group) {
          marks[state].second += transition.probability *
                                 emission_marks_[side][transition.emission] *
                                 scatter(u64{action} << 32 | group);
        });
      }
    }
    std::ranges::sort(order_, {}, [&](u32 state) { return marks[state]; });
    const u32 before = std::exchange(count_, 0);
    for (std::size_t i = 0; i < order_.size(); ++i) {
      const auto [group, mark] = marks[order_[i]];
      if (i == 0 || marks[order_[i - 1]].first != group ||
          mark - marks[order_[i - 1]].second > 4 * tolerance * mark) {
        ++count_;
      }
      groups_[order_[i]] = count_ - 1;
    }
    return count_ > before;
  }

  [[nodiscard]] const std::vector<u32>& groups() const { return groups_; }

  [[nodiscard]] double start_gap() const {
    std::array<std::vector<Weighted>, 2> starts;
    for (u32 side = 0; side < 2; ++side) {
      for (const auto& [state, weight] : sides_[side]->start) {
        starts[side].push_back({groups_[state + side * sides_[0]->states], weight});
      }
      consolidate(starts[side]);
    }
    return largest_gap(starts[0], starts[1]);
  }

  /// Checks every state against the first of its group, since fingerprints prove nothing.
  [[nodiscard]] double step_gap() const {
    double gap = 0;
    for (u32 action = 0; action < sides_[0]->actions; ++action) {
      Law leader;
      for (std::size_t i = 0; i < order_.size(); ++i) {
        Law law = law_of(order_[i], action);
        if (i == 0 || groups_[order_[i]] != groups_[order_[i - 1]]) {
          leader = std::move(law);
          continue;
        }
        if (law.size() != leader.size()) return 1;
        for (std::size_t k = 0; k < law.size(); ++k) {
          if (law[k].first != leader[k].first) return 1;
          gap = std::max(gap, largest_gap(law[k].second, leader[k].second));
        }
      }
    }
    return gap;
  }

 private:
  /// For each next group in order, the chance of each observation with it.
  using Law = std::vector<std::pair<u32, std::vector<Weighted>>>;

  template <class Visit>
  void for_each_transition(u32 state, u32 action, Visit visit) const {
    const u32 side = state < sides_[0]->states ? 0 : 1;
    const u32 offset = side * sides_[0]->states;
    for (const Transition& transition : sides_[side]->from(state - offset, action)) {
      visit(side, transition, groups_[transition.next + offset]);
    }
  }

  [[nodiscard]] Law law_of(u32 state, u32 action) const {
    Law parts;
    for_each_transition(state, action, [&](u32 side, const Transition& transition, u32 group) {
      std::vector<Weighted>& chances = parts.emplace_back(group, 0).second;
      for (const auto& [seen, weight] : sides_[side]->emissions[transition.emission]) {
        chances.push_back({seen, weight * transition.probability});
      }
    });
    std::ranges::stable_sort(parts, {}, &Law::value_type::first);
    Law law;
    for (auto& [group, chances] : parts) {
      if (law.empty() || law.back().first != group) law.emplace_back(group, 0);
      law.back().second.insert(law.back().second.end(), chances.begin(), chances.end());
    }
    for (auto& [group, chances] : law) consolidate(chances);
    return law;
  }

  std::array<const Dynamics*, 2> sides_;
  std::array<std::vector<double>, 2> emission_marks_;
  std::vector<u32> groups_;
  std::vector<u32> order_;  ///< The states by group.
  u32 count_ = 1;
};

}  // namespace

double scatter(u64 key) {
  for (int round = 0; round < 3; ++round) key = (key ^ key >> 31) * 0x9e3779b97f4a7c15 + 1;
  return static_cast<double>(key >> 11) * 0x1p-53;
}

std::vector<u32> lump_states(const Dynamics& dynamics, std::vector<u32> groups,
                             const std::function<void()>& on_progress) {
  constexpr double kTolerance = 1e-12;
  const Dynamics none;
  Lumper lumper(dynamics, none, std::move(groups));
  while (lumper.refine(kTolerance)) {
    if (on_progress) on_progress();
  }
  std::vector<u32> found = lumper.groups();
  if (lumper.step_gap() > kTolerance) std::iota(found.begin(), found.end(), 0);
  return found;
}

std::optional<double> gap_after_lumping(const Dynamics& first, const Dynamics& second,
                                        double tolerance) {
  // A long chain splits one group a round. The general search does better there.
  constexpr u64 kMostWork = 600'000'000;
  const u64 round_work = first.transitions.entries() + second.transitions.entries() +
                         u64{16} * (first.states + second.states);
  Lumper lumper(first, second, std::vector<u32>(first.states + second.states));
  for (u64 work = 0; lumper.refine(tolerance); work += round_work) {
    if (work > kMostWork || lumper.start_gap() > tolerance) return std::nullopt;
  }
  const double gap = std::max(lumper.start_gap(), lumper.step_gap());
  return gap <= tolerance ? std::optional(gap) : std::nullopt;
}

}  // namespace tracegap
