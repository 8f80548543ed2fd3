#include <algorithm>
#include <utility>

#include "host/core/limits.hpp"
#include "host/io/models/pomdpx.hpp"
#include "host/io/models/registry.hpp"
#include "host/io/models/rule_table.hpp"
#include "host/io/text/xml.hpp"

namespace tracegap::formats {
namespace {

using Role = PomdpxVariable::Role;

/// It may be a misspelt part of the model.
void refuse_element(const XmlNode& node) {
  node.check(
      node.name().empty() || node.is("Description"),
      "<{:.80}> has no meaning here, or comes once too often. Check its spelling, or remove it.",
      node.name());
}

/// For an element that has one child of each of these names.
void refuse_others(const XmlNode& node, std::vector<std::string_view> names) {
  for (const XmlNode& child : node.children()) {
    if (std::erase_if(names, [&](auto name) { return child.is(name); }) == 0) refuse_element(child);
  }
}

std::vector<XmlNode> only_children(const XmlNode& node, std::string_view name) {
  std::vector<XmlNode> children = node.children();
  std::erase_if(children, [&](const XmlNode& child) {
    if (!child.is(name)) refuse_element(child);
    return !child.is(name);
  });
  return children;
}

class PomdpxParser {
 public:
  PomdpxFile parse(const XmlNode& root) && {
    root.check(root.is("pomdpx"), "this XML is <{}>, not a <pomdpx> model. Is it the right file?",
               root.name());
    read_variables(root.child("Variable"));
    bool has_passed_variables = false;
    for (const XmlNode& section : root.children()) {
      if (section.is("Discount")) {
        file_.discount = section.as_probability(section.read_number(section.text()));
      } else if (section.is("InitialStateBelief")) {
        read_factors(section, Role::kBefore, {Role::kBefore}, file_.start);
      } else if (section.is("StateTransitionFunction")) {
        read_factors(section, Role::kAfter, {Role::kAction, Role::kBefore, Role::kAfter},
                     file_.transitions);
      } else if (section.is("ObsFunction")) {
        read_factors(section, Role::kObservation, {Role::kAction, Role::kAfter}, file_.emissions);
      } else if (section.is("RewardFunction")) {
        read_factors(section, Role::kReward,
                     {Role::kAction, Role::kBefore, Role::kAfter, Role::kObservation},
                     file_.rewards);
      } else if (section.is("TerminalStateRewardFunction")) {
        file_.has_terminal_rewards = file_.has_terminal_rewards || !section.children().empty();
      } else if (!section.is("Variable") || std::exchange(has_passed_variables, true)) {
        refuse_element(section);
      }
    }
    return std::move(file_);
  }

 private:
  static constexpr u32 kEach = ~u32{0};        ///< `*`
  static constexpr u32 kInTurn = ~u32{0} - 1;  ///< `-`

  /// A setting of a table's parents holds its last write, which links to the one before, so that
  /// settings with the same history share it. Write 0 stands for none.
  struct Write {
    u32 previous;
    u32 line;
    Digits digits;
    u32 cells;  ///< A row of `cells_`.
  };

  std::vector<std::string> declared_values(const XmlNode& declared, char prefix) {
    std::vector<std::string> values;
    for (const XmlNode& child : declared.children()) {
      const std::string text = child.text();
      if (child.is("ValueEnum")) {
        for (const std::string_view word : split(text)) values.emplace_back(word);
      } else if (child.is("NumValues")) {
        const u64 count = std::min<u64>(child.read_count(text), ~u32{0});
        child.check_limit(values_ += count, limits::kVariableValues, "values of variables");
        for (u64 i = 0; i < count; ++i) values.push_back(fmt::format("{}{}", prefix, i));
      }
    }
    declared.check(!values.empty(), "this variable has no values. Add <ValueEnum> or <NumValues>.");
    return values;
  }

