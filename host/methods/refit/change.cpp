#include "host/methods/refit/change.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numbers>

namespace tracegap::refit {
namespace {

using enum Change::Kind;

std::string steps_text(double count) {
  return count == 1 ? "one step" : fmt::format("{} steps", count);
}

const char* unit_behind(double factor) {
  const auto is_near = [&](double known) { return std::abs(factor / known - 1) < 0.002; };
  return is_near(180 / std::numbers::pi)   ? " (degrees for radians)"
         : is_near(std::numbers::pi / 180) ? " (radians for degrees)"
                                           : "";
}

}  // namespace

void Change::wire(Rows& rows, bool are_listed, bool undoes) const {
  if (kind == kOrder && are_listed) {
    rows = rows.unaryExpr([&](double action) -> double { return places[std::lround(action)]; });
    return;
  }
  const Rows given = kind == kOrder ? rows : Rows();
  for (Index i = 0; const Index place : places) {
    if (kind == kOrder) rows.col(undoes ? place : i) = given.col(undoes ? i : place);
    ++i;
    // A state has no reward.
    if (place >= rows.cols()) continue;
    if (kind == kScale) rows.col(place) *= undoes ? 1 / number : number;
    if (kind == kOffset) rows.col(place) += undoes ? -number : number;
  }
}

std::string fields_text(std::span<const u32> places, std::span<const std::string> names) {
  constexpr std::size_t kLongRun = 4;
  if (places.size() >= kLongRun && places.back() - places.front() + 1 == places.size())
    return names.front() + " to " + names.back();
  if (names.size() == 1) return names[0];
  return names.size() > 2 * kLongRun
             ? fmt::format("{} of the fields from {} to {}", names.size(), names.front(),
                           names.back())
             : fmt::format("{} and {}", fmt::join(names.first(names.size() - 1), ", "),
                           names.back());
}

std::string Wording::name_of(const Change& change, u32 place) const {
  if (change.kind == kParameter) return parameters_[place].name;
  if (!change.is_of_actions)
    return place < layout_.quantities.size() ? layout_.quantities[place].name : "reward";
  if (layout_.action_ranges.empty()) return "action " + layout_.listed_actions[place];
  return layout_.action_width() == 1 ? "action" : fmt::format("action[{}]", place);
}

std::vector<std::string> Wording::names(const Change& change) const {
  std::vector<std::string> all;
  for (u32 i = 0; i < change.places.size(); ++i) {
    if (change.kind != kOrder) all.push_back(name_of(change, change.places[i]));
    if (change.kind == kOrder && change.places[i] != i) all.push_back(name_of(change, i));
  }
  if (all.empty()) all = {change.kind == kEarlyReward ? "reward" : "action"};
  return all;
}

double Wording::effect(const Change& change, double number) const {
  if (change.kind == kOrder || change.kind == kEarlyReward) return NAN;
  if (change.kind != kParameter) return number;
  const Parameter& parameter = parameters_[change.places[0]];
  const double own = parameter.value.value_or(1);
  return parameter.is_whole || own == 0 ? number : number / own;
}

std::string Wording::phrase(const Change& change) const {
  const double number = change.number;
  const std::vector<std::string> own = names(change);
  if (change.kind == kDelay) {
    return fmt::format("every {} {} late",
                       change.is_of_actions ? "action taking effect" : "observation coming",
                       steps_text(number));
  }
  if (change.kind == kHold) return "every action repeated for " + steps_text(number);
  if (change.kind == kEarlyReward) return "the reward read from the state before the step";
  if (change.kind == kParameter) {
    const auto& [name, value, is_whole] = parameters_[change.places[0]];
    if (!value) return fmt::format("{} times {:.4g}", name, number);
    const std::string values = fmt::format("{:.4g} in place of {:.4g}", number, *value);
    if (is_whole || *value == 0) return fmt::format("{} at {}", name, values);
    return fmt::format("{} times {:.4g} ({})", name, number / *value, values);
  }
  if (change.kind == kOrder) {
    std::vector<std::string> sources;
    for (u32 i = 0; i < change.places.size(); ++i) {
      if (change.places[i] != i) sources.push_back(name_of(change, change.places[i]));
    }
    if (own.size() == 2 && sources[0] == own[1] && sources[1] == own[0])
      return fmt::format("{} and {} swapped", own[0], own[1]);
    const bool is_listed = change.is_of_actions && layout_.action_ranges.empty();
    return fmt::format("{} {} {}{}", fmt::join(own, ", "), is_listed ? "taken as" : "read from",
                       fmt::join(sources, ", "), own.size() > 1 ? ", in that order" : "");
  }
  const bool is_every = change.is_of_actions && own.size() == layout_.action_width();
  const std::string fields = is_every ? "every action" : fields_text(change.places, own);
  if (change.kind == kOffset) return fmt::format("{} offset by {:.4g}", fields, number);
  if (std::abs(number + 1) < 1e-3) return fields + " times -1 (the sign flipped)";
  return fmt::format("{} times {:.4g}{}", fields, number, unit_behind(number));
}

}  // namespace tracegap::refit
