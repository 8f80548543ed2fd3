// What `equiv`, `exact` and `diff` share: two models made ready for a proof.
#pragma once

#include "host/belief/proof/trace_search.hpp"

namespace tracegap {

inline constexpr const char* kNoVerdictYet =
    "The run stopped before it found a difference or ruled one out.";

/// Aligned, with their files' own numbers.
struct WrittenPair {
  /// Throws `Error` if the symbols do not match, or the models do not fit in `max_memory`.
  WrittenPair(const Model& first, const Model& second, const Matching& matching, u64 max_memory);
  WrittenPair(const WrittenPair&) = delete;
  WrittenPair& operator=(const WrittenPair&) = delete;

  [[nodiscard]] u32 steps(u32 horizon) const { return horizon + (aligned.reset_step ? 1 : 0); }
  [[nodiscard]] bool has_psr() const {
    return aligned.written[0].is_psr || aligned.written[1].is_psr;
  }
  [[nodiscard]] bool is_proof(const TraceSearch& search) const {
    return search.proved_equal && same_digits;
  }
  [[nodiscard]] Policy policy(std::vector<Policy::Node> nodes, u32 horizon, double gamma) const {
    return {aligned.actions, aligned.observations, std::move(nodes), horizon,
            gamma,           aligned.reset_step};
  }
  [[nodiscard]] Witness spell(const SeparatingTrace& trace) const;

  /// The witness, if the chances of the trace's last step differ by more than rounding. For tables
  /// that is worked out in high precision, which gets a moment whatever `keep_going` says. A PSR's
  /// chances are clipped, and prove nothing.
  [[nodiscard]] std::optional<Witness> confirm(std::span<const IndexedStep> trace,
                                               const std::function<bool()>& keep_going) const;

  u64 memory;  ///< What is left for a search.
  AlignedPair aligned;
  Predictors systems{aligned};
  /// If not, the files hold more digits than a double does, and differ in those.
  bool same_digits;
};

}  // namespace tracegap
