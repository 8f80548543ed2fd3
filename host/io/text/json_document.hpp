// Reading our JSON formats, with errors that name the line and the field.
#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "host/systems/model/dynamics.hpp"
#include "host/systems/model/names.hpp"

namespace tracegap::formats {

class JsonDocument;

/// A value in a document. Asking it for what it is not throws `InputError`.
class JsonValue {
 public:
  JsonValue(const JsonDocument& document, const nlohmann::json& value, std::string_view field,
            u32 line, u32 depth)
      : document_(&document), value_(&value), field_(field), line_(line), depth_(depth) {}

  [[nodiscard]] u32 line() const { return line_; }
  [[nodiscard]] bool is_null() const;
  [[nodiscard]] bool is_number() const;
  [[nodiscard]] bool is_flag() const;
  [[nodiscard]] bool is_text() const;
  [[nodiscard]] bool is_list() const;
  [[nodiscard]] bool is_object() const;

  [[nodiscard]] bool flag() const;
  [[nodiscard]] double number() const;
  [[nodiscard]] double probability() const;
  /// A whole number from 0 to `most`.
  [[nodiscard]] u64 count(u64 most) const;
  /// A string, or a whole number as its digits.
  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::vector<JsonValue> items() const;
  [[nodiscard]] std::vector<std::pair<std::string_view, JsonValue>> members() const;

  [[nodiscard]] JsonValue operator[](std::string_view key) const;
  [[nodiscard]] std::optional<JsonValue> find(std::string_view key) const;
  /// The "format" field. It refuses a "version" that this release does not know.
  [[nodiscard]] std::string format() const;
  /// A misspelt field would otherwise be taken for one that was left out.
  void allow_only(std::initializer_list<std::string_view> keys) const;

  [[noreturn]] void fail(const std::string& message) const;

 private:
  void expect(bool holds, std::string_view wanted) const;
  [[nodiscard]] JsonValue member(std::string_view key, const nlohmann::json& value) const;

  const JsonDocument* document_;
  const nlohmann::json* value_;
  std::string_view field_;
  u32 line_;
  u32 depth_;
};

class JsonDocument {
 public:
  /// Throws `InputError`.
  JsonDocument(std::string_view text, std::string name);
  JsonDocument(const JsonDocument&) = delete;
  JsonDocument& operator=(const JsonDocument&) = delete;
  ~JsonDocument();

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] JsonValue root() const;
  [[nodiscard]] std::string format() const { return root().format(); }

 private:
  friend class JsonValue;
  struct Parsed;

  std::string name_;
  std::unique_ptr<Parsed> parsed_;
};

/// The states, actions or observations that a field declares, by a count or by names.
class JsonSymbols {
 public:
  JsonSymbols(const JsonValue& declared, std::string_view singular, std::size_t limit);

  [[nodiscard]] const Symbols& symbols() const { return symbols_; }
  [[nodiscard]] u32 size() const { return static_cast<u32>(symbols_.size()); }
  [[nodiscard]] u32 index(const JsonValue& name) const { return index(name.name(), name); }
  [[nodiscard]] u32 index(std::string_view name, const JsonValue& where) const;
  /// From an object of names and probabilities, or a list with one for each symbol. It is sorted,
  /// has no zeros, and sums to 1 as nearly as its digits allow.
  [[nodiscard]] std::vector<Weighted> distribution(const JsonValue& value) const;

 private:
  std::string_view singular_;
  Symbols symbols_;
  NameIndex index_;
};

/// Fails at `where` unless they sum to 1 as nearly as their digits allow.
void require_distribution(const JsonValue& where, std::span<const Weighted> row);

/// For writing. Bytes that are not UTF-8 are replaced.
std::string json_string(std::string_view text);
/// A count, or a list of names.
std::string json_symbols(const Symbols& symbols);
/// A top-level field whose items stand one to a line.
std::string json_rows(std::string_view key, const std::vector<std::string>& rows);

}  // namespace tracegap::formats
