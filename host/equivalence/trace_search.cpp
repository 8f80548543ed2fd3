#include "host/equivalence/trace_search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "host/equivalence/lumping.hpp"
#include "host/equivalence/span.hpp"
#include "host/model/accumulator.hpp"

namespace tracegap {
namespace {

struct Link {
  u32 parent;
  IndexedStep step;
};

struct Prefix {
  u32 link;
  std::array<Belief, 2> beliefs;
  /// The trace's probabilities, scaled to sum to 1 in size. Unscaled, they would underflow.
  std::array<double, 2> shares;
  double doubt;  ///< How far apart rounding in a PSR could have put the shares.
};

u64 prefix_bytes(const Prefix& prefix) {
  return sizeof(Prefix) + (prefix.beliefs[0].size() + prefix.beliefs[1].size()) * sizeof(Weighted);
}

/// Marks the observations that leave few states possible, if most do. Their beliefs are kept in
/// spans of their own, which stay small where one span for all would fill in.
std::vector<bool> telling_observations(const AlignedPair& pair) {
  std::vector<bool> telling(pair.observations.size());
  std::vector<u64> possible(telling.size());
  u64 states = 0;
  for (const System& system : pair.systems) {
    const auto* dynamics = std::get_if<Dynamics>(&system);
    if (dynamics == nullptr) return telling;
    states += dynamics->states;
    std::vector<std::vector<u32>> emissions(dynamics->states);
    for (std::size_t row = 0; row < dynamics->transitions.size(); ++row) {
      for (const Transition& transition : dynamics->transitions[row]) {
        std::vector<u32>& known = emissions[transition.next];
        if (known.empty() || known.back() != transition.emission)
          known.push_back(transition.emission);
      }
    }
    std::vector<u32> counted_for(telling.size(), ~u32{0});
    for (u32 state = 0; state < dynamics->states; ++state) {
      for (const u32 emission : emissions[state]) {
        for (const Weighted& seen : dynamics->emissions[emission]) {
          if (std::exchange(counted_for[seen.index], state) != state) ++possible[seen.index];
        }
      }
    }
  }
  if (std::accumulate(possible.begin(), possible.end(), u64{0}) > 4 * states) return telling;
  for (std::size_t i = 0; i < telling.size(); ++i) telling[i] = 4 * possible[i] <= states;
  return telling;
}

class Searcher {
 public:
  Searcher(const Predictors& systems, const TraceSearchLimits& limits)
      : systems_(systems),
        limits_(limits),
        telling_(telling_observations(systems.pair())),
        psr_error_(std::max(1e-13, 1e-4 * limits.tolerance)) {}

