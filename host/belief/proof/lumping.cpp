#include "host/belief/proof/lumping.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "host/belief/proof/partition.hpp"
#include "host/systems/model/row_pairs.hpp"

namespace tracegap {
namespace {

double relative_gap(double p, double q) {
  return p == q ? 0 : std::abs(p - q) / (p + q);
}

double largest_gap(std::span<const Weighted> first, std::span<const Weighted> second) {
  double gap = 0;
  for_each_of_either(first, second,
                     [&](u32, double p, double q) { gap = std::max(gap, relative_gap(p, q)); });
  return gap;
}

/// The second model's states and emissions are numbered after the first's.
class Lumper {
 public:
  Lumper(const Dynamics& first, const Dynamics& second, double tolerance, WorkBudget& budget)
      : sides_{&first, &second},
        tolerance_(tolerance),
        budget_(budget),
        memory_(budget),
        partition_(0),
        emission_gaps_(first.emissions.size() + second.emissions.size()) {
    // The partition, and the arrays here that go by state.
    constexpr u64 kStateBytes = 56;
    const u32 states = first.states + second.states;
    const u64 entries = first.transitions.entries() + second.transitions.entries();
    memory_.add(states * kStateBytes + entries * (sizeof(u32) + sizeof(double)));
    partition_ = Partition(states);
    weights_.resize(states);
    list_arrivals();
  }

  void separate(const std::vector<u32>& given) {
    std::vector<u32> states(given.size());
    std::iota(states.begin(), states.end(), 0);
    partition_.split_each(
        states, [&](u32 state) { return given[state]; },
        [&](u32 a, u32 b) { return given[a] != given[b]; });
  }

  /// Returns the largest gap within a group, or nothing once two models' starts disagree on them.
  std::optional<double> refine() {
    const auto is_hopeless = [&] { return sides_[1]->states > 0 && start_gap() > tolerance_; };
    for (u64 used = 1;;) {
      for (; const auto splitter = partition_.next_splitter(); ++used) {
        split_by(*splitter);
        if (std::has_single_bit(used) && is_hopeless()) return std::nullopt;
      }
      if (is_hopeless()) return std::nullopt;
      if (const double gap = split_unlike(); gap <= tolerance_) return gap;
    }
  }

  [[nodiscard]] const std::vector<u32>& groups() const { return partition_.group_of(); }

  double start_gap() {
    for (u32 side = 0; side < 2; ++side) {
      for (const auto& [state, weight] : sides_[side]->start)
        sums_.add(groups()[state + side * sides_[0]->states], weight);
      sums_.drain_sorted(expanded_[side]);
    }
    return largest_gap(expanded_[0], expanded_[1]);
  }

 private:
  /// The chance of a next group and an emission.
  struct Part {
    u32 action;
    u32 group;
    u32 emission;
    double probability;
  };

  [[nodiscard]] u32 emissions_before(u32 side) const {
    return side * static_cast<u32>(sides_[0]->emissions.size());
  }

  [[nodiscard]] std::span<const Weighted> emission(u32 index) const {
    const u32 side = index < emissions_before(1) ? 0 : 1;
    return sides_[side]->emissions[index - emissions_before(side)];
  }

  template <class Visit>
  void for_each_transition(u32 state, Visit visit) {
    const u32 side = state < sides_[0]->states ? 0 : 1;
    const u32 offset = side * sides_[0]->states;
    for (u32 action = 0; action < sides_[0]->actions; ++action) {
      const auto row = sides_[side]->from(state - offset, action);
      budget_.spend(row.size());
      for (const Transition& t : row)
        visit(action, t.next + offset, t.emission + emissions_before(side), t.probability);
    }
  }

  /// An arrival's mark stands for its probability, action and observations in one number.
  void list_arrivals() {
    std::vector<double> emission_marks(emissions_before(1) + sides_[1]->emissions.size());
    for (u32 row = 0; row < emission_marks.size(); ++row) {
      for (const auto& [seen, weight] : emission(row))
        emission_marks[row] += weight * (1 + scatter(~u64{seen}));
    }
    const auto states = static_cast<u32>(weights_.size());
    arrivals_begin_.resize(states + 1);
    for (u32 state = 0; state < states; ++state)
      for_each_transition(state, [&](u32, u32 next, u32, double) { ++arrivals_begin_[next]; });
    std::partial_sum(arrivals_begin_.begin(), arrivals_begin_.end(), arrivals_begin_.begin());
    sources_.resize(arrivals_begin_.back());
    marks_.resize(sources_.size());
    for (u32 state = 0; state < states; ++state) {
      for_each_transition(state, [&](u32 action, u32 next, u32 shown, double probability) {
        const u32 place = --arrivals_begin_[next];
        sources_[place] = state;
        marks_[place] = std::max(probability * emission_marks[shown] * (1 + scatter(action)),
                                 std::numeric_limits<double>::denorm_min());
      });
    }
  }

