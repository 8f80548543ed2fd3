#include "host/systems/model/filter.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "host/systems/model/accumulator.hpp"
#include "kernels/beliefs/filter.hpp"

namespace tracegap {
namespace {

using kernels::DenseRows;

/// A larger dense table misses the cache, and is no quicker than a sparse one.
constexpr u64 kMostDenseBytes = 8 << 20;
/// A sparse entry costs as much as this many dense ones: in a forecast, and in a transition.
constexpr u64 kShownEntryCost = 8;
constexpr u64 kTransitionCost = 16;
/// In nanoseconds: an entry of a belief, whatever its rows hold; and an entry of a sparse row.
constexpr double kEntryWork = 4;
constexpr double kSparseEntryWork = 0.5;
/// Smaller sums have no reciprocal.
constexpr double kLeastInvertible = 1e-300;

/// The entry is made in place, since copying one from the stack stalls the loop.
void add_in_order(Belief& belief, u32 state, double weight) {
  if (weight == 0) return;
  if (belief.empty() || belief.back().index != state) belief.emplace_back().index = state;
  belief.back().weight += weight;
}

struct WeightedArrival {
  u32 next;
  u32 emission;
  double weight;
};

/// By next state. Valid until this thread's next call.
std::span<const WeightedArrival> arrivals_from(const Dynamics& dynamics, BeliefView belief,
                                               u32 action) {
  thread_local struct {
    std::vector<WeightedArrival> found;
    std::vector<u32> latest;
  } scratch;
  std::vector<WeightedArrival>& found = scratch.found;
  std::vector<u32>& latest = scratch.latest;
  found.clear();
  if (latest.size() < dynamics.states) latest.resize(dynamics.states);
  for (const auto& [state, weight] : belief) {
    for (const Transition& transition : dynamics.from(state, action)) {
      u32& place = latest[transition.next];
      if (place >= found.size() || found[place].next != transition.next ||
          found[place].emission != transition.emission) {
        place = static_cast<u32>(found.size());
        found.push_back({transition.next, transition.emission, 0});
      }
      found[place].weight += weight * transition.probability;
    }
  }
  if (!std::ranges::is_sorted(found, {}, &WeightedArrival::next))
    std::ranges::sort(found, {}, &WeightedArrival::next);
  return found;
}

}  // namespace

std::vector<Arrival> arrivals_of(const Dynamics& dynamics, u32 action) {
  std::vector<Arrival> arrivals;
  std::vector<u32> latest(dynamics.states, ~u32{0});
  for (u32 state = 0; state < dynamics.states; ++state) {
    for (const Transition& transition : dynamics.from(state, action)) {
      if (std::exchange(latest[transition.next], transition.emission) != transition.emission)
        arrivals.push_back({transition.next, transition.emission});
    }
  }
  std::ranges::sort(arrivals);
  arrivals.erase(std::ranges::unique(arrivals).begin(), arrivals.end());
  return arrivals;
}

u32 place_of(const Transition& transition, std::span<const Arrival> arrivals) {
  const Arrival wanted{transition.next, transition.emission};
  return static_cast<u32>(std::ranges::lower_bound(arrivals, wanted) - arrivals.begin());
}

Filter::Filter(const Dynamics& dynamics, u32 observations, u64 max_bytes)
    : dynamics_(dynamics), observations_(observations) {
  tabulate_shown(max_bytes);
  tabulate_emitted(std::min(max_bytes - bytes(), kMostDenseBytes));
  if (!emitted_.empty()) tabulate_moves(std::min(max_bytes - bytes(), kMostDenseBytes));
  if (!shown_) return;
  const auto mean = [&](u64 entries) {
    return static_cast<double>(entries) / static_cast<double>(dynamics.transitions.size());
  };
  forecast_work_ =
      kSparseEntryWork * mean(dense_shown_.empty()
                                  ? shown_->columns.size()
                                  : dense_shown_.bytes() / sizeof(double) / kShownEntryCost);
  update_work_ = kEntryWork + (dense_moves_.empty() ? 2 * mean(dynamics.transitions.entries())
                                                    : 2.0 * dynamics.states / kTransitionCost) *
                                  kSparseEntryWork;
}

u64 Filter::bytes() const {
  u64 bytes = dense_shown_.bytes() + emitted_.size() * sizeof(double);
  for (const DenseMoves& moves : dense_moves_) bytes += moves.chances.bytes();
  if (!shown_) return bytes;
  return bytes + (shown_->bounds.size() + shown_->columns.size()) * sizeof(u32) +
         shown_->chances.size() * sizeof(double);
}

void Filter::tabulate_shown(u64 max_bytes) {
  constexpr u64 kEntryBytes = sizeof(u32) + sizeof(double);
  const std::size_t rows = dynamics_.transitions.size();
  u64 work = 0;
  u64 most_entries = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    u64 terms = 0;
    for (const Transition& transition : dynamics_.transitions[row])
      terms += dynamics_.emissions[transition.emission].size();
    work += terms;
    most_entries += std::min<u64>(terms, observations_);
    if (work > max_bytes || most_entries > ~u32{0} ||
        most_entries * kEntryBytes + (rows + 1) * sizeof(u32) > max_bytes)
      return;
  }
  Shown shown;
  reserve_large(shown.bounds, rows + 1);
  reserve_large(shown.columns, most_entries);
  reserve_large(shown.chances, most_entries);
  std::vector<Weighted> mixture;
  for (u32 state = 0; state < dynamics_.states; ++state) {
    for (u32 action = 0; action < dynamics_.actions; ++action) {
      shown.bounds.push_back(static_cast<u32>(shown.columns.size()));
      const std::span<const Transition> moves = dynamics_.from(state, action);
      const bool is_certain = moves.size() == 1 && moves[0].probability == 1;
      if (!is_certain) predict_by_emission(std::array{Weighted{state, 1}}, action, mixture);
      for (const auto& [observation, chance] :
           is_certain ? dynamics_.emissions[moves[0].emission] : BeliefView(mixture)) {
        shown.columns.push_back(action * observations_ + observation);
        shown.chances.push_back(chance);
      }
    }
  }
  shown.bounds.push_back(static_cast<u32>(shown.columns.size()));
  shown_ = std::move(shown);

