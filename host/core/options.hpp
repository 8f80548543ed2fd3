// The declared options of a struct, by name: for front ends, manifests and range checks.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "host/core/option_values.hpp"
#include "tracegap/option.hpp"

namespace tracegap {

/// One field of an options struct, which must outlive it.
class Option {
 public:
  enum class Kind { kFlag, kCount, kReal, kSize, kChoice, kText, kPath, kNames, kReals, kChoices };

  template <class Value>
  Option(std::string_view name, Value& value, const option::Declaration& declaration)
      : name_(name), declaration_(declaration), field_(refer_to(value)) {}

  /// As its field is spelt.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const option::Declaration& declaration() const { return declaration_; }
  [[nodiscard]] Kind kind() const;
  [[nodiscard]] std::vector<std::string> choices() const;

  /// The present value as a user would write it. It is empty where there is none.
  [[nodiscard]] std::string text() const;
  /// The same, of a count or a real number.
  [[nodiscard]] std::optional<double> number() const;
  /// These throw an `Error` that names the option.
  void set(const OptionValue& value) const;
  void set(const std::vector<OptionValue>& items) const;
  void check_range() const;

 private:
  struct Choice {
    std::function<std::size_t()> get;
    std::function<void(std::size_t)> set;
  };
  /// Of numbers or of choices. Each item is an option with the list's name and declaration.
  struct List {
    std::function<std::vector<Option>()> items;
    std::function<void(std::size_t)> resize;
  };
  using Field = std::variant<bool*, std::uint32_t*, std::uint64_t*, double*,
                             std::optional<std::uint32_t>*, std::optional<std::uint64_t>*,
                             std::optional<double>*, std::optional<std::string>*, std::string*,
                             std::filesystem::path*, std::vector<std::string>*, Choice, List>;

  template <class Value>
  static Field refer_to(Value& value) {
    if constexpr (std::is_enum_v<Value>) {
      return Choice{[&value] { return static_cast<std::size_t>(value); },
                    [&value](std::size_t index) { value = static_cast<Value>(index); }};
    } else {
      return &value;
    }
  }

  template <class Item>
    requires std::is_enum_v<Item> || std::is_same_v<Item, double>
  Field refer_to(std::vector<Item>& list) const {
    return List{[&list, name = name_, declaration = declaration_] {
                  std::vector<Option> items;
                  items.reserve(list.size());
                  for (Item& item : list) items.emplace_back(name, item, declaration);
                  return items;
                },
                [&list](std::size_t size) { list.resize(size); }};
  }

  [[nodiscard]] std::string number_text(double number) const;

  std::string name_;
  option::Declaration declaration_;
  Field field_;
};

using Options = std::vector<Option>;

struct OptionCollector {
  Options* found;

  void operator()(std::string_view name, auto& value, const option::Declaration& facts) const {
    found->emplace_back(name, value, facts);
  }

  template <class Group>
  void operator()(Group& group) const {
    visit_lines(group, std::make_integer_sequence<int, option::kLastLine + 1>());
  }

 private:
  template <class Group, int... kLines>
  void visit_lines(Group& group, std::integer_sequence<int, kLines...> /*lines*/) const {
    const bool visited[] = {visit_line(group, option::Line<kLines>())...};
    static_cast<void>(visited);
  }

  template <class Group, class Line>
  bool visit_line(Group& group, Line line) const
    requires requires { Group::declare(line, group, *this); }
  {
    Group::declare(line, group, *this);
    return true;
  }
  static bool visit_line(const auto&... /*no_option*/) { return false; }
};

/// In the order of their declarations.
template <class... Groups>
Options options_of(Groups&... groups) {
  Options found;
  (OptionCollector{&found}(groups), ...);
  return found;
}

/// All but these.
Options without(Options options, const std::vector<std::string_view>& names);
Options without_simulator_options(Options options);
/// The same, but it keeps those that a log has a use for too.
Options batch_options(Options all);

/// Throws an `Error` that names the first option outside its range.
template <class Group>
void check_ranges(Group group) {
  for (const Option& option : options_of(group)) option.check_range();
}

}  // namespace tracegap
