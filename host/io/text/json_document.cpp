#include "host/io/text/json_document.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "host/core/limits.hpp"
#include "host/core/plain_text.hpp"
#include "host/io/text/row_sums.hpp"
#include "tracegap/error.hpp"

namespace tracegap::formats {
namespace {

/// The first quote from `begin` that no backslash escapes.
std::size_t string_end(std::string_view text, std::size_t begin) {
  std::size_t at = text.find('"', begin);
  while (at < text.size() && (at - text.find_last_not_of('\\', at - 1)) % 2 == 0)
    at = text.find('"', at + 1);
  return std::min(at, text.size());
}

/// For a syntax error that was found after reading so many bytes.
std::string_view remedy(std::string_view text, std::size_t read) {
  if (read > text.size()) return "Is the file cut off?";
  constexpr std::string_view kDigits = "0123456789";
  const std::size_t comma = text.find_last_not_of(kDigits, read - 1);
  const bool splits_number = comma > 0 && comma < read - 1 && text[comma] == ',' &&
                             kDigits.find(text[comma - 1]) != std::string_view::npos;
  return splits_number ? "Write a decimal point, not a decimal comma." : "Correct it there.";
}

}  // namespace

struct JsonDocument::Parsed {
  struct Lines {
    u32 field;
    std::vector<u32> items;
  };

  nlohmann::json root;
  /// Of the top-level fields, and of the lists and objects right inside them.
  std::map<std::string, Lines, std::less<>> lines;

