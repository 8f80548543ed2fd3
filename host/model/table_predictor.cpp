// Bayes' rule on sparse beliefs.
#include <algorithm>

#include "host/model/accumulator.hpp"
#include "host/model/predictor.hpp"

namespace tracegap {
namespace {

struct Arrival {
  u32 next;
  u32 emission;
  double weight;
};

void add_in_order(Belief& belief, u32 state, double weight) {
  if (weight == 0) return;
  if (belief.empty() || belief.back().index != state) belief.push_back({state, 0});
  belief.back().weight += weight;
}

/// Returns the sum that it divided by.
double rescale(Belief& belief) {
  double total = 0;
  for (const Weighted& entry : belief) total += entry.weight;
  for (Weighted& entry : belief) entry.weight /= total;
  return total;
}

class TablePredictor final : public Predictor {
 public:
  explicit TablePredictor(const Dynamics& dynamics) : dynamics_(dynamics) {}

  [[nodiscard]] u32 dimension() const override { return dynamics_.states; }
  [[nodiscard]] BeliefView start() const override { return dynamics_.start; }

  void predict(BeliefView belief, u32 action, std::vector<Weighted>& chances) const override {
    thread_local Accumulator scratch;
    Accumulator& sums = scratch;
    // Many transitions share an emission, so each is expanded once.
    for (const auto& [state, weight] : belief) {
      for (const Transition& transition : dynamics_.from(state, action)) {
        sums.add(transition.emission, weight * transition.probability);
      }
    }
    sums.drain(chances);
    for (const auto& [emission, weight] : chances) {
      for (const Weighted& seen : dynamics_.emissions[emission]) {
        sums.add(seen.index, weight * seen.weight);
      }
    }
    sums.drain_sorted(chances);
  }

  void advance(BeliefView belief, u32 action, u32 observation, Belief& next) const override {
    next.clear();
    for (const Arrival& arrival : arrivals(belief, action)) {
      add_in_order(next, arrival.next,
                   arrival.weight * weight_of(dynamics_.emissions[arrival.emission], observation));
    }
    rescale(next);
  }

  void split(BeliefView belief, u32 action, Successors& successors) const override {
    thread_local std::vector<u32> scratch;
    std::vector<u32>& places = scratch;
    auto& [chances, beliefs] = successors;
    predict(belief, action, chances);
    if (chances.empty()) return;
    if (beliefs.size() < chances.size()) beliefs.resize(chances.size());
    if (places.size() <= chances.back().index) places.resize(chances.back().index + 1);
    for (u32 i = 0; i < chances.size(); ++i) {
      places[chances[i].index] = i;
      beliefs[i].clear();
    }
    for (const Arrival& arrival : arrivals(belief, action)) {
      for (const auto& [observation, weight] : dynamics_.emissions[arrival.emission]) {
        // An observation whose chance underflowed has no place.
        const u32 place = observation < places.size() ? places[observation] : 0;
        if (place >= chances.size() || chances[place].index != observation) continue;
        add_in_order(beliefs[place], arrival.next, arrival.weight * weight);
      }
    }
    for (Belief& next : std::span(beliefs).first(chances.size())) rescale(next);
  }

 private:
  /// By next state. Valid until this thread's next call.
  [[nodiscard]] std::span<const Arrival> arrivals(BeliefView belief, u32 action) const {
    thread_local struct {
      std::vector<Arrival> found;
      std::vector<u32> latest;
    } scratch;
    std::vector<Arrival>& found = scratch.found;
    std::vector<u32>& latest = scratch.latest;
    found.clear();
    if (latest.size() < dynamics_.states) latest.resize(dynamics_.states);
    for (const auto& [state, weight] : belief) {
      for (const Transition& transition : dynamics_.from(state, action)) {
        u32& place = latest[transition.next];
        if (place >= found.size() || found[place].next != transition.next ||
            found[place].emission != transition.emission) {
          place = static_cast<u32>(found.size());
          found.push_back({transition.next, transition.emission, 0});
        }
        found[place].weight += weight * transition.probability;
      }
    }
    std::ranges::sort(found, {}, &Arrival::next);
    return found;
  }

  const Dynamics& dynamics_;
};

}  // namespace

std::unique_ptr<Predictor> make_predictor(const Dynamics& dynamics) {
  return std::make_unique<TablePredictor>(dynamics);
}

}  // namespace tracegap
