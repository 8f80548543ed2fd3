#include "tracegap/arrays.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "host/core/checks.hpp"
#include "host/core/limits.hpp"
#include "host/systems/model/model_data.hpp"
#include "host/systems/model/names.hpp"
#include "tracegap/error.hpp"

namespace tracegap {
namespace {

/// Room for tables that were computed in single precision.
constexpr double kArraySumTolerance = 1e-5;

Symbols symbols_for(const std::vector<std::string>& names, std::size_t count, std::size_t limit,
                    std::string_view what) {
  require(count >= 1 && count <= limit,
          fmt::format("a model needs from 1 to {} {}, not {}.", limit, what, count));
  if (names.empty()) return Symbols(count);
  require(names.size() == count,
          fmt::format("there are {} names for {} {}.", names.size(), count, what));
  NameIndex seen;
  for (const std::string& name : names) {
    if (!name.empty() && seen.add(name)) continue;
    throw Error(
        fmt::format("'{}' cannot name one of the {}. Give each a name of its own.", name, what));
  }
  return Symbols(names);
}

/// The matrix's rows, each checked to be a distribution.
Rows<Weighted> distributions(const SparseMatrix& matrix, std::size_t rows, std::size_t columns,
                             const std::string& what) {
  require(matrix.rows == rows && matrix.columns == columns,
          fmt::format("{} has the shape ({}, {}), and needs ({}, {}). The action comes first, then "
                      "the state.",
                      what, matrix.rows, matrix.columns, rows, columns));
  std::vector<SparseMatrix::Entry> entries = matrix.entries;
  std::ranges::stable_sort(entries, {}, &SparseMatrix::Entry::row);
  require(std::ranges::all_of(
              entries, [&](const auto& each) { return each.row < rows && each.column < columns; }),
          fmt::format("{} has an entry outside its shape.", what));
  Rows<Weighted> result;
  std::vector<Weighted> row;
  for (auto entry = entries.begin(); result.size() < rows; result.add_row(row)) {
    row.clear();
    double sum = 0;
    for (; entry != entries.end() && entry->row == result.size(); ++entry) {
      if (entry->value != 0) row.push_back({static_cast<u32>(entry->column), entry->value});
      sum += entry->value;
    }
    consolidate(row);
    const bool is_whole = std::abs(sum - 1) <= kArraySumTolerance;
    if (!is_whole || std::ranges::min(row, {}, &Weighted::weight).weight <= 0) {
      throw Error(
          fmt::format("row {} of {} sums to {:.9g}. Make it sum to 1, with no negative entry.",
                      result.size(), what, sum));
    }
    if (row.size() > limits::kRowEntries && rows > 1) {
      throw Error(fmt::format("row {} of {} passes the limit of {} nonzero entries.", result.size(),
                              what, limits::kRowEntries));
    }
  }
  return result;
}

std::vector<Rows<Weighted>> tables_of(const std::vector<SparseMatrix>& matrices,
                                      const ModelData& model, std::size_t columns,
                                      std::string_view what) {
  std::vector<Rows<Weighted>> tables;
  std::size_t entries = 0;
  for (const SparseMatrix& matrix : matrices) {
    tables.push_back(distributions(matrix, model.states.size(), columns,
                                   fmt::format("{}[{}]", what, tables.size())));
    entries += tables.back().entries() * (model.actions.size() / matrices.size());
    require(entries <= limits::kTableEntries,
            fmt::format("the {} pass the limit of {} nonzero entries. Use a smaller model.", what,
                        limits::kTableEntries));
  }
  return tables;
}

ModelData symbols_only(const ModelArrays& arrays) {
  const std::size_t moves = arrays.transitions.size();
  const std::size_t shows = arrays.emissions.size();
  const std::size_t actions =
      arrays.actions.empty() ? std::max(moves, shows) : arrays.actions.size();
  require(moves > 0 && (moves == 1 || moves == actions) && (shows <= 1 || shows == actions),
          fmt::format("there are {} actions, but {} matrices of transitions and {} of emissions.",
                      actions, moves, shows));
  const std::size_t states = arrays.transitions[0].rows;
  require(states * actions <= limits::kTableEntries,
          fmt::format("states times actions passes the limit of {}. Use a smaller model.",
                      limits::kTableEntries));
  return {
      arrays.name,
      symbols_for(arrays.states, states, limits::kStates, "states"),
      symbols_for(arrays.actions, actions, limits::kActions, "actions"),
      symbols_for(shows == 0 && arrays.observations.empty() ? arrays.states : arrays.observations,
                  shows == 0 ? states : arrays.emissions[0].columns, limits::kObservations,
                  "observations"),
      {static_cast<u32>(states), static_cast<u32>(actions), {}, {}, {}},
      {},
      {}};
}

void check_rewards(const std::vector<std::vector<double>>& rewards, const Dynamics& dynamics) {
  const auto fits = [&](const std::vector<double>& row) {
    return row.size() == dynamics.states &&
           std::ranges::all_of(row, [](double reward) { return std::isfinite(reward); });
  };
  require(
      rewards.empty() || (rewards.size() == dynamics.actions && std::ranges::all_of(rewards, fits)),
      fmt::format("rewards needs finite numbers in the shape ({}, {}): by action, then state.",
                  dynamics.actions, dynamics.states));
}

}  // namespace

SparseMatrix sparse_matrix(const std::vector<std::vector<double>>& rows) {
  SparseMatrix matrix{rows.size(), rows.empty() ? 0 : rows[0].size()};
  for (std::size_t row = 0; row < matrix.rows; ++row) {
    require(rows[row].size() == matrix.columns, "a matrix's rows must all have one length.");
    for (std::size_t column = 0; column < matrix.columns; ++column) {
      if (rows[row][column] != 0) matrix.entries.push_back({row, column, rows[row][column]});
    }
  }
  return matrix;
}

Model model_from_arrays(const ModelArrays& arrays) {
  ModelData model = symbols_only(arrays);
  Dynamics& dynamics = model.dynamics;
  const auto moves = tables_of(arrays.transitions, model, dynamics.states, "transitions");
  const auto shows = tables_of(arrays.emissions, model, model.observations.size(), "emissions");
  check_rewards(arrays.rewards, dynamics);
  const Rows<Weighted> start = distributions(
      sparse_matrix({arrays.start.empty() ? std::vector(dynamics.states, 1.0 / dynamics.states)
                                          : arrays.start}),
      1, dynamics.states, "start");
  dynamics.start.assign(start[0].begin(), start[0].end());

  RowPool emissions;
  for (u32 next = 0; next < dynamics.states; ++next) {
    const std::array itself{Weighted{next, 1}};
    for (u32 action = 0; action < dynamics.actions; ++action) {
      model.emission_on_arrival.push_back(
          emissions.intern(shows.empty() ? itself : shows[action % shows.size()][next]));
    }
  }
  RowPool rewards;
  for (u32 state = 0; state < dynamics.states; ++state) {
    for (u32 action = 0; action < dynamics.actions; ++action) {
      const double paid = arrays.rewards.empty() ? 0 : arrays.rewards[action][state] + 0.0;
      const u32 reward = rewards.intern(std::array{Weighted{kAnyObservation, paid}});
      for (const auto& [next, probability] : moves[action % moves.size()][state]) {
        const u32 emission =
            model.emission_on_arrival[std::size_t{next} * dynamics.actions + action];
        dynamics.transitions.push({next, emission, reward, probability});
      }
      dynamics.transitions.end_row();
    }
  }
  dynamics.emissions = emissions.rows();
  model.rewards = rewards.rows();
  model.states_rewards = !arrays.rewards.empty();
  return Model(std::make_shared<ModelData>(std::move(model)));
}

}  // namespace tracegap
