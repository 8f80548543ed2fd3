#include "host/systems/model/predictor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/systems/model/filter.hpp"

namespace tracegap {

double weight_of(std::span<const Weighted> entries, u32 index) {
  const auto entry = std::ranges::lower_bound(entries, index, {}, &Weighted::index);
  return entry != entries.end() && entry->index == index ? entry->weight : 0;
}

bool separated(double first, double second) {
  return std::abs(first - second) > 1e-9 * (first + second);
}

std::vector<Weighted> Predictor::chances_after(std::span<const IndexedStep> history,
                                               u32 action) const {
  Belief belief(start().begin(), start().end());
  Belief next;
  std::vector<Weighted> chances;
  for (const IndexedStep& step : history) {
    predict(belief, step.action, chances);
    if (weight_of(chances, step.observation) == 0) return {};
    advance(belief, step.action, step.observation, next);
    belief.swap(next);
  }
  predict(belief, action, chances);
  return chances;
}

Witness make_witness(const Alphabet& alphabet, std::span<const IndexedStep> trace,
                     const ChancePair& chances) {
  return {alphabet.spell(trace), std::min(weight_of(chances[0], trace.back().observation), 1.0),
          std::min(weight_of(chances[1], trace.back().observation), 1.0)};
}

std::unique_ptr<Predictor> make_predictor(const System& system) {
  return std::visit([](const auto& dynamics) { return make_predictor(dynamics); }, system);
}

u64 entries_of(const System& system) {
  if (const auto* tables = std::get_if<Dynamics>(&system))
    return tables->transitions.entries() + tables->emissions.entries();
  u64 entries = 0;
  for (const std::vector<Update>& updates : std::get<LinearDynamics>(system).updates) {
    for (const Update& update : updates) entries += update.matrix.size() + update.weights.size();
  }
  return entries;
}

Predictors::Predictors(const AlignedPair& pair) : pair_(pair) {
  for (std::size_t side = 0; side < 2; ++side) {
    sides_[side] = make_predictor(pair.systems[side]);
    filters_[side] = dynamic_cast<const Filter*>(sides_[side].get());
    row_entries_[side] = std::max<u64>(
        entries_of(pair.systems[side]) / sides_[side]->dimension() / pair.actions.size(), 1);
  }
}

Predictors Predictors::tabulated(u64 max_bytes, const kernels::Workers& workers,
                                 const Predictors* earlier) const {
  Predictors result = *this;
  const auto observations = static_cast<u32>(pair_.observations.size());
  workers.for_ranges(2, 1, [&](std::size_t side, std::size_t, std::size_t) {
    if (filters_[side] == nullptr || filters_[side]->shown() != nullptr) return;
    const Dynamics& dynamics = filters_[side]->dynamics();
    if (side == 0 && earlier != nullptr && earlier->filters_[0] != nullptr &&
        earlier->pair_.observations.size() == observations &&
        same_tables(dynamics, earlier->filters_[0]->dynamics())) {
      result.sides_[0] = earlier->sides_[0];
      result.filters_[0] = earlier->filters_[0];
      return;
    }
    const auto filter = std::make_shared<Filter>(dynamics, observations, max_bytes / 2);
    result.sides_[side] = filter;
    result.filters_[side] = filter.get();
  });
  return result;
}

std::array<Belief, 2> Predictors::starts() const {
  return {Belief(sides_[0]->start().begin(), sides_[0]->start().end()),
          Belief(sides_[1]->start().begin(), sides_[1]->start().end())};
}

u64 Predictors::bytes() const {
  u64 bytes = 0;
  for (const Filter* filter : filters_) bytes += filter != nullptr ? filter->bytes() : 0;
  return bytes;
}

Witness Predictors::witness(std::span<const IndexedStep> trace) const {
  return make_witness(pair_, trace,
                      chances_after(trace.first(trace.size() - 1), trace.back().action));
}

double Predictors::report_clipping(std::vector<std::string>& notes) const {
  for (std::size_t side = 0; side < 2; ++side) {
    if (sides_[side]->clipped() <= 1e-6) continue;
    notes.push_back(fmt::format(
        "The {} system is a PSR that makes invalid predictions. They were clipped to [0, 1] and "
        "renormalised, which moved a probability by up to {:.3g}.",
        side == 0 ? "first" : "second", sides_[side]->clipped()));
  }
  return std::max(sides_[0]->clipped(), sides_[1]->clipped());
}

}  // namespace tracegap
