#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "host/core/limits.hpp"
#include "host/io/models/pomdpx.hpp"
#include "host/systems/model/builder.hpp"
#include "host/systems/model/predictor.hpp"

namespace tracegap::formats {
namespace {

/// Some variables, numbered together with the last changing fastest.
struct VariableTuple {
  std::vector<u32> variables;
  u32 size = 1;
};

/// A table that is being read at the variables' current values. What only changes with the state
/// is worked out once for each state.
struct FactorCursor {
  const PomdpxFactor* factor;
  std::vector<PomdpxFactor::Parent> slow{};
  std::vector<PomdpxFactor::Parent> fast{};
  u32 base = 0;
};

class Flattener {
 public:
  explicit Flattener(const PomdpxFile& file) : file_(file), values_(file.variables.size()) {
    // Fully observed variables come first, as in SARSOP's policies.
    for (const bool observed : {true, false}) {
      for (u32 i = 0; i < values_.size(); ++i) {
        if (role(i) != Role::kBefore || file.variables[i].observed != observed) continue;
        add(before_, i, limits::kStates, "states");
        add(after_, i + 1, limits::kStates, "states");
        if (!observed) continue;
        add(shown_, i + 1, limits::kObservations, "observations");
        add(observed_, i + 1, limits::kObservations, "observations");
      }
    }
    for (u32 i = 0; i < values_.size(); ++i) {
      if (role(i) == Role::kAction) add(actions_, i, limits::kActions, "actions");
      if (role(i) != Role::kObservation) continue;
      add(shown_, i, limits::kObservations, "observations");
      sensors_.variables.push_back(i);
    }
    where_.check(!before_.variables.empty() && !actions_.variables.empty(),
                 "a model needs a <StateVar> and an <ActionVar>. Add them.");
    check_size(u64{before_.size} * actions_.size);
  }

  ModelData flatten() && {
    // Names of so many states would be larger than the model.
    constexpr u32 kMostNamedStates = 100'000;
    ModelData model;
    model.name = where_.file;
    model.states = before_.size <= kMostNamedStates ? names(before_) : Symbols(before_.size);
    model.actions = names(actions_, &model.action_keys);
    model.observations = names(shown_, &model.observation_keys);
    if (file_.start.empty())
      model.notes.push_back(
          where_.at(0).note("it has no initial belief, so the start is uniform."));
    model.discount = file_.discount;
    model.states_rewards = !file_.rewards.empty();
    model.has_terminal_rewards = file_.has_terminal_rewards;
    std::vector<FactorCursor> moves = cursors(file_.transitions, after_, Role::kBefore);
    const u64 entries = count_transitions(moves);
    model.dynamics = {before_.size, actions_.size, start(), {}, {}};
    model.emission_on_arrival = arrivals();
    add_transitions(moves, entries, model);
    model.dynamics.emissions = emissions_.rows();
    model.rewards = rewards_.rows();
    if (!observed_.variables.empty()) show_at_reset(model);
    return model;
  }

 private:
  using Role = PomdpxVariable::Role;

  [[nodiscard]] Role role(u32 variable) const { return file_.variables[variable].role; }
  [[nodiscard]] u32 size_of(u32 variable) const { return file_.size_of(variable); }
  [[nodiscard]] const std::string& value_of(u32 variable) const {
    return file_.variables[variable].values[values_[variable]];
  }

  void check_size(u64 entries) const {
    where_.check_limit(entries, limits::kTableEntries, "entries in a flattened table",
                       "Use a smaller or sparser model");
  }

  void add(VariableTuple& tuple, u32 variable, u64 limit, std::string_view what) const {
    where_.check_limit(u64{tuple.size} * size_of(variable), limit, what);
    tuple.variables.push_back(variable);
    tuple.size *= size_of(variable);
  }

  void set(const VariableTuple& tuple, u32 index) {
    for (auto variable = tuple.variables.rbegin(); variable != tuple.variables.rend(); ++variable) {
      values_[*variable] = index % size_of(*variable);
      index /= size_of(*variable);
    }
  }

  /// Adds to `keys` names that do not depend on the order in which the variables were declared.
  Symbols names(const VariableTuple& tuple, std::vector<std::string>* keys = nullptr) {
    std::vector<std::string> joined(tuple.size, tuple.variables.empty() ? "nothing" : "");
    NameIndex taken;
    for (u32 i = 0; i < tuple.size; ++i) {
      set(tuple, i);
      for (const u32 variable : tuple.variables)
        joined[i].append(joined[i].empty() ? "" : "_").append(value_of(variable));
      while (!taken.add(joined[i])) joined[i] += fmt::format("_{}", i);
      if (keys == nullptr) continue;
      std::map<std::string_view, std::string_view> values;
      for (const u32 variable : tuple.variables)
        values[file_.variables[variable].name] = value_of(variable);
      std::string& key = keys->emplace_back();
      for (const auto& [name, value] : values) key += fmt::format("{}={} ", name, value);
    }
    return Symbols(std::move(joined));
  }

  /// The fully observed variables are seen before the first action. The sensors are not, so with
  /// sensors these are observations of their own.
  void show_at_reset(ModelData& model) {
    const u32 first = sensors_.variables.empty() ? 0 : shown_.size;
    where_.check_limit(first + observed_.size, limits::kObservations, "observations");
    if (first > 0) {
      std::vector<std::string> all = names_of(model.observations);
      NameIndex taken(all);
      for (std::string& name : names_of(names(observed_, &model.observation_keys))) {
        while (!taken.add(name)) name += '_';
        all.push_back(std::move(name));
      }
      model.observations = Symbols(std::move(all));
    }
    const u32 hidden = before_.size / observed_.size;
    model.openings =
        openings_of(model.dynamics.start, [&](u32 state) { return first + state / hidden; });
  }

