#include "host/model/sampling_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "host/model/alias_table.hpp"
#include "host/model/limits.hpp"
#include "tracegap/error.hpp"

namespace tracegap {
namespace {

using Form = SamplingTable::Form;

constexpr u64 kMaxSpanColumns = u64{1} << (32 - kernels::kSpanOffsetShift);
// Keeps the byte offset of a column within 32 bits, with room for the second draw and the start.
constexpr u64 kMaxPlaneColumns = u64{1} << 27;

/// The outcomes in the widest of a state's rows.
u64 state_width(const Dynamics& dynamics, u32 state, Form form) {
  u64 widest = 0;
  for (u32 action = 0; action < dynamics.actions; ++action) {
    u64 width = 0;
    for (const Transition& transition : dynamics.from(state, action)) {
      width += form == Form::kJoint ? dynamics.emissions[transition.emission].size() : 1;
    }
    widest = std::max(widest, width);
  }
  return widest;
}

[[noreturn]] void refuse_size() {
  throw Error(fmt::format(
      "a model's sampling table would pass the limit of {} entries, or of {} for one action. Use "
      "fewer actions or observations, or a smaller model.",
      kMaxPlaneColumns, kMaxSpanColumns));
}

/// Takes the next span of at least `width` columns from a region of which `used` are taken.
u32 take_span(u32& used, u64 width) {
  if (width > limits::kRowEntries) refuse_size();
  u32 shift = 0;
  while (width > kernels::kSpanMantissaMask) {
    width = (width + 1) / 2;
    ++shift;
  }
  const u32 span = used << kernels::kSpanOffsetShift | shift << kernels::kSpanMantissaBits |
                   static_cast<u32>(width);
  used += kernels::span_width(span);
  if (used >= kMaxSpanColumns) refuse_size();
  return span;
}

}  // namespace

Form SamplingTable::best_form(const Dynamics& dynamics) {
  constexpr u64 kCachedColumns = u64{1} << 17;
  u64 joint = 0;
  u64 factored = 0;
  u64 widest = 0;
  for (u32 state = 0; state < dynamics.states; ++state) {
    const u64 width = state_width(dynamics, state, Form::kJoint);
    widest = std::max(widest, width);
    joint += width;
    factored += state_width(dynamics, state, Form::kFactored);
  }
  const bool cheap = joint * dynamics.actions <= kCachedColumns || joint <= 3 * factored;
  const bool fits = widest <= limits::kRowEntries && 2 * joint < kMaxSpanColumns &&
                    2 * joint * dynamics.actions < kMaxPlaneColumns;
  return joint == factored || (cheap && fits) ? Form::kJoint : Form::kFactored;
}

SamplingTable::SamplingTable(const Dynamics& dynamics, Form form) : state_spans_(dynamics.states) {
  for (u32 state = 0; state < dynamics.states; ++state) {
    state_spans_[state] = take_span(plane_, state_width(dynamics, state, form));
  }
  if (u64{plane_} * dynamics.actions > kMaxPlaneColumns) refuse_size();
  columns_.resize(std::size_t{plane_} * dynamics.actions);
  if (form == Form::kFactored) arrivals_ = static_cast<u32>(columns_.size());

  AliasBuilder builder;
  const auto build = [&](std::span<const WeightedOutcome> outcomes, u32 region, u32 span) {
    builder.build(outcomes, std::span(columns_).subspan(region + kernels::span_offset(span),
                                                        kernels::span_width(span)));
  };
  const auto add_emitted = [&](std::vector<WeightedOutcome>& row, const Transition& transition) {
    for (const auto& [observation, weight] : dynamics.emissions[transition.emission]) {
      row.push_back(
          {{observation, state_spans_[transition.next]}, transition.probability * weight});
    }
  };

  std::unordered_map<u64, u32> arrival_spans;
  u32 arrival_columns = 0;
  const auto arrival_span = [&](const Transition& transition) {
    const auto [entry, fresh] =
        arrival_spans.try_emplace(u64{transition.next} << 32 | transition.emission);
    if (fresh) {
      std::vector<WeightedOutcome> emitted;
      add_emitted(emitted, {transition.next, transition.emission, 0, 1});
      entry->second = take_span(arrival_columns, emitted.size());
      columns_.resize(arrivals_ + arrival_columns);
      build(emitted, arrivals_, entry->second);
    }
    return entry->second;
  };

  std::vector<WeightedOutcome> row;
  for (u32 action = 0; action < dynamics.actions; ++action) {
    for (u32 state = 0; state < dynamics.states; ++state) {
      row.clear();
      for (const Transition& transition : dynamics.from(state, action)) {
        if (form == Form::kJoint) {
          add_emitted(row, transition);
        } else {
          row.push_back({{0, arrival_span(transition)}, transition.probability});
        }
      }
      build(row, action * plane_, state_spans_[state]);
    }
  }

  row.clear();
  for (const auto& [state, weight] : dynamics.start)
    row.push_back({{0, state_spans_[state]}, weight});
  start_ = static_cast<u32>(columns_.size());
  columns_.resize(start_ + row.size());
  builder.build(row, std::span(columns_).subspan(start_));
}

}  // namespace tracegap