  void declare(const XmlNode& node, std::string_view attribute, Role role,
               std::vector<std::string> values) {
    const std::string name(node.attribute(attribute));
    node.check(variable_index_.add(name), "'{}' names two variables. Rename one.", name);
    node.check_limit(file_.variables.size() + 1, limits::kVariables, "variables");
    NameIndex& index = value_index_.emplace_back();
    for (const std::string& value :
         std::span(values).first(role == Role::kAfter ? 0 : values.size()))
      node.check(index.add(value), "'{}' has the value '{}' twice. Rename one.", name, value);
    const std::string observed = lowercase(node.attribute("fullyObs", false));
    const bool is_observed = observed == "true" || observed == "1";
    node.check(is_observed || observed.empty() || observed == "false" || observed == "0",
               "fullyObs is '{}'. Write true or false.", observed);
    file_.variables.push_back({name, role, std::move(values), is_observed});
  }

  void read_variables(const XmlNode& section) {
    file_.declarations = section.at(section.line);
    for (const XmlNode& node : section.children()) {
      if (node.is("StateVar")) {
        declare(node, "vnamePrev", Role::kBefore, declared_values(node, 's'));
        declare(node, "vnameCurr", Role::kAfter, file_.variables.back().values);
      } else if (node.is("ObsVar")) {
        declare(node, "vname", Role::kObservation, declared_values(node, 'o'));
      } else if (node.is("ActionVar")) {
        declare(node, "vname", Role::kAction, declared_values(node, 'a'));
      } else if (node.is("RewardVar")) {
        declare(node, "vname", Role::kReward, {""});
      } else if (!node.is("TerminalStateRewardVar")) {
        refuse_element(node);
      }
    }
  }

  [[nodiscard]] u32 variable(const Location& where, std::string_view name,
                             const std::vector<Role>& roles) const {
    const auto index = variable_index_.find(name);
    if (index && std::ranges::count(roles, file_.variables[*index].role) != 0) return *index;
    std::vector<std::string> allowed;
    for (const PomdpxVariable& each : file_.variables) {
      if (std::ranges::count(roles, each.role) != 0) allowed.push_back(each.name);
    }
    where.fail("'{:.80}' is not a variable that can stand here. Use one of: {}.", name,
               list_names(allowed));
  }

  void read_factors(const XmlNode& section, Role role, const std::vector<Role>& parent_roles,
                    std::vector<PomdpxFactor>& factors) {
    const bool is_reward = role == Role::kReward;
    for (const XmlNode& node : only_children(section, is_reward ? "Func" : "CondProb")) {
      const XmlNode own = node.child("Var");
      const XmlNode parameter = node.child("Parameter");
      refuse_others(node, {"Var", "Parent", "Parameter"});
      const std::string_view type = parameter.attribute("type", false);
      parameter.check(type.empty() || same_but_for_case(type, "TBL"),
                      "type '{}' is not read: the decision-diagram form (DD) is not supported. "
                      "Write it as a table (TBL).",
                      type);
      PomdpxFactor factor{variable(own, own.text(), {role}), {}, {}, {}};
      own.check(
          is_reward || std::ranges::count(factors, factor.variable, &PomdpxFactor::variable) == 0,
          "this variable has a table already. Keep only one.");
      node.check_limit(factors.size() + 1, limits::kVariables, "tables");
      read_parents(node.child("Parent"), parent_roles, factor);
      writes_ = {{0, static_cast<u32>(node.line), {}, 0}};
      cells_ = {};
      for (const XmlNode& entry : only_children(parameter, "Entry"))
        read_entry(entry, factor, is_reward);
      std::vector<u32> row_for(writes_.size(), kEach);
      for (u32& write : factor.row_of) {
        if (row_for[write] == kEach) {
          row_for[write] = static_cast<u32>(factor.rows.size());
          factor.rows.push_back(resolve(write, node));
        }
        write = row_for[write];
      }
      factors.push_back(std::move(factor));
    }
  }

  PomdpxFactor::Row resolve(u32 write, const Location& where) {
    PomdpxFactor::Row row{{}, writes_[write].line, {}, false};
    for (; write != 0; write = writes_[write].previous) {
      const std::span<const Weighted> cells = cells_[writes_[write].cells];
      row.entries.insert(row.entries.end(), cells.begin(), cells.end());
      row.digits.add(writes_[write].digits);
    }
    where.check_limit(resolved_ += 1 + row.entries.size(), limits::kTableEntries, "table entries");
    keep_first_writes(row.entries);
    std::erase_if(row.entries, [](const Weighted& entry) { return entry.weight == 0; });
    row.is_distribution = !sum_fault(row.entries, row.digits);
    return row;
  }

