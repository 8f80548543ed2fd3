#include "host/methods/transitions/columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace tracegap::transitions {
namespace {

/// With more numbers than these, a step's own are enough to learn from.
constexpr std::size_t kMostNumbersWithExtras = 32;

}  // namespace

u32 Columns::Outcome::column(Measure measure) const {
  return std::array{value, change, residual, residual_size}[static_cast<std::size_t>(measure)];
}

Columns::Columns(const live::RowLayout& layout) {
  using live::RowLayout;
  const auto add = [&](std::string name, Kind kind) {
    all.push_back({std::move(name), kind});
    return static_cast<u32>(all.size() - 1);
  };
  const auto add_action = [&](const std::string& name) {
    if (layout.action_ranges.empty()) add(name, Kind::kWhole);
    for (std::size_t i = 0; i < layout.action_ranges.size(); ++i) {
      add(layout.action_width() == 1 ? name : fmt::format("{}[{}]", name, i),
          layout.action_ranges[i].is_whole ? Kind::kWhole : Kind::kReal);
    }
  };
  const bool has_extras = layout.quantities.size() <= kMostNumbersWithExtras;
  add("step", Kind::kWhole);
  add_action("action");
  if (layout.action_width() <= kMostNumbersWithExtras) {
    previous_action = static_cast<u32>(all.size());
    add_action("previous action");
  }
  for (const live::Quantity& quantity : layout.quantities) {
    Outcome& field =
        fields.emplace_back(Outcome{quantity, layout.first_quantity() + fields.size()});
    field.before = add(quantity.is_scrambled ? "" : quantity.name, quantity.kind);
  }
  for (Outcome& field : fields) {
    if (!has_extras) break;
    const auto& [name, kind, terms, is_smooth, is_scrambled] = field.quantity;
    if (is_scrambled) continue;
    field.last_change = add((kind == Kind::kName ? "previous " : "last change in ") + name, kind);
  }
  context = static_cast<u32>(all.size());

  const bool any_is_smooth = std::ranges::any_of(layout.quantities, &live::Quantity::is_smooth);
  fields.push_back({{"reward", Kind::kReal, 1, any_is_smooth}, RowLayout::kReward});
  fields.push_back({{"ending", Kind::kWhole}, RowLayout::kEnding});
  fields.push_back({{"action mask", Kind::kName}, RowLayout::kMask});
  for (Outcome& field : fields) {
    const Kind kind = field.quantity.kind;
    const bool is_observed = field.before != kAbsent;
    field.value =
        add(is_observed && !field.quantity.is_scrambled ? "next " + field.quantity.name : "", kind);
    if (is_observed && kind != Kind::kName) field.change = add("", kind);
    if (!field.quantity.is_smooth) continue;
    field.residual = add("", kind);
    field.residual_size = add("", kind);
  }
}

bool Columns::is_of_history(u32 column) const {
  const bool is_previous_action =
      previous_action != kAbsent && column >= previous_action && column < fields[0].before;
  return is_previous_action || (column > fields[observed() - 1].before && column < context);
}

std::vector<u32> Columns::causes_of(u32 field, bool with_history) const {
  // The plainest come first, and so win a tie.
  std::vector<u32> causes{kStep};
  const auto add_next = [&] {
    for (u32 i = 0; i < observed(); ++i) causes.push_back(fields[i].value);
  };
  if (field > reward()) add_next();
  for (u32 column = kFirstAction; column < context; ++column) {
    if (with_history || !is_of_history(column)) causes.push_back(column);
  }
  if (field == reward()) add_next();
  std::erase_if(causes, [&](u32 column) { return all[column].name.empty(); });
  return causes;
}

}  // namespace tracegap::transitions