  const u64 width = u64{dynamics_.actions} * observations_;
  const u64 dense = dynamics_.states * DenseRows::padded(width);
  if (dense > shown_->columns.size() * kShownEntryCost ||
      (dense + DenseRows::kLine) * sizeof(double) > std::min(max_bytes - bytes(), kMostDenseBytes))
    return;
  dense_shown_ = DenseRows(dynamics_.states, width);
  for (std::size_t row = 0; row < rows; ++row) {
    for (u32 i = shown_->bounds[row]; i < shown_->bounds[row + 1]; ++i)
      dense_shown_.at(row / dynamics_.actions, shown_->columns[i]) = shown_->chances[i];
  }
}

void Filter::tabulate_emitted(u64 max_bytes) {
  const std::size_t emissions = dynamics_.emissions.size();
  if (emissions * observations_ * sizeof(double) > max_bytes) return;
  emitted_.resize(emissions * observations_);
  for (std::size_t emission = 0; emission < emissions; ++emission) {
    for (const auto& [observation, chance] : dynamics_.emissions[emission])
      emitted_[observation * emissions + emission] = chance;
  }
}

void Filter::tabulate_moves(u64 max_bytes) {
  const u64 most_numbers =
      std::min<u64>(max_bytes / sizeof(double), dynamics_.transitions.entries() * kTransitionCost);
  if (dynamics_.transitions.size() * dynamics_.states > 2 * most_numbers) return;
  std::vector<DenseMoves> by_action(dynamics_.actions);
  u64 numbers = 0;
  for (u32 action = 0; action < dynamics_.actions; ++action) {
    auto& [arrivals, chances] = by_action[action];
    arrivals = arrivals_of(dynamics_, action);
    numbers += dynamics_.states * DenseRows::padded(arrivals.size()) + DenseRows::kLine;
    if (numbers > most_numbers) return;
    chances = DenseRows(dynamics_.states, arrivals.size());
    for (u32 state = 0; state < dynamics_.states; ++state) {
      for (const Transition& transition : dynamics_.from(state, action))
        chances.at(state, place_of(transition, arrivals)) += transition.probability;
    }
  }
  dense_moves_ = std::move(by_action);
}