  void read_parents(const XmlNode& list, const std::vector<Role>& roles, PomdpxFactor& factor) {
    const std::string text = list.text();
    const PomdpxVariable& own = file_.variables[factor.variable];
    for (const std::string_view name : split(text)) {
      if (same_but_for_case(name, "null")) continue;
      const u32 parent = variable(list, name, roles);
      list.check(std::ranges::count(factor.parents, parent, &PomdpxFactor::Parent::variable) == 0,
                 "'{}' is a parent twice. List it once.", name);
      list.check(file_.variables[parent].role != own.role ||
                     (!own.observed && file_.variables[parent].observed),
                 "'{}' cannot depend on '{}'. At one time, only a hidden variable may depend on a "
                 "fully observed one.",
                 own.name, name);
      factor.parents.push_back({parent, 0});
    }
    u64 settings = 1;
    for (auto parent = factor.parents.rbegin();
         parent != factor.parents.rend() && settings <= limits::kFactorRows; ++parent) {
      parent->stride = static_cast<u32>(settings);
      settings *= file_.size_of(parent->variable);
    }
    list.check_limit(settings_ += settings, limits::kFactorRows, "settings of parents");
    factor.row_of.resize(settings);
  }

  /// A value, `kEach` or `kInTurn` for each parent, and then for the variable itself.
  [[nodiscard]] std::vector<u32> read_instance(const XmlNode& node, const PomdpxFactor& factor,
                                               bool is_reward) const {
    const std::string text = node.text();
    const std::vector<std::string_view> words = split(text);
    const std::size_t wanted = factor.parents.size() + (is_reward ? 0 : 1);
    node.check(words.size() == wanted,
               "this instance has {} words, and needs {}: one for each parent{}.", words.size(),
               wanted, is_reward ? "" : ", then one for the variable");
    std::vector<u32> instance(factor.parents.size() + 1, kEach);
    for (std::size_t i = 0; i < words.size(); ++i) {
      const u32 owner = i < factor.parents.size() ? factor.parents[i].variable : factor.variable;
      const auto& [name, role, values, observed] = file_.variables[owner];
      const NameIndex& index = value_index_[role == Role::kAfter ? owner - 1 : owner];
      const auto value = words[i] == "*" ? kEach : words[i] == "-" ? kInTurn : index.find(words[i]);
      if (!value)
        node.fail("'{:.80}' is not a value of {}. Use one of: {}.", words[i], name,
                  list_names(values));
      instance[i] = *value;
    }
    return instance;
  }

  /// Adds a row to `cells_` for each setting of the dashed parents, and returns those rows' digits.
  /// `own` is what the instance says of the variable itself.
  std::vector<Digits> read_table(const XmlNode& node, u32 own, u32 size, u64 turns,
                                 bool is_reward) {
    const std::string text = node.text();
    const bool identity = !is_reward && same_but_for_case(text, "identity");
    const bool uniform = !is_reward && same_but_for_case(text, "uniform");
    const u64 each = own == kInTurn ? size : 1;
    node.check(!identity || (own == kInTurn && turns == size),
               "'identity' needs a dash for the variable, and for one parent with as many values.");
    const std::vector<std::string_view> words =
        split(identity || uniform ? std::string_view() : text);
    std::vector<double> numbers(words.size());
    for (std::size_t i = 0; i < words.size(); ++i) {
      const double number = node.read_number(words[i]);
      numbers[i] = is_reward ? number : node.as_probability(number);
    }
    node.check(identity || uniform || numbers.size() == turns * each,
               "this table has {} numbers, but the dashes of its instance ask for {}.",
               numbers.size(), turns * each);
    node.check_limit(written_ += turns * (own >= kInTurn && !identity ? size : 1),
                     limits::kTableEntries, "table entries");
    std::vector<Digits> digits(turns, numbers.empty() ? kUnrounded : Digits{});
    for (std::size_t i = 0; i < numbers.size(); ++i) digits[i / each].add(digits_of(words[i]));
    for (u32 turn = 0; turn < turns; ++turn, cells_.end_row()) {
      const auto number = [&](u32 column) {
        return uniform ? 1.0 / size : numbers[turn * each + (own == kInTurn ? column : 0)];
      };
      if (identity || own < kInTurn) {
        cells_.push(identity ? Weighted{turn, 1} : Weighted{own, number(own)});
        continue;
      }
      for (u32 column = 0; column < size; ++column) {
        if (number(column) != 0) cells_.push({column, number(column)});
      }
    }
    return digits;
  }

