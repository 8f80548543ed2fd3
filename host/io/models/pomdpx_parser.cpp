#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "host/core/limits.hpp"
#include "host/core/plain_text.hpp"
#include "host/io/models/pomdpx.hpp"
#include "host/io/models/pomdpx_write_log.hpp"
#include "host/io/text/xml.hpp"

namespace tracegap::formats {
namespace {

using Role = Variable::Role;

class PomdpxParser {
 public:
  PomdpxParser(std::string_view text, const std::string& name) : xml_(text, name) {
    file_.name = name;
  }

  PomdpxFile parse() && {
    const pugi::xml_node root = xml_.root();
    if (!is_named(root, "pomdpx"))
      xml_.fail(root, fmt::format("this XML is <{}>, not a <pomdpx> model. Is it the right file?",
                                  root.name()));
    const pugi::xml_node variables = xml_.child(root, "Variable");
    read_variables(variables);
    for (const pugi::xml_node& section : root.children()) {
      if (is_named(section, "Discount")) {
        file_.discount = probability(section, trimmed(text_of(section)));
      } else if (is_named(section, "InitialStateBelief")) {
        read_factors(section, Role::kBefore, {Role::kBefore}, file_.start);
      } else if (is_named(section, "StateTransitionFunction")) {
        read_factors(section, Role::kAfter, {Role::kAction, Role::kBefore, Role::kAfter},
                     file_.transitions);
      } else if (is_named(section, "ObsFunction")) {
        read_factors(section, Role::kObservation, {Role::kAction, Role::kAfter}, file_.emissions);
      } else if (is_named(section, "RewardFunction")) {
        read_factors(section, Role::kReward,
                     {Role::kAction, Role::kBefore, Role::kAfter, Role::kObservation},
                     file_.rewards);
      } else if (is_named(section, "TerminalStateRewardFunction")) {
        file_.has_terminal_rewards = file_.has_terminal_rewards || !section.first_child().empty();
      } else if (section != variables) {
        refuse_element(section);
      }
    }
    if (file_.start.empty())
      file_.notes.push_back(file_.name + ": it has no initial belief, so the start is uniform.");
    return std::move(file_);
  }

 private:
  static constexpr u32 kEach = ~u32{0};        ///< `*`
  static constexpr u32 kInTurn = ~u32{0} - 1;  ///< `-`

  /// It may be a misspelt part of the model.
  void refuse_element(const pugi::xml_node& node) const {
    if (node.type() != pugi::node_element || is_named(node, "Description")) return;
    xml_.fail(node, fmt::format("<{}> has no meaning here, or comes once too often. Check its "
                                "spelling, or remove it.",
                                std::string_view(node.name()).substr(0, 80)));
  }

  /// For an element that has one child of each of these names.
  void refuse_others(const pugi::xml_node& node,
                     std::initializer_list<std::string_view> names) const {
    for (const pugi::xml_node& child : node.children()) {
      const auto is_read = [&](std::string_view name) { return child == xml_.child(node, name); };
      if (std::ranges::none_of(names, is_read)) refuse_element(child);
    }
  }

  [[nodiscard]] u32 size_of(u32 variable) const {
    return static_cast<u32>(file_.variables[variable].values.size());
  }

  [[nodiscard]] double probability(const pugi::xml_node& where, std::string_view word) const {
    const double value = xml_.number(where, word);
    if (!is_probability(value))
      xml_.fail(where, fmt::format("{} is not from 0 to 1. Correct it.", value));
    return std::max(value, 0.0);
  }

  /// Counts work or memory that a few words can ask for.
  void spend(const pugi::xml_node& where, u64& spent, u64 amount, u64 limit,
             std::string_view what) const {
    spent += amount;
    if (spent > limit)
      xml_.fail(where,
                fmt::format("this passes the limit of {} {}. Use a smaller model.", limit, what));
  }

  std::vector<std::string> declared_values(const pugi::xml_node& declared, char prefix) {
    std::vector<std::string> values;
    for (const pugi::xml_node& child : declared.children()) {
      const std::string text = text_of(child);
      if (is_named(child, "ValueEnum")) {
        for (const std::string_view word : split(text)) values.emplace_back(word);
      } else if (is_named(child, "NumValues")) {
        const u64 count = std::min<u64>(xml_.count(child, trimmed(text)), ~u32{0});
        spend(child, values_, count, limits::kVariableValues, "values of variables");
        for (u64 i = 0; i < count; ++i) values.push_back(fmt::format("{}{}", prefix, i));
      }
    }
    if (values.empty())
      xml_.fail(declared, "this variable has no values. Add <ValueEnum> or <NumValues>.");
    return values;
  }