  [[nodiscard]] FactorCursor cursor(const PomdpxFactor& factor, Role slow) const {
    FactorCursor made{&factor};
    for (const PomdpxFactor::Parent& parent : factor.parents)
      (role(parent.variable) == slow ? made.slow : made.fast).push_back(parent);
    return made;
  }

  /// One for each variable of the tuple.
  [[nodiscard]] std::vector<FactorCursor> cursors(const std::vector<PomdpxFactor>& factors,
                                                  const VariableTuple& tuple, Role slow) const {
    std::vector<FactorCursor> made;
    for (const u32 variable : tuple.variables) {
      const auto factor = std::ranges::find(factors, variable, &PomdpxFactor::variable);
      where_.check(factor != factors.end(), "the variable '{}' has no <CondProb>. Add one.",
                   file_.variables[variable].name);
      made.push_back(cursor(*factor, slow));
    }
    return made;
  }

  [[nodiscard]] u32 offset(const std::vector<PomdpxFactor::Parent>& parents) const {
    u32 sum = 0;
    for (const auto& [variable, stride] : parents) sum += values_[variable] * stride;
    return sum;
  }

  void rebase(std::vector<FactorCursor>& cursors) const {
    for (FactorCursor& each : cursors) each.base = offset(each.slow);
  }

  [[nodiscard]] const PomdpxFactor::Row& row_at(const FactorCursor& at) const {
    return at.factor->rows[at.factor->row_of[at.base + offset(at.fast)]];
  }

  [[noreturn]] void refuse_row(const PomdpxFactor& factor, const PomdpxFactor::Row& row) const {
    std::vector<std::string> setting(factor.parents.size());
    std::ranges::transform(factor.parents, setting.begin(),
                           [&](auto& parent) { return value_of(parent.variable); });
    where_.at(row.line).fail("the row of '{}' given ({}) sums {}.",
                             file_.variables[factor.variable].name, list_names(setting),
                             sum_fault(row.entries, row.digits).value_or(""));
  }

  /// Calls `visit(index, probability)`, in order, for each joint value of the cursors' variables.
  /// `index` begins as that of any variables before them.
  template <class Visit>
  void expand(std::span<const FactorCursor> left, u32 index, double probability, Visit& visit) {
    for (; !left.empty(); left = left.subspan(1)) {
      const PomdpxFactor::Row& row = row_at(left[0]);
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
  u64 count_transitions(std::vector<FactorCursor>& moves) {
    double most = 1.0 * before_.size * actions_.size;
    for (const FactorCursor& move : moves) {
      std::size_t widest = 1;
      for (const PomdpxFactor::Row& row : move.factor->rows)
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
        check_size(entries);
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
    expand(cursors(file_.start, before_, Role::kAction), 0, 1, keep);
    return entries;
  }

  std::vector<u32> arrivals() {
    std::vector<FactorCursor> sensors = cursors(file_.emissions, sensors_, Role::kAfter);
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
      const u32 observed = next / (after_.size / observed_.size);
      for (u32 action = 0; action < actions_.size; ++action) {
        set(actions_, action);
        row.clear();
        expand(sensors, observed, 1, keep);
        emissions.push_back(emissions_.intern(row));
        work += row.size();
        check_size(std::max<u64>(work / 8, emissions_.rows().entries()));
      }
    }
    return emissions;
  }

  [[nodiscard]] double reward(const std::vector<FactorCursor>& terms) const {
    double sum = 0;
    for (const FactorCursor& term : terms) sum += weight_of(row_at(term).entries, 0);
    where_.check(std::isfinite(sum),
                 "its rewards add up to more than a number can hold. Scale them down.");
    return sum;
  }

  /// `sensed` are the terms that depend on an observation.
  u32 reward_row(const std::vector<FactorCursor>& plain, const std::vector<FactorCursor>& sensed,
                 u32 emission) {
    const double base = reward(plain);
    if (sensed.empty() && last_reward_ && last_reward_->first == base) return last_reward_->second;
    std::vector<Weighted> row;
    for (const Weighted& seen : emissions_.rows()[emission].first(
             sensed.empty() ? 0 : emissions_.rows()[emission].size())) {
      set(sensors_, seen.index);
      row.push_back({seen.index, base + reward(sensed)});
    }
    check_size(sensed_rewards_ += row.size());
    row.push_back({kAnyObservation, base});
    return last_reward_.emplace(base, rewards_.intern(row)).second;
  }

  void add_transitions(std::vector<FactorCursor>& moves, u64 entries, ModelData& model) {
    std::vector<FactorCursor> plain;
    std::vector<FactorCursor> sensed;
    for (const PomdpxFactor& term : file_.rewards) {
      const bool senses = std::ranges::any_of(term.parents, [&](const auto& parent) {
        return role(parent.variable) == Role::kObservation;
      });
      (senses ? sensed : plain).push_back(cursor(term, Role::kBefore));
    }
    model.dynamics.transitions.reserve(std::size_t{before_.size} * actions_.size, entries);
    std::vector<Transition> row;
    for (u32 state = 0; state < before_.size; ++state) {
      set(before_, state);
      for (std::vector<FactorCursor>* each : {&moves, &plain, &sensed}) rebase(*each);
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
  Location where_ = file_.declarations;
  std::vector<u32> values_;  ///< By variable.
  VariableTuple before_;
  VariableTuple after_;
  VariableTuple actions_;
  VariableTuple observed_;  ///< The fully observed variables, after the step.
  VariableTuple sensors_;   ///< The observation variables.
  VariableTuple shown_;     ///< Both of those.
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