void Filter::forecast(BeliefView belief, u32 first_action, u32 actions, double* chances) const {
  const u32 first = first_action * observations_;
  const u32 width = actions * observations_;
  if (!dense_shown_.empty()) return dense_shown_.add_up(belief, first, width, chances);
  std::fill_n(chances, width, 0);
  if (!shown_) return;
  const u32* columns = shown_->columns.data();
  const double* shown = shown_->chances.data();
  for (const auto [state, weight] : belief) {
    const u32* bounds = &shown_->bounds[std::size_t{state} * dynamics_.actions + first_action];
    for (std::size_t i = bounds[0], end = bounds[actions]; i < end; ++i)
      chances[columns[i] - first] += weight * shown[i];
  }
}

void Filter::predict(BeliefView belief, u32 action, std::vector<Weighted>& chances) const {
  if (!shown_ || observations_ > kMostListedObservations)
    return predict_by_emission(belief, action, chances);
  std::array<double, kMostListedObservations> sums;
  forecast(belief, action, 1, sums.data());
  std::array<Weighted, kMostListedObservations> possible;
  std::size_t size = 0;
  for (u32 i = 0; i < observations_; ++i) {
    possible[size] = {i, sums[i]};
    size += sums[i] > 0 ? 1 : 0;
  }
  chances.assign(possible.begin(), possible.begin() + static_cast<std::ptrdiff_t>(size));
}

void Filter::predict_by_emission(BeliefView belief, u32 action,
                                 std::vector<Weighted>& chances) const {
  thread_local Accumulator scratch;
  Accumulator& sums = scratch;
  // Many transitions share an emission, so each is expanded once.
  for (const auto& [state, weight] : belief) {
    for (const Transition& transition : dynamics_.from(state, action))
      sums.add(transition.emission, weight * transition.probability);
  }
  sums.drain(chances);
  for (const auto& [emission, weight] : chances) {
    for (const Weighted& seen : dynamics_.emissions[emission])
      sums.add(seen.index, weight * seen.weight);
  }
  sums.drain_sorted(chances);
}

double Filter::arrive_densely(BeliefView belief, u32 action, u32 observation, Belief& next) const {
  thread_local std::vector<double> scratch;
  const auto& [arrivals, chances] = dense_moves_[action];
  std::vector<double>& sums = scratch;
  if (sums.size() < DenseRows::padded(arrivals.size()))
    sums.resize(DenseRows::padded(arrivals.size()));
  chances.add_up(belief, 0, arrivals.size(), sums.data());
  const double* emitted = &emitted_[observation * dynamics_.emissions.size()];
  next.resize(arrivals.size());
  Weighted* end = next.data();
  u32 last = ~u32{0};
  double total = 0;
  for (std::size_t i = 0; i < arrivals.size(); ++i) {
    const double joint = sums[i] * emitted[arrivals[i].emission];
    total += joint;
    if (arrivals[i].next == last) {
      end[-1].weight += joint;
      continue;
    }
    *end = {arrivals[i].next, joint};
    last = joint > 0 ? arrivals[i].next : last;
    end += joint > 0 ? 1 : 0;
  }
  next.resize(static_cast<std::size_t>(end - next.data()));
  return total;
}