  TraceSearch run() && {
    offer({0, {}}, {systems_[0].start(), systems_[1].start()}, {0.5, 0.5}, 0);
    for (u32 length = 0; length < limits_.longest && !next_.empty() && !result_.found; ++length) {
      const std::vector<Prefix> level = std::exchange(next_, {});
      const bool at_reset = length == 0 && systems_.pair().reset_step;
      for (const Prefix& prefix : level) {
        for (u32 action = 0; action < (at_reset ? 1 : systems_.pair().actions.size()); ++action) {
          extend(prefix, action, length + 1 < limits_.longest);
          if (must_stop()) return std::move(result_);
        }
      }
      for (const Prefix& prefix : level) bytes_ -= prefix_bytes(prefix);
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool is_psr(std::size_t side) const {
    return std::holds_alternative<LinearDynamics>(systems_.pair().systems[side]);
  }

  bool must_stop() {
    if (bytes_ > limits_.max_bytes) {
      result_.end = TraceSearch::End::kOutOfMemory;
    } else if (limits_.keep_going && !limits_.keep_going()) {
      result_.end = TraceSearch::End::kStopped;
    }
    return result_.end != TraceSearch::End::kFinished;
  }

  void extend(const Prefix& prefix, u32 action, bool goes_on) {
    for (std::size_t side = 0; side < 2; ++side) {
      systems_[side].split(prefix.beliefs[side], action, successors_[side]);
    }
    std::array<std::size_t, 2> places{};
    for_each_of_either(
        successors_[0].chances, successors_[1].chances, [&](u32 observation, double p1, double p2) {
          const Link link{prefix.link, {action, observation}};
          const double first = prefix.shares[0] * p1;
          const double second = prefix.shares[1] * p2;
          const double size = std::abs(first) + std::abs(second);
          const double relative = size > 0 ? std::abs(first - second) / size : 0;
          ++result_.checked;
          double doubt = prefix.doubt;
          if (relative <= limits_.tolerance) {
            result_.largest_passed = std::max(result_.largest_passed, relative);
          } else {
            doubt += (std::abs(first) * step_doubt(prefix, 0, link.step, p1) +
                      std::abs(second) * step_doubt(prefix, 1, link.step, p2)) /
                     size;
          }
          if (relative > limits_.tolerance + doubt) {
            doubt = consider(link, {p1, p2}, {first / size, second / size}, doubt);
          }
          if (goes_on && !result_.found && first != 0 && second != 0 && relative < 0.5) {
            offer(link, {successors_[0].beliefs[places[0]], successors_[1].beliefs[places[1]]},
                  {first / size, second / size}, doubt);
          }
          places[0] += p1 != 0 ? 1 : 0;
          places[1] += p2 != 0 ? 1 : 0;
        });
  }

  [[nodiscard]] double step_doubt(const Prefix& prefix, std::size_t side, const IndexedStep& step,
                                  double chance) const {
    if (chance == 0) return 0;
    return psr_error_ * systems_[side].largest_term(prefix.beliefs[side], step) / std::abs(chance);
  }

  /// Takes a rough doubt, and returns the one that it worked out.
  double consider(const Link& link, std::array<double, 2> last_step, std::array<double, 2> shares,
                  double doubt) {
    const auto gap = [](const std::array<double, 2>& pair) { return std::abs(pair[0] - pair[1]); };
    if (result_.found && gap(last_step) <= gap(result_.found->last_step) * (1 + 1e-9)) return doubt;
    for (std::size_t side = 0; side < 2; ++side) {
      // A PSR may have rounded a tiny chance down to 0.
      if (is_psr(side) && last_step[side] == 0 && gap(last_step) < 1e3 * psr_error_) return doubt;
    }
    std::vector<IndexedStep> steps{link.step};
    for (u32 at = link.parent; at != 0; at = links_[at].parent) steps.push_back(links_[at].step);
    std::ranges::reverse(steps);
    // A PSR's terms cancel, so it cannot give a rare trace's probability to many digits.
    doubt = 0;
    for (std::size_t side = 0; side < 2; ++side) {
      if (shares[side] == 0) continue;
      doubt += std::abs(shares[side]) * systems_[side].sensitivity(steps, psr_error_);
    }
    if (gap(shares) > limits_.tolerance + doubt) {
      result_.found = {std::move(steps), last_step, gap(shares)};
    }
    return doubt;
  }

  void offer(const Link& link, std::array<BeliefView, 2> beliefs, std::array<double, 2> shares,
             double doubt) {
    joined_.clear();
    for (u32 side = 0; side < 2; ++side) {
      for (const auto& [index, weight] : beliefs[side]) {
        const double value = weight * shares[side];
        if (!std::isfinite(value)) return;
        if (value != 0) joined_.push_back({index + side * systems_[0].dimension(), value});
      }
    }
    if (!links_.empty()) {
      const u32 observation = link.step.observation;
      const auto noise = [this](u32 index) {
        return is_psr(index < systems_[0].dimension() ? 0 : 1) ? psr_error_ : 0;
      };
      Span& span =
          spans_.try_emplace(telling_[observation] ? observation : ~u32{0}, noise).first->second;
      bytes_ -= span.bytes();
      const bool added = span.insert(joined_);
      bytes_ += span.bytes();
      if (!added) return;
    }
    next_.push_back({static_cast<u32>(links_.size()),
                     {Belief(beliefs[0].begin(), beliefs[0].end()),
                      Belief(beliefs[1].begin(), beliefs[1].end())},
                     shares,
                     doubt});
    links_.push_back(link);
    bytes_ += prefix_bytes(next_.back()) + sizeof(Link);
  }

  const Predictors& systems_;
  const TraceSearchLimits& limits_;
  std::vector<bool> telling_;
  std::unordered_map<u32, Span> spans_;
  double psr_error_;
  std::vector<Link> links_;
  std::vector<Prefix> next_;
  std::array<Successors, 2> successors_;
  std::vector<Weighted> joined_;
  u64 bytes_ = 0;
  TraceSearch result_;
};

}  // namespace

TraceSearch find_separating_trace(const Predictors& systems, const TraceSearchLimits& limits) {
  const auto* first = std::get_if<Dynamics>(&systems.pair().systems.front());
  const auto* second = std::get_if<Dynamics>(&systems.pair().systems.back());
  if (first != nullptr && second != nullptr) {
    // Errors add up along a trace, so a step gets a small part of the tolerance.
    const auto gap = gap_after_lumping(*first, *second, std::max(limits.tolerance / 1000, 1e-15));
    if (gap) return {.found = {}, .largest_passed = *gap};
  }
  return Searcher(systems, limits).run();
}

}  // namespace tracegap
