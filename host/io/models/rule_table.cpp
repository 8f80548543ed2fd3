#include "host/io/models/rule_table.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "host/core/limits.hpp"

namespace tracegap::formats {
namespace {

u64 packed_key(RowKey key) {
  return u64{key.action} << 48 | u64{key.state} << 24 | key.next;
}

void list_nonzero(const ResolvedRow& row, u32 columns, std::vector<Weighted>& entries) {
  entries.clear();
  u32 column = 0;
  const auto fill_to = [&](u32 end) {
    for (; row.fill != 0 && column < end; ++column) entries.push_back({column, row.fill});
  };
  for (const Weighted& cell : row.cells) {
    fill_to(cell.index);
    if (cell.weight != 0) entries.push_back(cell);
    column = cell.index + 1;
  }
  fill_to(columns);
}

class RuleExpander {
 public:
  explicit RuleExpander(ModelRules& rules) : rules_(rules) {}

  void expand() {
    ResolvedRow& start = rules_.start;
    if (start.cells.empty()) {
      list_nonzero({1.0 / states_}, states_, start.cells);
    } else {
      check_sum(start.cells, start, [] { return "the start distribution"; });
    }
    model_.dynamics = {states_, actions_, start.cells, {}, {}};
    check_transition_count();
    by_arrival_.assign(std::size_t{states_} * actions_, kUnresolved);
    for (u32 state = 0; state < states_; ++state) {
      for (u32 action = 0; action < actions_; ++action) add_row(state, action);
    }
    if (is_mdp_) {
      model_.observations = model_.states;
      model_.notes.push_back(
          file_.note("there is no 'observations:' line, so this is an MDP and shows its state."));
    } else if (!depends_on_state_) {
      // The format asks for a valid O row even where no transition arrives.
      for (u32 next = 0; next < states_; ++next) {
        for (u32 action = 0; action < actions_; ++action) emission({action, kWildcard, next});
      }
      model_.emission_on_arrival = std::move(by_arrival_);
    }
    model_.dynamics.emissions = emissions_.rows();
    model_.rewards = rewards_.rows();
    model_.states_rewards = model_.states_rewards || rules_.rewards.has_rules();
  }

 private:
  static constexpr u32 kUnresolved = ~u32{0};

  /// `describe` names the row, and is called only on failure.
  template <class Describe>
  void check_sum(const std::vector<Weighted>& entries, const ResolvedRow& row,
                 Describe describe) const {
    if (row.line == 0) {
      file_.at(rules_.last_line)
          .fail(
              "the file ends without giving {}. Add that row, or check whether the file is cut "
              "off.",
              describe());
    }
    const auto fault = rules_.is_json ? std::nullopt : sum_fault(entries, row.digits);
    if (!fault) return;
    file_.at(row.line).fail("{} sums {}{}.", describe(), *fault,
                            sum_of<Weighted>(entries) > 1
                                ? "; writing one cell keeps the others that were written before"
                            : row.line == rules_.last_line
                                ? ", or check whether the file is cut off"
                                : "");
  }

  void check_size(std::size_t entries, const ResolvedRow& row) const {
    file_.at(row.line).check_limit(entries, limits::kTableEntries, "nonzero entries in a table",
                                   "Use a smaller or sparser model");
  }

  /// Counts before anything is stored, since a few words can ask for a huge table.
  void check_transition_count() {
    if (u64{states_} * states_ * actions_ <= limits::kTableEntries) return;
    std::size_t entries = 0;
    for (u32 state = 0; state < states_; ++state) {
      for (u32 action = 0; action < actions_; ++action) {
        const ResolvedRow& row = rules_.transitions.resolve({action, state}, rules_.start, file_);
        entries += row.fill != 0 ? states_ : row.cells.size();
        check_size(entries -= std::ranges::count(row.cells, 0.0, &Weighted::weight), row);
      }
    }
  }

  void add_row(u32 state, u32 action) {
    const ResolvedRow& row = rules_.transitions.resolve({action, state}, rules_.start, file_);
    list_nonzero(row, states_, successors_);
    check_sum(successors_, row, [&] {
      return fmt::format(
          fmt::runtime(rules_.is_json ? "the transitions of the action '{}' from the state '{}'"
                                      : "the row 'T: {} : {}'"),
          model_.actions.name(action), model_.states.name(state));
    });
    for (const auto& [next, probability] : successors_) {
      const RowKey key{action, state, next};
      model_.dynamics.transitions.push({next, emission(key), reward(key), probability});
    }
    model_.dynamics.transitions.end_row();
  }

  u32 emission(RowKey key) {
    if (is_mdp_) return emissions_.intern(std::array{Weighted{key.next, 1}});
    u32& known = by_arrival_[std::size_t{key.next} * actions_ + key.action];
    if (known != kUnresolved && !depends_on_state_) return known;
    const ResolvedRow& row = rules_.emissions.resolve(key, rules_.start, file_);
    list_nonzero(row, static_cast<u32>(model_.observations.size()), entries_);
    check_size(emitted_ += entries_.size(), row);
    check_sum(entries_, row, [&] {
      return fmt::format(
          fmt::runtime(rules_.is_json ? "the emissions of the action '{0}' into the state '{2}'"
                       : depends_on_state_ ? "the row 'OO: {0} : {1} : {2}'"
                                           : "the row 'O: {0} : {2}'"),
          model_.actions.name(key.action), depends_on_state_ ? model_.states.name(key.state) : "",
          model_.states.name(key.next));
    });
    return known = emissions_.intern(entries_);
  }

