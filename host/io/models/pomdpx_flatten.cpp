#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "host/core/limits.hpp"
#include "host/io/models/pomdpx.hpp"
#include "host/systems/model/builder.hpp"
#include "host/systems/model/predictor.hpp"
#include "tracegap/error.hpp"

namespace tracegap::formats {
namespace {

/// Some variables, numbered together with the last changing fastest.
struct Tuple {
  std::vector<u32> variables;
  u32 size = 1;
};

/// A table that is being read at the variables' current values. What only changes with the state
/// is worked out once for each state.
struct Cursor {
  const Factor* factor;
  std::vector<Factor::Parent> slow{};
  std::vector<Factor::Parent> fast{};
  u32 base = 0;
};

class Flattener {
 public:
  explicit Flattener(const PomdpxFile& file) : file_(file), values_(file.variables.size()) {
    // Fully observed variables come first, as in SARSOP's policies.
    for (const bool observed : {true, false}) {
      for (u32 i = 0; i < values_.size(); ++i) {
        if (role(i) != Variable::Role::kBefore || file.variables[i].observed != observed) continue;
        add(before_, i, limits::kStates, "states");
        add(after_, i + 1, limits::kStates, "states");
        if (!observed) continue;
        add(shown_, i + 1, limits::kObservations, "observations");
        add(observed_, i + 1, limits::kObservations, "observations");
      }
    }
    for (u32 i = 0; i < values_.size(); ++i) {
      if (role(i) == Variable::Role::kAction) add(actions_, i, limits::kActions, "actions");
      if (role(i) != Variable::Role::kObservation) continue;
      add(shown_, i, limits::kObservations, "observations");
      sensors_.variables.push_back(i);
    }
    if (before_.variables.empty() || actions_.variables.empty())
      fail(file.variables_line, "a model needs a <StateVar> and an <ActionVar>. Add them.");
    check_size(u64{before_.size} * actions_.size, file.variables_line);
  }

  ModelData flatten() && {
    // Names of so many states would be larger than the model.
    constexpr u32 kMostNamedStates = 100'000;
    ModelData model{file_.name,
                    before_.size <= kMostNamedStates ? names(before_) : Symbols(before_.size),
                    names(actions_),
                    names(shown_),
                    {before_.size, actions_.size, {}, {}, {}},
                    {},
                    file_.notes};
    model.discount = file_.discount;
    model.states_rewards = !file_.rewards.empty();
    model.has_terminal_rewards = file_.has_terminal_rewards;
    std::vector<Cursor> moves = cursors(file_.transitions, after_, Variable::Role::kBefore);
    const u64 entries = count_transitions(moves);
    model.dynamics.start = start();
    model.emission_on_arrival = arrivals();
    add_transitions(moves, entries, model);
    model.dynamics.emissions = emissions_.rows();
    model.rewards = rewards_.rows();
    add_keys(actions_, model.action_keys);
    add_keys(shown_, model.observation_keys);
    if (!observed_.variables.empty()) show_at_reset(model);
    return model;
  }

 private:
  [[noreturn]] void fail(u32 line, const std::string& message) const {
    throw InputError(file_.name, line, message);
  }
  [[nodiscard]] Variable::Role role(u32 variable) const { return file_.variables[variable].role; }
  [[nodiscard]] u32 size_of(u32 variable) const {
    return static_cast<u32>(file_.variables[variable].values.size());
  }

  void check_size(u64 entries, u32 line) const {
    if (entries <= limits::kTableEntries) return;
    fail(line,
         fmt::format(
             "flattened, a table passes the limit of {} entries. Use a smaller or sparser model.",
             limits::kTableEntries));
  }

  void add(Tuple& tuple, u32 variable, u64 limit, std::string_view what) const {
    if (u64{tuple.size} * size_of(variable) > limit) {
      fail(file_.variables_line,
           fmt::format("these variables give more than the limit of {} {}. Use a smaller model.",
                       limit, what));
    }
    tuple.variables.push_back(variable);
    tuple.size *= size_of(variable);
  }

  void set(const Tuple& tuple, u32 index) {
    for (auto variable = tuple.variables.rbegin(); variable != tuple.variables.rend(); ++variable) {
      values_[*variable] = index % size_of(*variable);
      index /= size_of(*variable);
    }
  }

  Symbols names(const Tuple& tuple) {
    std::vector<std::string> joined(tuple.size, tuple.variables.empty() ? "nothing" : "");
    NameIndex taken;
    for (u32 i = 0; i < tuple.size; ++i) {
      set(tuple, i);
      for (const u32 variable : tuple.variables) {
        joined[i]
            .append(joined[i].empty() ? "" : "_")
            .append(file_.variables[variable].values[values_[variable]]);
      }
      while (!taken.add(joined[i])) joined[i] += fmt::format("_{}", i);
    }
    return Symbols(std::move(joined));
  }

