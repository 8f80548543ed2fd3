#include "host/belief/proof/precise.hpp"

#include <boost/multiprecision/cpp_bin_float.hpp>
#include <unordered_map>

#include "host/belief/proof/exact_system.hpp"
#include "host/systems/model/accumulator.hpp"

namespace tracegap {
namespace {

/// 38 digits leave 25 beyond the least tolerance. The exponent is a whole `int`.
using Precise = boost::multiprecision::number<
    boost::multiprecision::cpp_bin_float<128, boost::multiprecision::digit_base_2>,
    boost::multiprecision::et_off>;

/// An entry in this arithmetic, against one in doubles.
constexpr u64 kPreciseWork = 32;

/// The probabilities of the trace without its last step, and with it.
std::array<Precise, 2> last_probabilities(const AlignedPair& pair, std::size_t side,
                                          std::span<const IndexedStep> trace, WorkBudget& budget) {
  ExactSystem<Precise> system(pair.systems[side], pair.written[side]);
  std::array<Precise, 2> probabilities{1, 1};
  std::vector<SparseEntry<Precise>> weights = system.start();
  SparseSums<SparseEntry<Precise>> sums;
  std::unordered_map<u64, Precise> emitted;
  for (const IndexedStep& step : trace) {
    for (const auto& [state, weight] : weights) {
      const auto arcs = system.arcs(state, step.action);
      budget.spend(kPreciseWork * (arcs.size() + 1));
      for (const auto& arc : arcs) {
        const auto [chance, fresh] =
            emitted.try_emplace(u64{arc.emission} << 32 | step.observation);
        for (const auto& seen :
             fresh ? system.emission(arc.emission) : std::span<const SparseEntry<Precise>>()) {
          budget.spend(kPreciseWork);
          if (seen.index == step.observation) chance->second += seen.weight;
        }
        if (!chance->second.is_zero()) sums.add(arc.next, weight * arc.weight * chance->second);
      }
    }
    sums.drain(weights);
    probabilities = {probabilities[1], 0};
    for (const auto& [state, weight] : weights) {
      if (system.counts(state)) probabilities[1] += weight;
    }
  }
  return probabilities;
}

}  // namespace

SeparatingTrace measure_precisely(const AlignedPair& pair, std::span<const IndexedStep> trace,
                                  WorkBudget& budget) {
  const auto [first_before, first] = last_probabilities(pair, 0, trace, budget);
  const auto [second_before, second] = last_probabilities(pair, 1, trace, budget);
  const auto quotient = [](const Precise& part, const Precise& whole) {
    return whole.is_zero() ? 0 : static_cast<double>(part / whole);
  };
  return {{trace.begin(), trace.end()},
          {quotient(first, first_before), quotient(second, second_before)},
          quotient(abs(first - second), abs(first) + abs(second))};
}

}  // namespace tracegap