  void declare(const pugi::xml_node& node, std::string_view attribute, Role role,
               std::vector<std::string> values) {
    const std::string name(xml_.attribute(node, attribute));
    if (!variable_index_.add(name))
      xml_.fail(node, fmt::format("'{}' names two variables. Rename one.", name));
    if (file_.variables.size() == limits::kVariables)
      xml_.fail(node, fmt::format("this passes the limit of {} variables.", limits::kVariables));
    const bool is_second = role == Role::kAfter;
    value_index_.push_back(is_second ? value_index_.back() : std::make_shared<NameIndex>());
    for (const std::string& value : std::span(values).first(is_second ? 0 : values.size())) {
      if (!value_index_.back()->add(value))
        xml_.fail(node, fmt::format("'{}' has the value '{}' twice. Rename one.", name, value));
    }
    const std::string observed = lowercase(attribute_of(node, "fullyObs"));
    const bool is_observed = observed == "true" || observed == "1";
    if (!is_observed && !observed.empty() && observed != "false" && observed != "0")
      xml_.fail(node, fmt::format("fullyObs is '{}'. Write true or false.", observed));
    file_.variables.push_back({name, role, std::move(values), is_observed});
  }

  void read_variables(const pugi::xml_node& section) {
    file_.variables_line = xml_.line_of(section);
    for (const pugi::xml_node& node : section.children()) {
      if (is_named(node, "StateVar")) {
        declare(node, "vnamePrev", Role::kBefore, declared_values(node, 's'));
        declare(node, "vnameCurr", Role::kAfter, file_.variables.back().values);
      } else if (is_named(node, "ObsVar")) {
        declare(node, "vname", Role::kObservation, declared_values(node, 'o'));
      } else if (is_named(node, "ActionVar")) {
        declare(node, "vname", Role::kAction, declared_values(node, 'a'));
      } else if (is_named(node, "RewardVar")) {
        declare(node, "vname", Role::kReward, {""});
      } else if (!is_named(node, "TerminalStateRewardVar")) {
        refuse_element(node);
      }
    }
  }

  [[nodiscard]] u32 variable(const pugi::xml_node& where, std::string_view name,
                             const std::vector<Role>& roles) const {
    const auto index = variable_index_.find(name);
    if (index && std::ranges::count(roles, file_.variables[*index].role) != 0) return *index;
    std::vector<std::string> allowed;
    for (const Variable& each : file_.variables) {
      if (std::ranges::count(roles, each.role) != 0) allowed.push_back(each.name);
    }
    xml_.fail(where, fmt::format("'{}' is not a variable that can stand here. Use one of: {}.",
                                 name.substr(0, 80), list_names(allowed)));
  }

  void read_factors(const pugi::xml_node& section, Role role, const std::vector<Role>& parent_roles,
                    std::vector<Factor>& factors) {
    for (const pugi::xml_node& node : section.children()) {
      if (!is_named(node, role == Role::kReward ? "Func" : "CondProb")) {
        refuse_element(node);
        continue;
      }
      refuse_others(node, {"Var", "Parent", "Parameter"});
      const pugi::xml_node parameter = xml_.child(node, "Parameter");
      const std::string_view type = attribute_of(parameter, "type");
      if (!type.empty() && !same_but_for_case(type, "TBL")) {
        xml_.fail(parameter, fmt::format("type '{}' is not read: the decision-diagram form (DD) is "
                                         "not supported. Write it as a table (TBL).",
                                         type));
      }
      const pugi::xml_node own = xml_.child(node, "Var");
      Factor factor{variable(own, trimmed(text_of(own)), {role}), {}, {}, {}};
      if (role != Role::kReward &&
          std::ranges::count(factors, factor.variable, &Factor::variable) != 0) {
        xml_.fail(own, "this variable has a table already. Keep only one.");
      }
      if (factors.size() == limits::kVariables)
        xml_.fail(node, fmt::format("this passes the limit of {} tables.", limits::kVariables));
      read_parents(xml_.child(node, "Parent"), parent_roles, factor);
      WriteLog log;
      for (const pugi::xml_node& entry : parameter.children()) {
        if (is_named(entry, "Entry")) {
          read_entry(entry, factor, log);
        } else {
          refuse_element(entry);
        }
      }
      std::vector<u32> row_for(log.size() + 1, kEach);
      for (u32& write : factor.row_of) {
        if (row_for[write] == kEach) {
          row_for[write] = static_cast<u32>(factor.rows.size());
          factor.rows.push_back(log.resolve(write, xml_.line_of(node), resolved_));
          spend(node, resolved_, 1, limits::kTableEntries, "table entries");
        }
        write = row_for[write];
      }
      factors.push_back(std::move(factor));
    }
  }