  void read_entry(const XmlNode& entry, PomdpxFactor& factor, bool is_reward) {
    const std::vector<u32> instance = read_instance(entry.child("Instance"), factor, is_reward);
    // The parents with a star or a dash run through their values like the digits of a counter.
    struct CounterDigit {
      u32 size;
      u32 stride;
      u32 turn_stride;
      u32 value = 0;
    };
    std::vector<CounterDigit> counter;
    u32 setting = 0;
    u32 turns = 1;
    u64 count = 1;
    for (std::size_t i = factor.parents.size(); i-- > 0;) {
      const auto [parent, stride] = factor.parents[i];
      if (instance[i] < kInTurn) {
        setting += instance[i] * stride;
      } else if (file_.size_of(parent) > 1) {
        counter.push_back({file_.size_of(parent), stride, instance[i] == kInTurn ? turns : 0});
        if (instance[i] == kInTurn) turns *= file_.size_of(parent);
        count *= file_.size_of(parent);
      }
    }
    const std::string_view table = is_reward ? "ValueTable" : "ProbTable";
    const auto first_row = static_cast<u32>(cells_.size());
    const std::vector<Digits> digits = read_table(entry.child(table), instance.back(),
                                                  file_.size_of(factor.variable), turns, is_reward);
    refuse_others(entry, {"Instance", table});
    entry.check_limit(visited_ += count, 16 * limits::kTableEntries, "cells written through '*'");
    const bool gives_whole_row = instance.back() >= kInTurn;
    std::vector<u32> latest(turns);
    for (u32 turn = 0; count > 0; --count) {
      const u32 previous = gives_whole_row ? 0 : factor.row_of[setting];
      u32& made = latest[turn];
      if (made == 0 || writes_[made].previous != previous) {
        if (made != 0) entry.check_limit(++written_, limits::kTableEntries, "table entries");
        made = static_cast<u32>(writes_.size());
        writes_.push_back({previous, static_cast<u32>(entry.line), digits[turn], first_row + turn});
      }
      factor.row_of[setting] = made;
      for (CounterDigit& digit : counter) {
        setting += digit.stride;
        turn += digit.turn_stride;
        if (++digit.value < digit.size) break;
        setting -= digit.stride * digit.size;
        turn -= digit.turn_stride * digit.size;
        digit.value = 0;
      }
    }
  }

  PomdpxFile file_;
  NameIndex variable_index_;
  /// By variable. A state variable has it only before the step.
  std::vector<NameIndex> value_index_;
  /// Of the table that is being read.
  std::vector<Write> writes_;
  Rows<Weighted> cells_;
  /// Work and memory that a few words can ask for.
  u64 values_ = 0;
  u64 settings_ = 0;
  u64 written_ = 0;
  u64 visited_ = 0;
  u64 resolved_ = 0;
};

ModelData read_pomdpx(const FileBytes& file, const std::string& name,
                      const ReadOptions& /*options*/) {
  // The XML is freed first.
  const PomdpxFile factored = PomdpxParser().parse({file.bytes, name});
  return flatten(factored);
}

}  // namespace

ModelFormat pomdpx_format() {
  return {"pomdpx", ".pomdpx", [](auto text) { return trimmed(text).starts_with('<'); },
          read_pomdpx};
}

}  // namespace tracegap::formats