  u32 reward(RowKey key) {
    const ResolvedRow& row = rules_.rewards.resolve(key, rules_.start, file_);
    const double sign = rules_.costs ? -1 : 1;
    entries_.clear();
    for (const auto& [observation, value] : row.cells) {
      if (value != row.fill) entries_.push_back({observation, sign * value + 0.0});
    }
    entries_.push_back({kAnyObservation, sign * row.fill + 0.0});
    check_size(rewards_.rows().entries(), row);
    return rewards_.intern(entries_);
  }

  ModelRules& rules_;
  ModelData& model_ = rules_.model;
  Location file_{model_.name};
  u32 states_ = static_cast<u32>(model_.states.size());
  u32 actions_ = static_cast<u32>(model_.actions.size());
  bool is_mdp_ = model_.observations.size() == 0;
  bool depends_on_state_ = rules_.emissions.depends_on_state();
  RowPool emissions_;
  RowPool rewards_;
  std::vector<u32> by_arrival_;
  std::size_t emitted_ = 0;
  std::vector<Weighted> successors_;
  std::vector<Weighted> entries_;
};

}  // namespace

void keep_first_writes(std::vector<Weighted>& cells) {
  if (cells.size() < 2) return;
  std::ranges::stable_sort(cells, {}, &Weighted::index);
  cells.erase(std::ranges::unique(cells, {}, &Weighted::index).begin(), cells.end());
}

void RuleTable::add(RowKey key, TableRule rule, std::span<const Weighted> row) {
  if (rule.kind == TableRule::kRow) {
    rule.column = static_cast<u32>(rows_.size());
    rows_.add_row(row);
  }
  const auto keep = [](u32 field) { return field == kWildcard ? kWildcard : 0; };
  const u64 mask = packed_key({keep(key.action), keep(key.state), keep(key.next)});
  auto pattern = std::ranges::find(patterns_, mask, &Pattern::mask);
  if (pattern == patterns_.end()) pattern = patterns_.insert(pattern, Pattern{});
  *pattern = {mask, packed_key(key), static_cast<u32>(rules_.size())};
  rule.previous = std::exchange(latest_[pattern->last_key], pattern->last_rule);
  rules_.push_back(rule);
}

bool RuleTable::depends_on_state() const {
  return std::ranges::any_of(patterns_, [](const Pattern& pattern) {
    return (pattern.mask & packed_key({0, kWildcard, 0})) == 0;
  });
}

const ResolvedRow& RuleTable::resolve(RowKey key, const ResolvedRow& start, const Location& file) {
  std::array<u32, 8> storage{};
  const std::span chains(storage.data(), std::max<std::size_t>(patterns_.size(), 1));
  for (std::size_t i = 0; i < patterns_.size(); ++i) {
    Pattern& pattern = patterns_[i];
    if (const u64 wanted = packed_key(key) | pattern.mask; wanted != pattern.last_key) {
      const auto found = latest_.find(wanted);
      pattern = {pattern.mask, wanted, found != latest_.end() ? found->second : 0};
    }
    chains[i] = pattern.last_rule;
  }
  auto& [fill, cells, line, digits] = resolved_;
  cells.clear();
  digits = {};
  line = rules_[std::ranges::max(chains)].line;

  // Go back in time until a rule covers the whole row. Rule 0, which fills with 0, always does.
  for (;; ++work_) {
    u32& newest = *std::ranges::max_element(chains);
    const TableRule& rule = rules_[newest];
    digits.add(rule.kind == TableRule::kReset ? start.digits : rule.digits);
    if (rule.kind == TableRule::kCells && rule.column != kWildcard) {
      cells.push_back({rule.column, rule.value});
      newest = rule.previous;
      continue;
    }
    fill = rule.value;
    if (rule.kind == TableRule::kStateIdentity) cells.push_back({key.state, 1});
    if (rule.kind == TableRule::kNextIdentity) cells.push_back({key.next, 1});
    if (rule.kind == TableRule::kReset)
      cells.insert(cells.end(), start.cells.begin(), start.cells.end());
    if (rule.kind == TableRule::kRow)
      cells.insert(cells.end(), rows_[rule.column].begin(), rows_[rule.column].end());
    break;
  }
  file.at(line).check_limit(work_ += cells.size(), 16 * limits::kTableEntries,
                            "cells written through '*'",
                            "Leave out the lines that write 0 or are overwritten");
  keep_first_writes(cells);
  return resolved_;
}

ModelData build_model(ModelRules rules) {
  RuleExpander(rules).expand();
  return std::move(rules.model);
}

}  // namespace tracegap::formats
