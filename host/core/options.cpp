#include "host/core/options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "host/core/text.hpp"
#include "tracegap/error.hpp"

namespace tracegap {
namespace {

/// The type of a field's value, whether or not it may be empty.
template <class Field>
struct Held {
  using Type = Field;
};
template <class Value>
struct Held<Value*> : Held<Value> {};
template <class Value>
struct Held<std::optional<Value>> : Held<Value> {};

template <class Field, class Value>
constexpr bool kHolds = std::is_same_v<typename Held<std::decay_t<Field>>::Type, Value>;
template <class Field>
constexpr bool kHoldsCount = kHolds<Field, std::uint32_t> || kHolds<Field, std::uint64_t>;

}  // namespace

Option::Kind Option::kind() const {
  return std::visit(
      [&]<class Field>(const Field&) {
        if (kHolds<Field, bool>) return Kind::kFlag;
        if (declaration_.unit == option::Unit::kBytes) return Kind::kSize;
        if (kHoldsCount<Field>) return Kind::kCount;
        if (kHolds<Field, double>) return Kind::kReal;
        if (kHolds<Field, Choice>) return Kind::kChoice;
        if (kHolds<Field, List>)
          return declaration_.choices.empty() ? Kind::kReals : Kind::kChoices;
        if (kHolds<Field, std::filesystem::path>) return Kind::kPath;
        return kHolds<Field, std::string> ? Kind::kText : Kind::kNames;
      },
      field_);
}

std::vector<std::string> Option::choices() const {
  const std::vector<std::string_view> names = split(declaration_.choices, "|");
  return {names.begin(), names.end()};
}

std::optional<double> Option::number() const {
  return std::visit(
      []<class Field>(const Field& field) -> std::optional<double> {
        if constexpr (kHoldsCount<Field> || kHolds<Field, double>) return *field;
        return std::nullopt;
      },
      field_);
}

std::string Option::number_text(double number) const {
  if (kind() == Kind::kSize) return size_text(static_cast<std::uint64_t>(number));
  const bool is_round = number >= 1e6 && std::fmod(number, 1e6) == 0;
  return short_exponent(is_round ? fmt::format("{:.6g}", number) : fmt::format("{}", number));
}

std::string Option::text() const {
  return std::visit(
      [&]<class Field>(const Field& field) -> std::string {
        if constexpr (kHolds<Field, Choice>) {
          return choices().at(field.get());
        } else if constexpr (kHolds<Field, List>) {
          std::vector<std::string> texts;
          for (const Option& item : field.items()) texts.push_back(item.text());
          return fmt::format("{}", fmt::join(texts, ","));
        } else if constexpr (kHolds<Field, bool>) {
          return *field ? "true" : "false";
        } else if constexpr (kHolds<Field, std::vector<std::string>>) {
          return fmt::format("{}", fmt::join(*field, ","));
        } else if constexpr (kHolds<Field, std::filesystem::path>) {
          return field->string();
        } else if constexpr (kHolds<Field, std::string>) {
          return std::optional<std::string>(*field).value_or("");
        } else {
          const std::optional value = *field;
          if (!value) return "";
          // Shortened only where no digit is lost.
          const std::string brief = number_text(static_cast<double>(*value));
          return kind() == Kind::kSize || brief.size() <= 4
                     ? brief
                     : short_exponent(fmt::to_string(*value));
        }
      },
      field_);
}

void Option::set(const OptionValue& value) const {
  const auto needing = [&](const auto& converted, std::string_view wanted) {
    if (converted) return *converted;
    throw Error(fmt::format("`{}` needs {}, not '{}'.", name_, wanted, value_text(value)));
  };
  const auto chosen = [&](const std::vector<std::string>& names) {
    const auto found = std::ranges::find(names, lowercase(value_text(value)));
    return needing(found == names.end() ? std::nullopt : std::optional(found - names.begin()),
                   "one of " + list_names(names));
  };
  std::visit(
      [&]<class Field>(const Field& field) {
        if constexpr (kHolds<Field, Choice>) {
          field.set(static_cast<std::size_t>(chosen(choices())));
        } else if constexpr (kHolds<Field, bool>) {
          const bool* flag = std::get_if<bool>(&value);
          *field =
              flag != nullptr ? *flag : chosen({"true", "false", "yes", "no", "1", "0"}) % 2 == 0;
        } else if constexpr (kHoldsCount<Field>) {
          using Count = Held<Field>::Type;
          const std::uint64_t count =
              kind() == Kind::kSize ? needing(as_size(value), "a size such as 512M or 2G")
                                    : needing(as_count(value), "a whole number such as 20 or 1e6");
          *field = static_cast<Count>(
              needing(std::in_range<Count>(count) ? &count : nullptr, "a smaller number"));
        } else if constexpr (kHolds<Field, double>) {
          *field = needing(as_real(value), "a number such as 0.5");
        } else if constexpr (kHolds<Field, std::vector<std::string>> || kHolds<Field, List>) {
          set(needing(as_list(value), "values with commas between them"));
        } else {
          *field = value_text(value);
        }
      },
      field_);
}

void Option::set(const std::vector<OptionValue>& items) const {
  if (const auto* list = std::get_if<List>(&field_)) {
    list->resize(items.size());
    auto value = items.begin();
    for (const Option& item : list->items()) item.set(*value++);
    return;
  }
  if (kind() != Kind::kNames) throw Error(fmt::format("`{}` takes one value, not a list.", name_));
  if (items.empty()) throw Error(fmt::format("`{}` needs at least one name.", name_));
  auto& names = *std::get<std::vector<std::string>*>(field_);
  names.resize(items.size());
  std::ranges::transform(items, names.begin(), value_text);
}

void Option::check_range() const {
  if (const auto* list = std::get_if<List>(&field_)) {
    const Options items = list->items();
    if (items.empty()) throw Error(fmt::format("`{}` needs at least one value.", name_));
    std::ranges::for_each(items, &Option::check_range);
  }
  const std::optional<double> value = number();
  const auto& [low, high, excludes_low, excludes_high] = declaration_.range;
  if (!value || ((excludes_low ? *value > low : *value >= low) &&
                 (excludes_high ? *value < high : *value <= high))) {
    return;
  }
  std::vector<std::string> bounds;
  if (std::isfinite(low))
    bounds.push_back((excludes_low ? "above " : "at least ") + number_text(low));
  if (std::isfinite(high))
    bounds.push_back((excludes_high ? "below " : "at most ") + number_text(high));
  if (bounds.size() == 2 && !excludes_low && !excludes_high)
    bounds = {fmt::format("from {} to {}", number_text(low), number_text(high))};
  if (bounds.empty()) bounds = {"a number"};
  throw Error(fmt::format(
      "`{}` must be {}{}, not {}.{}", name_, fmt::join(bounds, " and "),
      declaration_.unit == option::Unit::kSeconds ? " seconds" : "", text(),
      kind() == Kind::kSize ? " A size is in bytes: add a unit, as in 512M or 2G." : ""));
}

Options without(Options options, const std::vector<std::string_view>& names) {
  std::erase_if(options,
                [&](const Option& each) { return std::ranges::count(names, each.name()) != 0; });
  return options;
}

Options batch_options(Options all) {
  constexpr std::array<std::string_view, 5> kForLogs{"steps", "atol", "rtol", "same_policy",
                                                     "independent"};
  std::erase_if(all, [&](const Option& each) {
    return each.declaration().for_simulators && std::ranges::count(kForLogs, each.name()) == 0;
  });
  return all;
}

Options without_simulator_options(Options options) {
  std::erase_if(options, [](const Option& each) { return each.declaration().for_simulators; });
  return options;
}

}  // namespace tracegap
