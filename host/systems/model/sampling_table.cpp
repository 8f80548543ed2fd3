#include "host/systems/model/sampling_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <unordered_map>
#include <utility>

#include "host/core/limits.hpp"
#include "host/systems/model/alias_table.hpp"
#include "tracegap/error.hpp"

namespace tracegap {
namespace {

using Form = SamplingTable::Form;

// Keeps the byte offset of a column within 32 bits, with room for the second draw and the start.
constexpr u64 kMaxPlaneColumns = u64{1} << 27;

u64 joint_width(const Dynamics& dynamics, std::span<const Transition> row) {
  u64 width = 0;
  for (const Transition& transition : row) width += dynamics.emissions[transition.emission].size();
  return width;
}

struct StateLayout {
  u64 width;    ///< The columns that each of the state's rows takes in its plane.
  u64 spilled;  ///< The columns of the rows that are wider, which are left to the second draw.

  [[nodiscard]] u64 columns(u32 actions) const { return width * actions + spilled; }
};

/// A state's rows are padded to one width. Where a few wide rows would waste most of that room,
/// the factored form spills them.
StateLayout layout_of(const Dynamics& dynamics, u32 state, Form form) {
  StateLayout padded{0, 0};
  for (u32 action = 0; action < dynamics.actions; ++action) {
    const auto row = dynamics.from(state, action);
    padded.width =
        std::max<u64>(padded.width, form == Form::kJoint ? joint_width(dynamics, row) : row.size());
  }
  if (form == Form::kJoint || padded.width <= kernels::kSpanMantissaMask) return padded;
  std::vector<std::pair<u64, u64>> rows;
  rows.reserve(dynamics.actions);
  for (u32 action = 0; action < dynamics.actions; ++action) {
    rows.emplace_back(dynamics.from(state, action).size(),
                      joint_width(dynamics, dynamics.from(state, action)));
  }
  std::ranges::sort(rows, std::greater());
  StateLayout best = padded;
  u64 spilled = 0;
  for (const auto& [width, joint] : rows) {
    const StateLayout layout{width, spilled};
    if (layout.columns(dynamics.actions) < best.columns(dynamics.actions)) best = layout;
    if (joint > limits::kRowEntries) break;
    spilled += joint;
  }
  return 4 * best.columns(dynamics.actions) < padded.columns(dynamics.actions) ? best : padded;
}

[[noreturn]] void refuse_size() {
  throw Error(fmt::format(
      "a model's sampling table would pass the limit of {} entries, of {} for one action, or of {} "
      "next states for one state and action. Use a smaller model.",
      kMaxPlaneColumns, kMaxSpanColumns, limits::kRowEntries));
}

/// Takes the next span of at least `width` columns from a region of which `used` are taken.
u32 take_span(u32& used, u64 width) {
  if (width > limits::kRowEntries) refuse_size();
  const u32 span = make_span(used, width);
  used += kernels::span_width(span);
  if (used >= kMaxSpanColumns) refuse_size();
  return span;
}

}  // namespace

u32 make_span(u32 offset, u64 width) {
  u32 shift = 0;
  while (width > kernels::kSpanMantissaMask) {
    width = (width + 1) / 2;
    ++shift;
  }
  return offset << kernels::kSpanOffsetShift | shift << kernels::kSpanMantissaBits |
         static_cast<u32>(width);
}

Form SamplingTable::best_form(const Dynamics& dynamics) {
  constexpr u64 kCachedColumns = u64{1} << 17;
  u64 joint = 0;
  u64 factored = 0;
  u64 widest = 0;
  for (u32 state = 0; state < dynamics.states; ++state) {
    const StateLayout layout = layout_of(dynamics, state, Form::kJoint);
    widest = std::max(widest, layout.width);
    joint += layout.columns(dynamics.actions);
    factored += layout_of(dynamics, state, Form::kFactored).columns(dynamics.actions);
  }
  const bool cheap = joint <= kCachedColumns || joint <= 3 * factored;
  const bool fits = widest <= limits::kRowEntries &&
                    2 * joint / dynamics.actions < kMaxSpanColumns && 2 * joint < kMaxPlaneColumns;
  return joint == factored || (cheap && fits) ? Form::kJoint : Form::kFactored;
}

u64 SamplingTable::peak_bytes(const Dynamics& dynamics) {
  const Form form = best_form(dynamics);
  u64 columns = dynamics.start.size();
  for (u32 state = 0; state < dynamics.states; ++state) {
    const auto [width, spilled] = layout_of(dynamics, state, form);
    columns += u64{kernels::span_width(make_span(0, width))} * dynamics.actions + spilled;
  }
  const u64 names = dynamics.states * sizeof(u32);
  if (form == Form::kJoint) return columns * sizeof(kernels::Column) + names;

  // Each pair of a next state and an emission has a span and an entry in a hash table. In a POMDP
  // the emission changes only with the action.
  constexpr u64 kColumnsPerHashEntry = 3;
  u64 arrival_columns = 0;
  std::vector<u32> emissions(dynamics.states, ~u32{0});
  for (u32 action = 0; action < dynamics.actions; ++action) {
    for (u32 state = 0; state < dynamics.states; ++state) {
      for (const Transition& transition : dynamics.from(state, action)) {
        if (std::exchange(emissions[transition.next], transition.emission) != transition.emission)
          arrival_columns += dynamics.emissions[transition.emission].size() + kColumnsPerHashEntry;
      }
    }
  }
  // The columns are copied as the second draws are added.
  return (2 * columns + std::min(arrival_columns, 2 * kMaxSpanColumns)) * sizeof(kernels::Column) +
         names;
}

SamplingTable::SamplingTable(const Dynamics& dynamics, Form form) : state_spans_(dynamics.states) {
  for (u32 state = 0; state < dynamics.states; ++state) {
    state_spans_[state] = take_span(plane_, layout_of(dynamics, state, form).width);
  }
  if (u64{plane_} * dynamics.actions > kMaxPlaneColumns) refuse_size();
  reserve_large(columns_, std::size_t{plane_} * dynamics.actions + dynamics.start.size());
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

  u32 arrival_columns = 0;
  const auto second_draw = [&](std::span<const Transition> transitions) {
    std::vector<WeightedOutcome> emitted;
    for (const Transition& transition : transitions) add_emitted(emitted, transition);
    const u32 span = take_span(arrival_columns, emitted.size());
    columns_.resize(arrivals_ + arrival_columns);
    build(emitted, arrivals_, span);
    return span;
  };
  std::unordered_map<u64, u32> arrival_spans;
  const auto arrival_span = [&](const Transition& transition) {
    const auto [entry, fresh] =
        arrival_spans.try_emplace(u64{transition.next} << 32 | transition.emission);
    if (fresh) {
      entry->second =
          second_draw(std::array{Transition{transition.next, transition.emission, 0, 1}});
    }
    return entry->second;
  };

  std::vector<WeightedOutcome> row;
  for (u32 state = 0; state < dynamics.states; ++state) {
    for (u32 action = 0; action < dynamics.actions; ++action) {
      const auto transitions = dynamics.from(state, action);
      row.clear();
      if (form == Form::kJoint) {
        for (const Transition& transition : transitions) add_emitted(row, transition);
      } else if (transitions.size() > kernels::span_width(state_spans_[state])) {
        row.push_back({{0, second_draw(transitions)}, 1});
      } else {
        for (const Transition& transition : transitions) {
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