  void read_parents(const pugi::xml_node& list, const std::vector<Role>& roles, Factor& factor) {
    const std::string text = text_of(list);
    const Variable& own = file_.variables[factor.variable];
    for (const std::string_view name : split(text)) {
      if (same_but_for_case(name, "null")) continue;
      const u32 parent = variable(list, name, roles);
      if (std::ranges::count(factor.parents, parent, &Factor::Parent::variable) != 0)
        xml_.fail(list, fmt::format("'{}' is a parent twice. List it once.", name));
      if (file_.variables[parent].role == own.role &&
          (own.observed || !file_.variables[parent].observed)) {
        xml_.fail(list, fmt::format("'{}' cannot depend on '{}'. At one time, only a hidden "
                                    "variable may depend on a fully observed one.",
                                    own.name, name));
      }
      factor.parents.push_back({parent, 0});
    }
    u64 settings = 1;
    for (auto parent = factor.parents.rbegin();
         parent != factor.parents.rend() && settings <= limits::kFactorRows; ++parent) {
      parent->stride = static_cast<u32>(settings);
      settings *= size_of(parent->variable);
    }
    spend(list, settings_, settings, limits::kFactorRows, "settings of parents");
    factor.row_of.resize(settings);
  }

  /// A value, `kEach` or `kInTurn` for each parent, and then for the variable itself.
  std::vector<u32> read_instance(const pugi::xml_node& node, const Factor& factor,
                                 bool is_reward) const {
    const std::string text = text_of(node);
    const std::vector<std::string_view> words = split(text);
    const std::size_t wanted = factor.parents.size() + (is_reward ? 0 : 1);
    if (words.size() != wanted) {
      xml_.fail(node,
                fmt::format("this instance has {} words, and needs {}: one for each parent{}.",
                            words.size(), wanted, is_reward ? "" : ", then one for the variable"));
    }
    std::vector<u32> instance;
    for (const std::string_view word : words) {
      const u32 owner = instance.size() < factor.parents.size()
                            ? factor.parents[instance.size()].variable
                            : factor.variable;
      const auto value = word == "*"   ? kEach
                         : word == "-" ? kInTurn
                                       : value_index_[owner]->find(word);
      if (!value) {
        xml_.fail(node, fmt::format("'{}' is not a value of {}. Use one of: {}.",
                                    word.substr(0, 80), file_.variables[owner].name,
                                    list_names(file_.variables[owner].values)));
      }
      instance.push_back(*value);
    }
    if (is_reward) instance.push_back(kEach);
    return instance;
  }

  /// What an entry gives, for each setting of its dashed parents.
  struct EntryTable {
    Rows<Weighted> cells;
    std::vector<Digits> digits;
  };