  void split_by(u32 splitter) {
    touched_.clear();
    for (const u32 next : partition_.members(splitter)) {
      budget_.spend(arrivals_begin_[next + 1] - arrivals_begin_[next] + 1);
      for (u32 i = arrivals_begin_[next]; i < arrivals_begin_[next + 1]; ++i) {
        if (partition_.members(groups()[sources_[i]]).size() == 1) continue;
        if (weights_[sources_[i]] == 0) touched_.push_back(sources_[i]);
        weights_[sources_[i]] += marks_[i];
      }
    }
    // Twice the tolerance leaves room for the rounding of the marks.
    partition_.split_each(
        touched_, [&](u32 state) { return weights_[state]; },
        [&](u32 a, u32 b) { return relative_gap(weights_[a], weights_[b]) > 2 * tolerance_; });
    for (const u32 state : touched_) weights_[state] = 0;
  }

  /// Checks every state against the first of its group, since a sum of marks hides its small terms.
  /// Splits off those that are beyond the tolerance, and returns the largest gap.
  double split_unlike() {
    double largest = 0;
    std::vector<Part> leader;
    std::vector<Part> law;
    for (u32 group = 0; group < partition_.size(); ++group) {
      const std::span<const u32> members = partition_.members(group);
      if (members.size() < 2) continue;
      list_law(members[0], leader);
      touched_.clear();
      for (const u32 state : members.subspan(1)) {
        list_law(state, law);
        const double gap = law_gap(leader, law);
        largest = std::max(largest, gap);
        if (gap > tolerance_) touched_.push_back(state);
      }
      if (!touched_.empty()) partition_.split_off(touched_, [](u32, u32) { return false; });
    }
    return largest;
  }

  void list_law(u32 state, std::vector<Part>& law) {
    law.clear();
    for_each_transition(state, [&](u32 action, u32 next, u32 shown, double probability) {
      law.push_back({action, groups()[next], shown, probability});
    });
    const auto key = [](const Part& p) { return std::tuple{p.action, p.group, p.emission}; };
    consolidate(law, key, &Part::probability);
  }

  double law_gap(std::span<const Part> first, std::span<const Part> second) {
    double gap = 0;
    while (!first.empty() && !second.empty() && gap <= tolerance_) {
      const Part head = first[0];
      const auto take = [&](std::span<const Part>& law) {
        std::size_t size = 0;
        while (size < law.size() && law[size].action == head.action &&
               law[size].group == head.group)
          ++size;
        return std::exchange(law, law.subspan(size)).first(size);
      };
      gap = std::max(gap, outcomes_gap({take(first), take(second)}));
    }
    return first.size() == second.size() ? gap : 1;
  }

  /// Between the parts of one action and next group.
  double outcomes_gap(const std::array<std::span<const Part>, 2>& parts) {
    // Parts that pair off need not be multiplied out, which a dense model could not afford.
    if (parts[0].size() == parts[1].size()) {
      double gap = 0;
      for (std::size_t i = 0; i < parts[0].size() && gap <= tolerance_; ++i) {
        gap = std::max(gap, relative_gap(parts[0][i].probability, parts[1][i].probability) +
                                emission_gap(parts[0][i].emission, parts[1][i].emission));
      }
      if (gap <= tolerance_) return gap;
    }
    for (std::size_t side = 0; side < 2; ++side) {
      for (const Part& part : parts[side]) {
        budget_.spend(emission(part.emission).size());
        for (const auto& [seen, weight] : emission(part.emission))
          sums_.add(seen, weight * part.probability);
      }
      sums_.drain_sorted(expanded_[side]);
    }
    return largest_gap(expanded_[0], expanded_[1]);
  }

  double emission_gap(u32 first, u32 second) {
    return first == second ? 0 : emission_gaps_.get(first, second, [&] {
      budget_.spend(emission(first).size());
      return largest_gap(emission(first), emission(second));
    });
  }

  std::array<const Dynamics*, 2> sides_;
  double tolerance_;
  WorkBudget& budget_;
  WorkBudget::Claim memory_;
  Partition partition_;
  std::vector<u32> arrivals_begin_;  ///< By next state, into `sources_` and `marks_`.
  std::vector<u32> sources_;
  std::vector<double> marks_;
  std::vector<double> weights_;  ///< By state, its marks into the splitter.
  std::vector<u32> touched_;
  EmissionPairCache emission_gaps_;
  Accumulator sums_;
  std::array<std::vector<Weighted>, 2> expanded_;
};

}  // namespace

double scatter(u64 key) {
  return static_cast<double>(hashed(0, key) >> 11) * 0x1p-53;
}

std::vector<u32> lump_states(const Dynamics& dynamics, const std::vector<u32>& groups,
                             double tolerance, WorkBudget& budget) {
  const Dynamics none;
  Lumper lumper(dynamics, none, tolerance, budget);
  lumper.separate(groups);
  lumper.refine();
  return lumper.groups();
}

std::optional<Lumping> lump_together(const Dynamics& first, const Dynamics& second,
                                     double tolerance, WorkBudget& budget) {
  Lumper lumper(first, second, tolerance, budget);
  const auto gap = lumper.refine();
  if (!gap) return std::nullopt;
  return Lumping{lumper.groups(), std::max(*gap, lumper.start_gap())};
}

}  // namespace tracegap
