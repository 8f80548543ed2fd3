#include "host/io/text/json_document.hpp"

#include <array>
#include <limits>

#include "host/core/limits.hpp"
#include "host/io/text/rounding.hpp"

namespace tracegap::formats {
namespace {

/// The quote that closes the one at `begin`.
std::size_t string_end(std::string_view text, std::size_t begin) {
  std::size_t at = text.find('"', begin + 1);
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

/// Also refuses what nlohmann would not: deep nesting, and a field that comes twice.
JsonLines find_lines(std::string_view text, Location where) {
  JsonLines lines{where.line};
  JsonLines* field = nullptr;
  std::string_view key;
  for (std::size_t at = 0, depth = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      key = text.substr(at + 1, string_end(text, at) - at - 1);
      at += key.size() + 1;
    } else if (c == '\n') {
      ++where.line;
    } else if (c == ':' && depth == 1) {
      where.check(key == "comment" || !lines.fields.contains(key),
                  "the field '{:.40}' comes twice. Join the two.", key);
      field = &(lines.fields[std::string(key)] = {where.line});
    } else if (c == '[' || c == '{') {
      if (depth == 2 && field != nullptr) field->items.push_back(where.line);
      where.check_limit(++depth, limits::kNesting, "nested lists",
                        "Check that it is the right file");
    } else if ((c == ']' || c == '}') && depth > 0) {
      --depth;
    }
  }
  return lines;
}

}  // namespace

JsonDocument::JsonDocument(std::string_view text, std::string_view name, u64 first_line)
    : name_(name), lines_(find_lines(text, {name, first_line})) {
  try {
    root_ = nlohmann::json::parse(text);
  } catch (const nlohmann::json::parse_error& error) {
    const std::string_view what = error.what();
    Location{name, first_line - 1 + line_at(text, error.byte - 1)}.fail(
        "this is not valid JSON ({:.160}). {}", what.substr(what.find(": ") + 2),
        remedy(text, error.byte));
  } catch (const nlohmann::json::out_of_range& error) {
    // It has no position, but ends with the number in quotes.
    const std::string_view number = split(error.what(), "'").back();
    Location{name, first_line - 1 + line_at(text, text.find(number))}.fail(
        "{:.40} is too large a number. Correct it.", number);
  }
}

std::string JsonValue::format() const {
  std::string format = (*this)["format"].name();
  const JsonValue version = (*this)["version"];
  version.check(
      version.number() == 1,
      "this is version {} of its format, and this release reads version 1. Use a newer tracegap.",
      version.number());
  return format;
}

void JsonValue::expect(bool holds, std::string_view wanted) const {
  if (holds) return;
  fail("'{}' needs {} here, not {:.40}.", field_, wanted,
       is_list()     ? "a list"
       : is_object() ? "an object"
                     : value_->dump());
}

bool JsonValue::flag() const {
  expect(is_flag(), "true or false");
  return value_->get<bool>();
}

double JsonValue::number() const {
  expect(is_number(), "a number");
  return value_->get<double>();
}

double JsonValue::any_number() const {
  const std::string word = is_text() ? name() : "";
  return word == "nan" || word == "inf" || word == "-inf" ? std::stod(word) : number();
}

double JsonValue::probability() const {
  // In a list, 0,85 is valid JSON for two numbers.
  expect(is_probability(number()), value_->is_number_unsigned()
                                       ? "a probability from 0 to 1, with no decimal comma,"
                                       : "a probability from 0 to 1");
  return std::max(number(), 0.0);
}

std::string JsonValue::name() const {
  expect(is_text() || value_->is_number_integer(), "a name");
  return is_text() ? value_->get<std::string>() : value_->dump();
}

std::vector<JsonValue> JsonValue::items() const {
  expect(is_list(), "a list");
  const bool has_lines = lines_ != nullptr && lines_->items.size() == value_->size();
  std::vector<JsonValue> items;
  items.reserve(value_->size());
  for (const nlohmann::json& item : *value_)
    items.emplace_back(at(has_lines ? lines_->items[items.size()] : line), item, field_);
  return items;
}

std::vector<JsonValue> JsonValue::items(u64 least, u64 most, std::string_view what) const {
  std::vector<JsonValue> all = items();
  if (all.size() >= least && all.size() <= most) return all;
  fail("there must be {}{} {}, not {}.", least < most ? fmt::format("from {} to ", least) : "",
       grouped(most), what, all.size());
}

std::vector<std::string> JsonValue::names() const {
  std::vector<std::string> names;
  for (const JsonValue& item : items()) names.push_back(item.name());
  return names;
}

JsonValue JsonValue::member(std::string_view key, const nlohmann::json& value) const {
  if (lines_ == nullptr || !lines_->fields.contains(key)) return {at(line), value, key};
  const JsonLines& own = lines_->fields.find(key)->second;
  return {at(own.line), value, key, &own};
}

std::vector<std::pair<std::string_view, JsonValue>> JsonValue::members() const {
  expect(is_object(), "an object");
  std::vector<std::pair<std::string_view, JsonValue>> members;
  for (const auto& [key, value] : value_->get_ref<const nlohmann::json::object_t&>())
    members.emplace_back(key, member(key, value));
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
  fail("the field '{}' is missing here. Add it.", key);
}

JsonValue JsonValue::list_or_empty(std::string_view key) const {
  static const nlohmann::json empty = nlohmann::json::array();
  return find(key).value_or(member(key, empty));
}

void JsonValue::allow_only(std::initializer_list<std::string_view> keys) const {
  for (const auto& [key, value] : members()) {
    value.check(key == "comment" || std::ranges::count(keys, key) != 0,
                "'{}' is not a field here. Use: {}.", key, fmt::join(keys, ", "));
  }
}

JsonSymbols::JsonSymbols(const JsonValue& declared, std::string_view singular, std::size_t limit)
    : singular_(singular),
      symbols_(declared.is_number() ? Symbols(declared.count(limit)) : Symbols(declared.names())) {
  declared.check(size() > 0 && size() <= limit, "there must be from 1 to {} {}s.", limit, singular);
  for (u32 i = 0; declared.is_list() && i < size(); ++i) {
    const std::string name = symbols_.name(i);
    declared.check(!name.empty() && index_.add(name),
                   "'{}' cannot name another {}. Give each its own name.", name, singular);
  }
}

u32 JsonSymbols::index(std::string_view name, const Location& where) const {
  if (const auto found = find_symbol(symbols_, index_, name)) return *found;
  where.fail("'{:.80}' is not a declared {}. Use {}.", name, singular_, describe_choices(symbols_));
}

std::vector<Weighted> JsonSymbols::distribution(const JsonValue& value) const {
  std::vector<Weighted> entries;
  if (value.is_list()) {
    for (const JsonValue& item : value.items())
      entries.push_back({static_cast<u32>(entries.size()), item.probability()});
    value.check(entries.size() == size(),
                "this list has {} probabilities, but there are {} {}s. Give one for each.",
                entries.size(), size(), singular_);
  } else {
    for (const auto& [name, item] : value.members())
      entries.push_back({index(name, value), item.probability()});
    consolidate(entries);
  }
  require_distribution(value, entries);
  std::erase_if(entries, [](const Weighted& entry) { return entry.weight == 0; });
  return entries;
}

void require_distribution(const Location& where, std::span<const Weighted> row) {
  if (!sum_fault(row, kUnrounded)) return;
  // The numbers' texts are gone, so their shortest spellings stand in.
  Digits digits;
  for (const Weighted& entry : row) digits.add(digits_of(fmt::format("{:#}", entry.weight)));
  if (const auto fault = sum_fault(row, digits)) where.fail("this distribution sums {}.", *fault);
}

std::string with_quoted_non_finite(std::string line) {
  if (line.find_first_of("NI") == std::string::npos) return line;
  constexpr std::array<std::array<std::string_view, 2>, 3> kWords{
      {{"NaN", R"("nan")"}, {"Infinity", R"("inf")"}, {"-Infinity", R"("-inf")"}}};
  std::string quoted;
  for (std::string_view rest = line; !rest.empty();) {
    const auto word =
        std::ranges::find_if(kWords, [&](const auto& each) { return rest.starts_with(each[0]); });
    const std::string_view piece =
        word != kWords.end() ? (*word)[0]
                             : rest.substr(0, rest[0] == '"' ? string_end(rest, 0) + 1 : 1);
    quoted += word != kWords.end() ? (*word)[1] : piece;
    rest.remove_prefix(piece.size());
  }
  return quoted;
}

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::vector<std::string> json_strings(std::vector<std::string> texts) {
  for (std::string& text : texts) text = json_string(text);
  return texts;
}

std::string json_symbols(const Symbols& symbols) {
  return symbols.numbered() ? std::to_string(symbols.size())
                            : fmt::format("[{}]", fmt::join(json_strings(names_of(symbols)), ", "));
}

std::string json_rows(std::string_view key, const std::vector<std::string>& rows) {
  return fmt::format(",\n \"{}\": [{}{}]", key, rows.empty() ? "" : "\n  ",
                     fmt::join(rows, ",\n  "));
}

}  // namespace tracegap::formats
