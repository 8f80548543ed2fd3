#pragma once

#include <vector>

#include "host/systems/model/dynamics.hpp"
#include "kernels/views.hpp"

namespace tracegap {

inline constexpr u64 kMaxSpanColumns = u64{1} << (32 - kernels::kSpanOffsetShift);

/// The narrowest span of at least `width` columns.
u32 make_span(u32 offset, u64 width);

/// A system as flat integer alias tables.
class SamplingTable {
 public:
  enum class Form {
    kJoint,     ///< One draw gives the next state and the observation.
    kFactored,  ///< One draw gives the next state, and another the observation.
  };

  /// Joint, unless that is so much larger that it would not stay in cache.
  static Form best_form(const Dynamics& dynamics);

  /// About the most memory that building the table in its best form takes.
  static u64 peak_bytes(const Dynamics& dynamics);

  /// Throws `Error` if the table would pass the size limit.
  SamplingTable(const Dynamics& dynamics, Form form);
  explicit SamplingTable(const Dynamics& dynamics) : SamplingTable(dynamics, best_form(dynamics)) {}

  /// Valid while this table, or one that it was moved to, lives.
  [[nodiscard]] kernels::SystemView view() const {
    return {columns_.data(), static_cast<u32>(columns_.size()), plane_, arrivals_, start_};
  }

  /// The name of each state in the table.
  [[nodiscard]] const std::vector<u32>& state_spans() const { return state_spans_; }

 private:
  std::vector<kernels::Column> columns_;
  std::vector<u32> state_spans_;
  u32 plane_ = 0;
  u32 arrivals_ = 0;
  u32 start_ = 0;
};

}  // namespace tracegap