  /// nlohmann keeps no positions, and has no limit on nesting.
  void survey(std::string_view text, const std::string& name) {
    u32 line = 1;
    std::size_t depth = 0;
    std::string_view last_string;
    Lines* current = nullptr;
    for (std::size_t at = 0; at < text.size(); ++at) {
      const char c = text[at];
      if (c == '"') {
        const std::size_t begin = ++at;
        at = string_end(text, begin);
        last_string = text.substr(begin, at - begin);
      } else if (c == '\n') {
        ++line;
      } else if (c == ':' && depth == 1) {
        // nlohmann would keep only the last.
        if (last_string != "comment" && lines.contains(last_string)) {
          throw InputError(
              name, line,
              fmt::format("the field '{}' comes twice. Join the two.", last_string.substr(0, 40)));
        }
        current = &(lines[std::string(last_string)] = {line, {}});
      } else if (c == '[' || c == '{') {
        if (depth == 2 && current != nullptr) current->items.push_back(line);
        if (++depth > limits::kNesting) {
          throw InputError(name, line,
                           fmt::format("this is nested more than {} deep. Is it the right file?",
                                       limits::kNesting));
        }
      } else if ((c == ']' || c == '}') && depth > 0) {
        --depth;
      }
    }
  }
};

JsonDocument::JsonDocument(std::string_view text, std::string name)
    : name_(std::move(name)), parsed_(std::make_unique<Parsed>()) {
  parsed_->survey(text, name_);
  try {
    parsed_->root = nlohmann::json::parse(text);
  } catch (const nlohmann::json::parse_error& error) {
    const std::string_view what = error.what();
    throw InputError(name_, line_at(text, error.byte - 1),
                     fmt::format("this is not valid JSON ({}). {}",
                                 what.substr(what.find(": ") + 2, 160), remedy(text, error.byte)));
  } catch (const nlohmann::json::out_of_range& error) {
    // It has no position, but ends with the number in quotes.
    const std::string_view number = split(error.what(), "'").back();
    throw InputError(name_, line_at(text, text.find(number)),
                     fmt::format("{} is too large a number. Correct it.", number.substr(0, 40)));
  }
}

JsonDocument::~JsonDocument() = default;

JsonValue JsonDocument::root() const {
  return {*this, parsed_->root, "the file", 1, 0};
}

std::string JsonValue::format() const {
  std::string format = (*this)["format"].name();
  const JsonValue version = (*this)["version"];
  if (version.number() != 1) {
    version.fail(
        fmt::format("this is version {} of its format, and this release reads version 1. "
                    "Use a newer tracegap.",
                    version.number()));
  }
  return format;
}

void JsonValue::fail(const std::string& message) const {
  throw InputError(document_->name(), line_, message);
}

void JsonValue::expect(bool holds, std::string_view wanted) const {
  if (holds) return;
  const std::string found = value_->is_structured() ? (value_->is_array() ? "a list" : "an object")
                                                    : value_->dump().substr(0, 40);
  fail(fmt::format("'{}' needs {} here, not {}.", field_, wanted, found));
}

bool JsonValue::is_null() const {
  return value_->is_null();
}
bool JsonValue::is_number() const {
  return value_->is_number();
}
bool JsonValue::is_flag() const {
  return value_->is_boolean();
}
bool JsonValue::is_text() const {
  return value_->is_string();
}
bool JsonValue::is_list() const {
  return value_->is_array();
}
bool JsonValue::is_object() const {
  return value_->is_object();
}

bool JsonValue::flag() const {
  expect(value_->is_boolean(), "true or false");
  return value_->get<bool>();
}

double JsonValue::number() const {
  expect(is_number(), "a number");
  return value_->get<double>();
}

double JsonValue::probability() const {
  // In a list, 0,85 is valid JSON for two numbers.
  const bool may_be_decimals = value_->is_number_unsigned();
  expect(is_probability(number()), may_be_decimals
                                       ? "a probability from 0 to 1, with no decimal comma,"
                                       : "a probability from 0 to 1");
  return std::max(number(), 0.0);
}

u64 JsonValue::count(u64 most) const {
  const double value = number();
  expect(value >= 0 && value <= static_cast<double>(most) && value == std::floor(value),
         fmt::format("a whole number up to {}", most));
  return static_cast<u64>(value);
}

std::string JsonValue::name() const {
  expect(value_->is_string() || value_->is_number_integer(), "a name");
  return value_->is_string() ? value_->get<std::string>() : value_->dump();
}

std::vector<JsonValue> JsonValue::items() const {
  expect(is_list(), "a list");
  const auto& lines = document_->parsed_->lines;
  const auto known = depth_ == 1 ? lines.find(field_) : lines.end();
  const bool has_lines = known != lines.end() && known->second.items.size() == value_->size();
  std::vector<JsonValue> items;
  items.reserve(value_->size());
  for (const nlohmann::json& item : *value_) {
    items.emplace_back(*document_, item, field_,
                       has_lines ? known->second.items[items.size()] : line_, depth_ + 1);
  }
  return items;
}

JsonValue JsonValue::member(std::string_view key, const nlohmann::json& value) const {
  const auto& lines = document_->parsed_->lines;
  const auto known = depth_ == 0 ? lines.find(key) : lines.end();
  return {*document_, value, key, known != lines.end() ? known->second.field : line_, depth_ + 1};
}

std::vector<std::pair<std::string_view, JsonValue>> JsonValue::members() const {
  expect(is_object(), "an object");
  std::vector<std::pair<std::string_view, JsonValue>> members;
  for (const auto& [key, value] : value_->get_ref<const nlohmann::json::object_t&>()) {
    members.emplace_back(key, member(key, value));
  }
  return members;
}

std::optional<JsonValue> JsonValue::find(std::string_view key) const {
  expect(is_object(), "an object");
  const auto found = value_->find(key);
  if (found == value_->end()) return std::nullopt;
  return member(found.key(), *found);
}

JsonValue JsonValue::operator[](std::string_view key) const {
  if (const auto found = find(key)) return *found;
  fail(fmt::format("the field '{}' is missing here. Add it.", key));
}

void JsonValue::allow_only(std::initializer_list<std::string_view> keys) const {
  for (const auto& [key, value] : members()) {
    if (key == "comment" || std::ranges::count(keys, key) != 0) continue;
    value.fail(fmt::format("'{}' is not a field here. Use: {}.", key, fmt::join(keys, ", ")));
  }
}

JsonSymbols::JsonSymbols(const JsonValue& declared, std::string_view singular, std::size_t limit)
    : singular_(singular) {
  std::vector<std::string> names;
  for (const JsonValue& item : declared.is_number() ? std::vector<JsonValue>() : declared.items()) {
    names.push_back(item.name());
    if (names.back().empty() || !index_.add(names.back())) {
      item.fail(fmt::format("'{}' cannot name another {}. Give each its own name.", names.back(),
                            singular));
    }
  }
  symbols_ = declared.is_number() ? Symbols(declared.count(limit)) : Symbols(std::move(names));
  if (size() == 0 || size() > limit) {
    declared.fail(fmt::format("there must be from 1 to {} {}s.", limit, singular));
  }
}

u32 JsonSymbols::index(std::string_view name, const JsonValue& where) const {
  if (const auto found = find_symbol(symbols_, index_, name)) return *found;
  where.fail(fmt::format("'{}' is not a declared {}. Use {}.", name.substr(0, 80), singular_,
                         describe_choices(symbols_)));
}

std::vector<Weighted> JsonSymbols::distribution(const JsonValue& value) const {
  std::vector<Weighted> entries;
  if (value.is_list()) {
    for (const JsonValue& item : value.items()) {
      entries.push_back({static_cast<u32>(entries.size()), item.probability()});
    }
    if (entries.size() != size()) {
      value.fail(
          fmt::format("this list has {} probabilities, but there are {} {}s. Give one for each.",
                      entries.size(), size(), singular_));
    }
  } else {
    for (const auto& [name, item] : value.members()) {
      entries.push_back({index(name, value), item.probability()});
    }
    consolidate(entries);
  }
  require_distribution(value, entries);
  std::erase_if(entries, [](const Weighted& entry) { return entry.weight == 0; });
  return entries;
}

void require_distribution(const JsonValue& where, std::span<const Weighted> row) {
  if (!sum_fault(row, kUnrounded)) return;
  Digits digits;
  for (const Weighted& entry : row) digits.add(digits_of(entry.weight));
  if (const auto fault = sum_fault(row, digits))
    where.fail(fmt::format("this distribution sums {}.", *fault));
}

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string json_symbols(const Symbols& symbols) {
  if (symbols.numbered()) return std::to_string(symbols.size());
  std::vector<std::string> names = names_of(symbols);
  for (std::string& name : names) name = json_string(name);
  return fmt::format("[{}]", fmt::join(names, ", "));
}

std::string json_rows(std::string_view key, const std::vector<std::string>& rows) {
  return fmt::format(",\n \"{}\": [{}{}]", key, rows.empty() ? "" : "\n  ",
                     fmt::join(rows, ",\n  "));
}

}  // namespace tracegap::formats
