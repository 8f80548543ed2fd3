#include "host/belief/proof/edits.hpp"

#include <algorithm>
#include <unordered_map>

namespace tracegap {
namespace {

/// Scaling a row to sum to 1 moves its entries by less than this share.
constexpr double kScalingError = 1e-13;
/// Nearer rows are found at once by trying every trace, which also gives the widest gap.
constexpr u32 kLeastDistance = 2;

bool is_unedited(double first, double second) {
  return std::abs(first - second) <= kScalingError * first;
}

bool are_unedited(std::span<const Weighted> first, std::span<const Weighted> second) {
  return std::ranges::equal(first, second, [](const Weighted& a, const Weighted& b) {
    return a.index == b.index && is_unedited(a.weight, b.weight);
  });
}

/// Breadth first from the start, keeping the likeliest of the shortest ways to each state.
class EditFinder {
 public:
  EditFinder(const Dynamics& first, const Dynamics& second, Budget& budget)
      : first_(first), second_(second), budget_(budget), memory_(budget) {
    memory_.add(first.states * (sizeof(Way) + 2 * sizeof(u32)));
    ways_.resize(first.states);
  }

  /// The nearest states that have an edited row, the likeliest first.
  std::vector<u32> nearest(u32 furthest) {
    std::vector<u32> level;
    for (const auto& [state, chance] : first_.start) {
      ways_[state] = {0, 0, {}, std::log(chance)};
      level.push_back(state);
    }
    for (u32 distance = 1; !level.empty() && distance <= furthest; ++distance) {
      std::vector<u32> edited;
      std::ranges::copy_if(level, std::back_inserter(edited),
                           [&](u32 state) { return is_edited(state); });
      std::ranges::stable_sort(edited, std::greater(),
                               [&](u32 state) { return ways_[state].log_chance; });
      if (!edited.empty()) return edited;
      level = level_after(level, distance);
    }
    return {};
  }

  [[nodiscard]] std::vector<IndexedStep> way_to(u32 state) const {
    std::vector<IndexedStep> steps;
    for (; ways_[state].distance > 0; state = ways_[state].from) steps.push_back(ways_[state].step);
    std::ranges::reverse(steps);
    return steps;
  }

 private:
  static constexpr u32 kUnreached = ~u32{0};

  struct Way {
    u32 distance = kUnreached;
    u32 from = 0;
    IndexedStep step{};
    double log_chance = 0;
  };

  bool is_edited(u32 state) {
    const auto is_same = [&](const Transition& a, const Transition& b) {
      const auto [entry, fresh] = same_emissions_.try_emplace(u64{a.emission} << 32 | b.emission);
      if (fresh)
        entry->second = are_unedited(first_.emissions[a.emission], second_.emissions[b.emission]);
      return a.next == b.next && is_unedited(a.probability, b.probability) && entry->second;
    };
    for (u32 action = 0; action < first_.actions; ++action) {
      budget_.spend(first_.from(state, action).size());
      if (!std::ranges::equal(first_.from(state, action), second_.from(state, action), is_same))
        return true;
    }
    return false;
  }

  std::vector<u32> level_after(const std::vector<u32>& level, u32 distance) {
    std::vector<u32> next;
    for (const u32 state : level) {
      for (u32 action = 0; action < first_.actions; ++action) {
        for (const Transition& step : first_.from(state, action)) {
          Way& way = ways_[step.next];
          if (way.distance < distance) continue;
          budget_.spend(first_.emissions[step.emission].size());
          const Weighted seen =
              std::ranges::max(first_.emissions[step.emission], {}, &Weighted::weight);
          const double log_chance =
              ways_[state].log_chance + std::log(step.probability * seen.weight);
          if (way.distance == kUnreached) next.push_back(step.next);
          if (way.distance == kUnreached || log_chance > way.log_chance)
            way = {distance, state, {action, seen.index}, log_chance};
        }
      }
    }
    return next;
  }

  const Dynamics& first_;
  const Dynamics& second_;
  Budget& budget_;
  Budget::Claim memory_;
  std::vector<Way> ways_;
  std::unordered_map<u64, bool> same_emissions_;
};

}  // namespace

void follow_edits(TraceWalk& walk, double tolerance, u64 most_work) {
  const AlignedPair& pair = walk.systems().pair();
  const auto* first = std::get_if<Dynamics>(&pair.systems.front());
  const auto* second = std::get_if<Dynamics>(&pair.systems.back());
  if (first == nullptr || second == nullptr || first->states != second->states ||
      !are_unedited(first->start, second->start))
    return;
  EditFinder finder(*first, *second, walk.budget());
  // Any further, and the rows that pass for unedited could add up to a difference.
  const double furthest = std::min<double>(tolerance / (2 * kScalingError), walk.longest_wanted());
  const std::vector<u32> edited = finder.nearest(static_cast<u32>(furthest));
  const auto distance = static_cast<u32>(edited.empty() ? 0 : finder.way_to(edited[0]).size());
  if (distance < kLeastDistance) return;
  walk.completed(distance);
  const u64 end = walk.budget().work() + most_work;
  for (const u32 state : edited) {
    if (const auto there = walk.follow(walk.begin(), finder.way_to(state)))
      walk.extend(*there, [](const Extension&) {});
    walk.finish();
    if (walk.witness() || walk.budget().work() > end) return;
  }
}

}  // namespace tracegap
