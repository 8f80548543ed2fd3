#include "host/belief/proof/written_pair.hpp"

#include <cmath>

#include "host/belief/proof/footprint.hpp"
#include "host/belief/proof/precise.hpp"
#include "host/core/stopwatch.hpp"
#include "host/systems/model/model_data.hpp"

namespace tracegap {

WrittenPair::WrittenPair(const Model& first, const Model& second, const Matching& matching,
                         u64 max_memory)
    : memory(memory_left(max_memory, resident_bytes(first) + resident_bytes(second))),
      aligned(align(first, second, matching, Keep::kWritten, max_memory)),
      same_digits(first.data().lost_digits == second.data().lost_digits) {}

Witness WrittenPair::spell(const SeparatingTrace& trace) const {
  // A PSR's sum of terms can pass 1 by rounding.
  const auto tidy = [](double p) { return p > 1 && p < 1 + 1e-12 ? 1 : p; };
  return {aligned.spell(trace.steps), tidy(trace.last_step[0]), tidy(trace.last_step[1])};
}

std::optional<Witness> WrittenPair::confirm(std::span<const IndexedStep> trace,
                                            const std::function<bool()>& keep_going) const {
  // It takes microseconds in all but huge models.
  constexpr double kLeastSeconds = 0.2;
  // Once clipped, a PSR's chances that are further apart than this differ whatever the reason.
  constexpr double kMostError = 1e-6;
  Witness witness = systems.witness(trace);
  const double error =
      systems[0].sensitivity(trace, kStepError) + systems[1].sensitivity(trace, kStepError);
  if (std::abs(witness.p_first - witness.p_second) <= std::min(error, kMostError)) return {};
  if (!has_psr()) {
    WorkBudget budget(memory, [&, clock = Stopwatch()] {
      return clock.seconds() < kLeastSeconds || keep_going();
    });
    const auto measure = [&] { witness = spell(measure_precisely(aligned, trace, budget)); };
    if (WorkBudget::attempt(measure) != WorkBudget::End::kFinished) return {};
  }
  return separated(witness.p_first, witness.p_second) ? std::optional(witness) : std::nullopt;
}

}  // namespace tracegap