  EntryTable read_table(const pugi::xml_node& node, const Factor& factor,
                        const std::vector<u32>& instance, bool is_reward) {
    const u32 own = instance.back();
    const u32 size = size_of(factor.variable);
    u64 turns = 1;
    for (std::size_t i = 0; i < factor.parents.size(); ++i)
      turns *= instance[i] == kInTurn ? size_of(factor.parents[i].variable) : 1;
    const std::string text = text_of(node);
    const std::vector<std::string_view> words = split(text);
    const auto says = [&](std::string_view keyword) {
      return !is_reward && words.size() == 1 && same_but_for_case(words[0], keyword);
    };
    const bool identity = says("identity");
    const bool uniform = says("uniform");
    const u64 each = own == kInTurn ? size : 1;
    if (identity && (own != kInTurn || turns != size)) {
      xml_.fail(
          node,
          "'identity' needs a dash for the variable, and for one parent with as many values.");
    }
    std::vector<double> numbers;
    for (const std::string_view word :
         std::span(words).first(identity || uniform ? 0 : words.size())) {
      numbers.push_back(is_reward ? xml_.number(node, word) : probability(node, word));
    }
    if (!identity && !uniform && numbers.size() != turns * each) {
      xml_.fail(node,
                fmt::format("this table has {} numbers, but the dashes of its instance ask for {}.",
                            numbers.size(), turns * each));
    }
    spend(node, written_, turns * (own >= kInTurn && !identity ? size : 1), limits::kTableEntries,
          "table entries");
    Rows<Weighted> cells;
    std::vector<Digits> digits(turns, numbers.empty() ? kUnrounded : Digits{});
    for (std::size_t i = 0; i < numbers.size(); ++i) digits[i / each].add(digits_of(words[i]));
    for (u64 turn = 0; turn < turns; ++turn) {
      const auto number = [&](u32 column) {
        return uniform ? 1.0 / size : numbers[turn * each + (own == kInTurn ? column : 0)];
      };
      if (identity) {
        cells.push({static_cast<u32>(turn), 1});
      } else if (own < kInTurn) {
        cells.push({own, number(own)});
      } else {
        for (u32 column = 0; column < size; ++column) {
          if (number(column) != 0) cells.push({column, number(column)});
        }
      }
      cells.end_row();
    }
    return {std::move(cells), std::move(digits)};
  }

  void read_entry(const pugi::xml_node& entry, Factor& factor, WriteLog& log) {
    const bool is_reward = file_.variables[factor.variable].role == Role::kReward;
    const std::vector<u32> instance =
        read_instance(xml_.child(entry, "Instance"), factor, is_reward);
    const std::string_view table = is_reward ? "ValueTable" : "ProbTable";
    const auto [cells, digits] = read_table(xml_.child(entry, table), factor, instance, is_reward);
    refuse_others(entry, {"Instance", table});
    const bool replaces = instance.back() >= kInTurn;

    struct Wheel {
      u32 size;
      u32 stride;
      u32 turn_stride;
      u32 value = 0;
    };
    std::vector<Wheel> wheels;
    u32 setting = 0;
    u64 count = 1;
    for (u32 i = static_cast<u32>(factor.parents.size()), turns = 1; i-- > 0;) {
      const auto [parent, stride] = factor.parents[i];
      if (instance[i] < kInTurn) {
        setting += instance[i] * stride;
      } else if (size_of(parent) > 1) {
        wheels.push_back({size_of(parent), stride, instance[i] == kInTurn ? turns : 0});
        if (instance[i] == kInTurn) turns *= size_of(parent);
        count *= size_of(parent);
      }
    }
    spend(entry, visited_, count, 16 * limits::kTableEntries, "cells written through '*'");
    // By turn: the write that came before last time, and the one that was made on top of it.
    std::vector<std::pair<u32, u32>> latest(cells.size());
    const u32 line = xml_.line_of(entry);
    for (u32 turn = 0; count > 0; --count) {
      u32& write = factor.row_of[setting];
      auto& [before, made] = latest[turn];
      if (made == 0 || (!replaces && before != write)) {
        if (made != 0) spend(entry, written_, 1, limits::kTableEntries, "table entries");
        before = write;
        made = log.add(write, cells[turn], digits[turn], replaces, line);
      }
      write = made;
      for (Wheel& wheel : wheels) {
        setting += wheel.stride;
        turn += wheel.turn_stride;
        if (++wheel.value < wheel.size) break;
        setting -= wheel.stride * wheel.size;
        turn -= wheel.turn_stride * wheel.size;
        wheel.value = 0;
      }
    }
  }

  XmlFile xml_;
  PomdpxFile file_;
  NameIndex variable_index_;
  std::vector<std::shared_ptr<NameIndex>> value_index_;
  u64 values_ = 0;
  u64 settings_ = 0;
  u64 written_ = 0;
  u64 visited_ = 0;
  u64 resolved_ = 0;
};

}  // namespace

PomdpxFile parse_pomdpx(std::string_view text, const std::string& name) {
  return PomdpxParser(text, name).parse();
}

}  // namespace tracegap::formats