  /// Names that do not depend on the order in which the variables were declared.
  void add_keys(const Tuple& tuple, std::vector<std::string>& keys) {
    for (u32 i = 0; i < tuple.size; ++i) {
      set(tuple, i);
      std::map<std::string_view, std::string_view> values;
      for (const u32 variable : tuple.variables)
        values[file_.variables[variable].name] =
            file_.variables[variable].values[values_[variable]];
      std::string& key = keys.emplace_back();
      for (const auto& [name, value] : values) key += fmt::format("{}={} ", name, value);
    }
  }

  /// The fully observed variables are seen before the first action. The sensors are not, so with
  /// sensors these are observations of their own.
  void show_at_reset(ModelData& model) {
    const u32 first = sensors_.variables.empty() ? 0 : shown_.size;
    if (first + observed_.size > limits::kObservations) {
      fail(file_.variables_line,
           fmt::format("these variables give more than the limit of {} observations. Use a "
                       "smaller model.",
                       limits::kObservations));
    }
    if (first > 0) {
      std::vector<std::string> all = names_of(model.observations);
      NameIndex taken(all);
      for (std::string& name : names_of(names(observed_))) {
        while (!taken.add(name)) name += '_';
        all.push_back(std::move(name));
      }
      model.observations = Symbols(std::move(all));
      add_keys(observed_, model.observation_keys);
    }
    const u32 hidden = before_.size / observed_.size;
    model.openings =
        openings_of(model.dynamics.start, [&](u32 state) { return first + state / hidden; });
  }

  [[nodiscard]] Cursor cursor(const Factor& factor, Variable::Role slow) const {
    Cursor made{&factor};
    for (const Factor::Parent& parent : factor.parents)
      (role(parent.variable) == slow ? made.slow : made.fast).push_back(parent);
    return made;
  }

  /// One for each variable of the tuple.
  [[nodiscard]] std::vector<Cursor> cursors(const std::vector<Factor>& factors, const Tuple& tuple,
                                            Variable::Role slow) const {
    std::vector<Cursor> made;
    for (const u32 variable : tuple.variables) {
      const auto factor = std::ranges::find(factors, variable, &Factor::variable);
      if (factor == factors.end()) {
        fail(file_.variables_line, fmt::format("the variable '{}' has no <CondProb>. Add one.",
                                               file_.variables[variable].name));
      }
      made.push_back(cursor(*factor, slow));
    }
    return made;
  }

  [[nodiscard]] u32 offset(const std::vector<Factor::Parent>& parents) const {
    u32 sum = 0;
    for (const auto& [variable, stride] : parents) sum += values_[variable] * stride;
    return sum;
  }

  void rebase(std::vector<Cursor>& cursors) const {
    for (Cursor& each : cursors) each.base = offset(each.slow);
  }

  [[nodiscard]] const Factor::Row& row_at(const Cursor& at) const {
    return at.factor->rows[at.factor->row_of[at.base + offset(at.fast)]];
  }

  [[noreturn]] void refuse_row(const Factor& factor, const Factor::Row& row) const {
    std::vector<std::string> setting;
    setting.reserve(factor.parents.size());
    for (const Factor::Parent& parent : factor.parents)
      setting.push_back(file_.variables[parent.variable].values[values_[parent.variable]]);
    fail(row.line,
         fmt::format("the row of '{}' given ({}) sums {}.", file_.variables[factor.variable].name,
                     list_names(setting), sum_fault(row.entries, row.digits).value_or("")));
  }

  /// Calls `visit(index, probability)`, in order, for each joint value of the cursors' variables.
  /// `index` begins as that of any variables before them.
  template <class Visit>
  void expand(std::span<const Cursor> left, u32 index, double probability, Visit& visit) {
    for (; !left.empty(); left = left.subspan(1)) {
      const Factor::Row& row = row_at(left[0]);
      if (!row.is_distribution) refuse_row(*left[0].factor, row);
      const u32 variable = left[0].factor->variable;
      for (const auto& [value, weight] : std::span(row.entries).first(row.entries.size() - 1)) {
        values_[variable] = value;
        expand(left.subspan(1), index * size_of(variable) + value, probability * weight, visit);
      }
      values_[variable] = row.entries.back().index;
      index = index * size_of(variable) + values_[variable];
      probability *= row.entries.back().weight;
    }
    if (probability > 0) visit(index, probability);
  }

  /// Counts before anything is stored, unless the table cannot be large.
  u64 count_transitions(std::vector<Cursor>& moves) {
    double most = 1.0 * before_.size * actions_.size;
    for (const Cursor& move : moves) {
      std::size_t widest = 1;
      for (const Factor::Row& row : move.factor->rows)
        widest = std::max(widest, row.entries.size());
      most *= static_cast<double>(widest);
    }
    if (most <= limits::kTableEntries) return static_cast<u64>(most);
    u64 entries = 0;
    auto count = [&](u32, double) { ++entries; };
    for (u32 state = 0; state < before_.size; ++state) {
      set(before_, state);
      rebase(moves);
      for (u32 action = 0; action < actions_.size; ++action) {
        set(actions_, action);
        expand(moves, 0, 1, count);
        check_size(entries, file_.variables_line);
      }
    }
    return entries;
  }

