#include "host/belief/proof/exact_tests.hpp"

#include <algorithm>

namespace tracegap {

ExactTests::ExactTests(const OwnSystem& own, Budget& budget)
    : budget_(budget),
      memory_(budget),
      system_(own.system, own.written),
      span_(system_.states(), budget) {
  const u32 actions = system_.actions();
  memory_.add(u64{system_.states()} * actions * sizeof(std::vector<Source>));
  sources_.resize(std::size_t{system_.states()} * actions);
  for (u32 state = 0; state < system_.states(); ++state) {
    if (system_.counts(state)) empty_test_.push_back({state, Residue(1)});
    for (u32 action = 0; action < actions; ++action) {
      const auto arcs = system_.arcs(state, action);
      budget_.spend(arcs.size() + 1);
      memory_.add(2 * arcs.size() * sizeof(Source));
      for (const auto& [next, emission, weight] : arcs)
        sources_[std::size_t{next} * actions + action].push_back({state, emission, weight});
    }
  }
  for (u32 row = 0; row < system_.emissions(); ++row) {
    const auto emission = system_.emission(row);
    budget_.spend(emission.size());
    memory_.add(sizeof(Residues) + emission.size_bytes());
    std::ranges::sort(emissions_.emplace_back(emission.begin(), emission.end()), {},
                      &Term<Residue>::index);
  }
}

bool ExactTests::add(const IndexedStep& first, u32 rest, bool anyway) {
  for (const auto& [next, prediction] : rest == kNoRest ? empty_test_ : tests_[rest]) {
    const std::vector<Source>& sources =
        sources_[std::size_t{next} * system_.actions() + first.action];
    budget_.spend(sources.size() + 1);
    for (const auto& [state, emission, weight] : sources) {
      for (const Term<Residue>& seen : std::ranges::equal_range(
               emissions_[emission], first.observation, {}, &Term<Residue>::index))
        sums_.add(state, weight * seen.weight * prediction);
    }
  }
  Residues predictions;
  sums_.drain(predictions);
  const bool is_independent = span_.insert(predictions);
  if (is_independent || anyway) {
    memory_.add(predictions.capacity() * sizeof(Term<Residue>));
    tests_.push_back(std::move(predictions));
  }
  return is_independent;
}

bool has_rounded_numbers(const Written& written) {
  // Most doubles take 16 or 17 digits, and nine in ten of the rest take 15.
  constexpr u64 kFifteenDigits = 100'000'000'000'000;
  const auto is_rounded = [](double value) {
    return rational_of(value).numerator >= kFifteenDigits;
  };
  if (written.is_psr) return true;
  const Dynamics& own = *written.tables;
  for (std::size_t row = 0; row < own.transitions.size(); ++row) {
    if (std::ranges::any_of(own.transitions[row], is_rounded, &Transition::probability))
      return true;
  }
  for (std::size_t row = 0; row < own.emissions.size(); ++row) {
    if (std::ranges::any_of(own.emissions[row], is_rounded, &Weighted::weight)) return true;
  }
  return false;
}

}  // namespace tracegap