double Filter::arrive(BeliefView belief, u32 action, u32 observation, Belief& next) const {
  if (!dense_moves_.empty()) return arrive_densely(belief, action, observation, next);
  thread_local struct {
    std::vector<double> sums;
    std::vector<u32> reached;
  } scratch;
  if (scratch.sums.size() < dynamics_.states) {
    scratch.sums.resize(dynamics_.states);
    scratch.reached.resize(dynamics_.states + 1);
  }
  double* sums = scratch.sums.data();
  u32* reached = scratch.reached.data();
  std::size_t size = 0;
  const auto add = [&](u32 state, double share) {
    reached[size] = state;
    size += static_cast<std::size_t>(sums[state] == 0) & static_cast<std::size_t>(share > 0);
    sums[state] += share;
  };
  if (emitted_.empty()) {
    for (const Weighted& entry : belief) {
      kernels::beliefs::for_each_arrival(
          dynamics_, entry.index, action, observation,
          [&](const Transition& transition, const Weighted&, double chance) {
            add(transition.next, entry.weight * chance);
          });
    }
  } else {
    const double* emitted = &emitted_[observation * dynamics_.emissions.size()];
    for (const auto [state, weight] : belief) {
      for (const Transition& transition : dynamics_.from(state, action))
        add(transition.next, weight * (transition.probability * emitted[transition.emission]));
    }
  }
  double total = 0;
  next.resize(size);
  for (std::size_t i = 0; i < size; ++i) {
    next[i] = {reached[i], std::exchange(sums[reached[i]], 0)};
    total += next[i].weight;
  }
  return total;
}

void Filter::advance_unsorted(BeliefView belief, u32 action, u32 observation, Belief& next) const {
  const double total = arrive(belief, action, observation, next);
  if (total < kLeastInvertible) return normalise(next);
  const double scale = 1 / total;
  for (Weighted& entry : next) entry.weight *= scale;
}

void Filter::advance(BeliefView belief, u32 action, u32 observation, Belief& next) const {
  arrive(belief, action, observation, next);
  if (!std::ranges::is_sorted(next, {}, &Weighted::index))
    std::ranges::sort(next, {}, &Weighted::index);
  normalise(next);
}

void Filter::split(BeliefView belief, u32 action, Successors& successors) const {
  thread_local std::vector<u32> scratch;
  std::vector<u32>& places = scratch;
  auto& [chances, beliefs, entries, room] = successors;
  predict(belief, action, chances);
  const std::span<const WeightedArrival> arrivals = arrivals_from(dynamics_, belief, action);
  entries = 0;
  for (const WeightedArrival& each : arrivals) entries += dynamics_.emissions[each.emission].size();
  entries = std::min<u64>(entries, chances.size() * dynamics_.states);
  if (chances.empty() || entries > room) return;
  if (beliefs.size() < chances.size()) beliefs.resize(chances.size());
  if (places.size() <= chances.back().index) places.resize(chances.back().index + 1);
  for (u32 i = 0; i < chances.size(); ++i) {
    places[chances[i].index] = i;
    beliefs[i].clear();
  }
  for (const WeightedArrival& arrival : arrivals) {
    for (const auto& [observation, weight] : dynamics_.emissions[arrival.emission]) {
      // An observation whose chance underflowed has no place.
      const u32 place = observation < places.size() ? places[observation] : 0;
      if (place >= chances.size() || chances[place].index != observation) continue;
      add_in_order(beliefs[place], arrival.next, arrival.weight * weight);
    }
  }
  for (Belief& next : std::span(beliefs).first(chances.size())) normalise(next);
}

std::unique_ptr<Predictor> make_predictor(const Dynamics& dynamics) {
  return std::make_unique<Filter>(dynamics);
}

bool same_tables(const Dynamics& first, const Dynamics& second) {
  const auto parts = [](const Transition& each) {
    return std::tuple(each.next, each.emission, each.probability);
  };
  return first.states == second.states && first.start == second.start &&
         same_rows(first.emissions, second.emissions) &&
         same_rows(first.transitions, second.transitions, parts);
}

}  // namespace tracegap