  std::vector<Weighted> start() {
    std::vector<Weighted> entries;
    auto keep = [&](u32 state, double probability) { entries.push_back({state, probability}); };
    if (file_.start.empty()) {
      for (u32 state = 0; state < before_.size; ++state) keep(state, 1.0 / before_.size);
      return entries;
    }
    expand(cursors(file_.start, before_, Variable::Role::kAction), 0, 1, keep);
    return entries;
  }

  std::vector<u32> arrivals() {
    std::vector<Cursor> sensors = cursors(file_.emissions, sensors_, Variable::Role::kAfter);
    std::vector<u32> emissions;
    reserve_large(emissions, std::size_t{after_.size} * actions_.size);
    std::vector<Weighted> row;
    auto keep = [&](u32 observation, double probability) {
      row.push_back({observation, probability});
    };
    u64 work = 0;
    for (u32 next = 0; next < after_.size; ++next) {
      set(after_, next);
      rebase(sensors);
      u32 observed = 0;
      for (const u32 variable :
           std::span(shown_.variables).first(shown_.variables.size() - sensors.size())) {
        observed = observed * size_of(variable) + values_[variable];
      }
      for (u32 action = 0; action < actions_.size; ++action) {
        set(actions_, action);
        row.clear();
        expand(sensors, observed, 1, keep);
        emissions.push_back(emissions_.intern(row));
        work += row.size();
        check_size(std::max<u64>(work / 8, emissions_.rows().entries()), file_.variables_line);
      }
    }
    return emissions;
  }

  [[nodiscard]] double reward(const std::vector<Cursor>& terms) const {
    double sum = 0;
    for (const Cursor& term : terms) sum += weight_of(row_at(term).entries, 0);
    if (!std::isfinite(sum))
      fail(file_.variables_line,
           "its rewards add up to more than a number can hold. Scale them down.");
    return sum;
  }

  /// `sensed` are the terms that depend on an observation.
  u32 reward_row(const std::vector<Cursor>& plain, const std::vector<Cursor>& sensed,
                 u32 emission) {
    const double base = reward(plain);
    if (sensed.empty() && last_reward_ && last_reward_->first == base) return last_reward_->second;
    std::vector<Weighted> row;
    for (const Weighted& seen : emissions_.rows()[emission].first(
             sensed.empty() ? 0 : emissions_.rows()[emission].size())) {
      set(sensors_, seen.index);
      row.push_back({seen.index, base + reward(sensed)});
    }
    sensed_rewards_ += row.size();
    check_size(sensed_rewards_, file_.variables_line);
    row.push_back({kAnyObservation, base});
    return last_reward_.emplace(base, rewards_.intern(row)).second;
  }

  void add_transitions(std::vector<Cursor>& moves, u64 entries, ModelData& model) {
    std::vector<Cursor> plain;
    std::vector<Cursor> sensed;
    for (const Factor& term : file_.rewards) {
      const bool senses = std::ranges::any_of(term.parents, [&](const auto& parent) {
        return role(parent.variable) == Variable::Role::kObservation;
      });
      (senses ? sensed : plain).push_back(cursor(term, Variable::Role::kBefore));
    }
    model.dynamics.transitions.reserve(std::size_t{before_.size} * actions_.size, entries);
    std::vector<Transition> row;
    for (u32 state = 0; state < before_.size; ++state) {
      set(before_, state);
      for (std::vector<Cursor>* each : {&moves, &plain, &sensed}) rebase(*each);
      for (u32 action = 0; action < actions_.size; ++action) {
        set(actions_, action);
        auto keep = [&](u32 next, double probability) {
          const u32 emission =
              model.emission_on_arrival[std::size_t{next} * actions_.size + action];
          row.push_back({next, emission, reward_row(plain, sensed, emission), probability});
        };
        row.clear();
        expand(moves, 0, 1, keep);
        model.dynamics.transitions.add_row(row);
      }
    }
  }

  const PomdpxFile& file_;
  std::vector<u32> values_;  ///< By variable.
  Tuple before_;
  Tuple after_;
  Tuple actions_;
  Tuple observed_;  ///< The fully observed variables, after the step.
  Tuple sensors_;   ///< The observation variables.
  Tuple shown_;     ///< Both of those.
  RowPool emissions_;
  RowPool rewards_;
  std::optional<std::pair<double, u32>> last_reward_;
  u64 sensed_rewards_ = 0;
};

}  // namespace

ModelData flatten(const PomdpxFile& file) {
  return Flattener(file).flatten();
}

}  // namespace tracegap::formats
