// Reading our JSON formats, with errors that name the line and the field.
#pragma once

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "host/core/location.hpp"
#include "host/systems/model/dynamics.hpp"
#include "host/systems/model/names.hpp"

namespace tracegap::formats {

/// nlohmann keeps no positions. These are the lines of a document's top-level fields, and of the
/// lists and objects right inside those.
struct JsonLines {
  u64 line = 1;
  std::map<std::string, JsonLines, std::less<>> fields{};
  std::vector<u64> items{};
};

/// A value in a document. Asking it for what it is not throws `InputError`.
class JsonValue : public Location {
 public:
  JsonValue(Location where, const nlohmann::json& value, std::string_view field,
            const JsonLines* lines = nullptr)
      : Location(where), value_(&value), field_(field), lines_(lines) {}

  [[nodiscard]] bool is_null() const { return value_->is_null(); }
  [[nodiscard]] bool is_number() const { return value_->is_number(); }
  [[nodiscard]] bool is_flag() const { return value_->is_boolean(); }
  [[nodiscard]] bool is_text() const { return value_->is_string(); }
  [[nodiscard]] bool is_list() const { return value_->is_array(); }
  [[nodiscard]] bool is_object() const { return value_->is_object(); }

  /// With the keys of objects in order.
  [[nodiscard]] std::string dump() const { return value_->dump(); }
  [[nodiscard]] bool flag() const;
  [[nodiscard]] double number() const;
  /// A number, or "nan", "inf" or "-inf".
  [[nodiscard]] double any_number() const;
  [[nodiscard]] double probability() const;
  /// A whole number from 0 to `most`.
  template <class Count = u64>
  [[nodiscard]] Count count(u64 most = std::numeric_limits<u32>::max()) const {
    const double value = number();
    if (value < 0 || value > static_cast<double>(most) || value != std::floor(value))
      expect(false, fmt::format("a whole number up to {}", most));
    return static_cast<Count>(value);
  }
  /// A string, or a whole number as its digits.
  [[nodiscard]] std::string name() const;
  /// The place of its name among these.
  template <class Names>
  [[nodiscard]] std::size_t choice(const Names& names, std::string_view what) const {
    const auto found = std::ranges::find(names, name());
    if (found != names.end()) return found - names.begin();
    fail("'{:.40}' is not {}. Use one of: {}.", name(), what, fmt::join(names, ", "));
  }

  [[nodiscard]] std::vector<JsonValue> items() const;
  [[nodiscard]] std::vector<JsonValue> items(u64 least, u64 most, std::string_view what) const;
  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] std::vector<std::pair<std::string_view, JsonValue>> members() const;

  [[nodiscard]] JsonValue operator[](std::string_view key) const;
  [[nodiscard]] std::optional<JsonValue> find(std::string_view key) const;
  /// A list that may be left out.
  [[nodiscard]] JsonValue list_or_empty(std::string_view key) const;
  /// A flag that may be left out.
  [[nodiscard]] bool is_set(std::string_view key) const { return find(key) && (*this)[key].flag(); }
  /// The "format" field. It refuses a "version" that this release does not know.
  [[nodiscard]] std::string format() const;
  /// A misspelt field would otherwise be taken for one that was left out.
  void allow_only(std::initializer_list<std::string_view> keys) const;

 private:
  void expect(bool holds, std::string_view wanted) const;
  [[nodiscard]] JsonValue member(std::string_view key, const nlohmann::json& value) const;

  const nlohmann::json* value_;
  std::string_view field_;
  const JsonLines* lines_;
};

class JsonDocument {
 public:
  /// Throws `InputError`.
  JsonDocument(std::string_view text, std::string_view name, u64 first_line = 1);

  [[nodiscard]] JsonValue root() const {
    return {{name_, lines_.line}, root_, "the JSON", &lines_};
  }
  [[nodiscard]] std::string format() const { return root().format(); }

 private:
  std::string name_;
  JsonLines lines_;
  nlohmann::json root_;
};

/// The states, actions or observations that a field declares, by a count or by names.
class JsonSymbols {
 public:
  JsonSymbols(const JsonValue& declared, std::string_view singular, std::size_t limit);

  [[nodiscard]] const Symbols& symbols() const { return symbols_; }
  [[nodiscard]] u32 size() const { return static_cast<u32>(symbols_.size()); }
  [[nodiscard]] u32 index(const JsonValue& name) const { return index(name.name(), name); }
  [[nodiscard]] u32 index(std::string_view name, const Location& where) const;
  /// From an object of names and probabilities, or a list with one for each symbol. It is sorted,
  /// has no zeros, and sums to 1 as nearly as its digits allow.
  [[nodiscard]] std::vector<Weighted> distribution(const JsonValue& value) const;

 private:
  std::string_view singular_;
  Symbols symbols_;
  NameIndex index_;
};

/// Fails at `where` unless they sum to 1 as nearly as their digits allow.
void require_distribution(const Location& where, std::span<const Weighted> row);

/// With "nan", "inf" and "-inf" in place of the NaN and Infinity that Python and JavaScript write.
std::string with_quoted_non_finite(std::string line);

/// For writing. Bytes that are not UTF-8 are replaced.
std::string json_string(std::string_view text);
std::vector<std::string> json_strings(std::vector<std::string> texts);
/// A count, or a list of names.
std::string json_symbols(const Symbols& symbols);
/// A top-level field whose items stand one to a line.
std::string json_rows(std::string_view key, const std::vector<std::string>& rows);

}  // namespace tracegap::formats
