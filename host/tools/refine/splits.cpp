#include "host/tools/refine/splits.hpp"

#include <functional>
#include <map>
#include <unordered_map>
#include <utility>

#include "host/core/hashing.hpp"
#include "host/systems/model/predictor.hpp"

namespace tracegap::refining {
namespace {

constexpr std::size_t kMostSplitEpisodes = 20'000;
constexpr double kUnlikelyArc = 3e-3;
constexpr u64 kBytesPerPassage = 128;
/// How far the two halves of a state begin apart.
constexpr double kTilt = 0.8;

/// How often a state was entered by one arc and left by another.
struct Passage {
  u32 in;
  u32 out;
  double count;
};

/// By state.
std::vector<std::vector<Passage>> count_passages(const Operators& operators, Estimator& estimator,
                                                 u64 max_bytes) {
  std::unordered_map<u64, double> counts;
  // By state: the arcs that the next step took out of it, given that it was there.
  std::vector<std::vector<Weighted>> exits(operators.states());
  std::vector<u32> left;
  const auto forget = [&] {
    for (const u32 state : left) exits[state].clear();
    left.clear();
  };
  std::vector<Weighted> taken;
  const auto read = [&](const Smoother::Moment& moment) {
    taken.clear();
    for (const Operators::Arc& arc : operators.of(moment.step)) {
      const double chance = moment.before[arc.from] * arc.weight * moment.future[arc.to];
      if (chance < kUnlikelyArc) continue;
      const auto in = static_cast<u32>(operators.index_of(arc));
      taken.push_back({in, arc.weight * moment.future[arc.to] / moment.onward[arc.from]});
      if (counts.size() > max_bytes / kBytesPerPassage) continue;
      for (const auto& [out, share] : exits[arc.to]) counts[u64{in} << 32 | out] += chance * share;
    }
    forget();
    for (const Weighted& exit : taken) {
      left.push_back(operators.arcs()[exit.index].from);
      exits[left.back()].push_back(exit);
    }
  };
  estimator.smooth(operators, kMostSplitEpisodes, read, forget);

  std::vector<std::pair<u64, double>> sorted(counts.begin(), counts.end());
  std::ranges::sort(sorted);
  std::vector<std::vector<Passage>> passages(operators.states());
  for (const auto& [key, count] : sorted) {
    const auto in = static_cast<u32>(key >> 32);
    passages[operators.arcs()[in].to].push_back({in, static_cast<u32>(key), count});
  }
  return passages;
}

/// A table of counts, whose columns fall into groups that the tester chose between.
class Contingency {
 public:
  void add(u32 row, u32 column, u32 group, double count) {
    const u32 i = rows_.number(row);
    const u32 j = columns_.number(column);
    const u32 k = groups_.number(group);
    group_of_.resize(columns_.totals.size());
    group_of_[j] = k;
    rows_.totals[i] += count;
    columns_.totals[j] += count;
    groups_.totals[k] += count;
    cells_.push_back({i, j, count});
  }

  /// The log-likelihood that is gained if columns depend on rows, beyond what chance would give.
  [[nodiscard]] double excess() const {
    std::map<std::pair<u32, u32>, double> by_row_and_group;
    for (const auto& [i, j, count] : cells_) by_row_and_group[{i, group_of_[j]}] += count;
    double gain = 0;
    for (const auto& [i, j, count] : cells_) {
      const u32 k = group_of_[j];
      gain += count *
              std::log(count * groups_.totals[k] / by_row_and_group[{i, k}] / columns_.totals[j]);
    }
    // Only cells that were seen can have gained by chance.
    double freedom = static_cast<double>(groups_.totals.size());
    for (const Passage& cell : cells_) freedom += std::min(cell.count, 1.0);
    for (const auto& [key, count] : by_row_and_group) freedom -= std::min(count, 1.0);
    for (const double count : columns_.totals) freedom -= std::min(count, 1.0);
    // Unsure passages vary less than whole counts, so a gain within chance still ranks the rest.
    constexpr double kWorthOfAFaintGain = 0.01;
    return std::max(gain - std::max(freedom, 0.0) / 2, kWorthOfAFaintGain * gain);
  }

  /// The first axis of a correspondence analysis, for the rows and for the columns.
  [[nodiscard]] std::array<std::vector<Weighted>, 2> leanings() const {
    constexpr int kIterations = 30;
    std::vector<double> of_rows(rows_.totals.size());
    std::vector<double> of_columns(columns_.totals.size());
    for (std::size_t i = 0; i < of_rows.size(); ++i)
      of_rows[i] = static_cast<double>(hashed(0, i)) * 0x1p-63 - 1;
    for (int iteration = 0; iteration < kIterations; ++iteration) {
      std::vector<double> means(groups_.totals.size());
      std::ranges::fill(of_columns, 0);
      for (const auto& [i, j, count] : cells_) {
        of_columns[j] += count * of_rows[i] / columns_.totals[j];
        means[group_of_[j]] += count * of_rows[i] / groups_.totals[group_of_[j]];
      }
      for (std::size_t j = 0; j < of_columns.size(); ++j) of_columns[j] -= means[group_of_[j]];
      columns_.standardise(of_columns);
      std::ranges::fill(of_rows, 0);
      for (const auto& [i, j, count] : cells_)
        of_rows[i] += count * of_columns[j] / rows_.totals[i];
      rows_.standardise(of_rows);
    }
    return {rows_.squashed(of_rows), columns_.squashed(of_columns)};
  }

 private:
  struct Margin {
    std::map<u32, u32> numbers;
    std::vector<double> totals;

    u32 number(u32 key) {
      const u32 found = numbers.try_emplace(key, numbers.size()).first->second;
      totals.resize(numbers.size());
      return found;
    }

    void standardise(std::vector<double>& values) const {
      double squares = 1e-300;
      double total = 0;
      for (std::size_t i = 0; i < values.size(); ++i) {
        squares += totals[i] * values[i] * values[i];
        total += totals[i];
      }
      for (double& value : values) value *= std::sqrt(total) / std::sqrt(squares);
    }

    [[nodiscard]] std::vector<Weighted> squashed(const std::vector<double>& values) const {
      std::vector<Weighted> by_key;
      by_key.reserve(numbers.size());
      for (const auto& [key, number] : numbers)
        by_key.push_back({key, std::tanh(2 * values[number])});
      return by_key;
    }
  };

  Margin rows_;
  Margin columns_;
  Margin groups_;
  std::vector<u32> group_of_;
  std::vector<Passage> cells_;
};

/// Where what follows depends on the way in.
Split split_by_future(u32 state, const std::vector<Passage>& passages, const Operators& operators) {
  Contingency table;
  for (const auto& [in, out, count] : passages)
    table.add(in, out, operators.factors()[out].step.action, count);
  auto [ways_in, ways_out] = table.leanings();
  return {state, table.excess(), std::move(ways_in), std::move(ways_out)};
}

/// Where what is shown on arrival does.
Split split_by_symbol(u32 state, const std::vector<Passage>& passages, const Operators& operators) {
  std::map<u32, double> entered;
  for (const Passage& passage : passages) entered[passage.in] += passage.count;
  // A column is an entry of a row of emissions, and goes by the first arc that has it.
  std::map<std::pair<u32, u32>, u32> columns;
  const auto column_of = [&](u32 arc) {
    const Operators::Factors& factors = operators.factors()[arc];
    return columns.try_emplace({factors.emission_row, factors.emission_entry}, arc).first->second;
  };
  Contingency table;
  for (const auto& [arc, count] : entered) {
    const Operators::Factors& factors = operators.factors()[arc];
    if (factors.emission_row != kNone)
      table.add(factors.row, column_of(arc), factors.emission_row, count);
  }
  Split split{state, table.excess()};
  const std::vector<Weighted> leanings = table.leanings()[1];
  for (const auto& [arc, count] : entered) {
    if (operators.factors()[arc].emission_row != kNone)
      split.ways_in.push_back({arc, weight_of(leanings, column_of(arc))});
  }
  return split;
}

}  // namespace

std::vector<Split> find_splits(const Tables& tables, Estimator& estimator, u64 max_bytes) {
  const Operators operators(tables);
  const auto passages = count_passages(operators, estimator, max_bytes);
  std::vector<Split> splits;
  for (u32 state = 0; state < tables.states(); ++state) {
    if (passages[state].empty()) continue;
    splits.push_back(std::max(split_by_future(state, passages[state], operators),
                              split_by_symbol(state, passages[state], operators),
                              [](const Split& a, const Split& b) { return a.gain < b.gain; }));
  }
  std::ranges::stable_sort(splits, std::greater(), &Split::gain);
  return splits;
}

Tables with_split(const Tables& tables, const Split& split) {
  const u32 copy = tables.states();
  Tables result = tables;
  result.origins.push_back(tables.origins[split.state]);
  for (u32 slot = 0; slot < tables.rows_per_state(); ++slot)
    result.rows.push_back(tables.rows[tables.row_at(split.state, slot)]);

  // Each arc that touches the state is dealt to its halves by its leanings.
  const auto halves = [&](u32 state, double leaning) {
    return state != split.state
               ? std::vector<Weighted>{{state, 1}}
               : std::vector<Weighted>{{state, 1 - kTilt * leaning}, {copy, 1 + kTilt * leaning}};
  };
  std::map<u32, Row> dealt;
  const Operators operators(tables);
  std::vector<bool> is_touched(tables.rows.size());
  for (const Operators::Arc& arc : operators.arcs()) {
    const u32 row = operators.factors()[operators.index_of(arc)].row;
    if ((row > 0 && arc.from == split.state) || arc.to == split.state) is_touched[row] = true;
  }
  for (u32 index = 0; index < operators.arcs().size(); ++index) {
    const Operators::Arc& arc = operators.arcs()[index];
    const Operators::Factors& factors = operators.factors()[index];
    const auto [action, symbol] = factors.step;
    if (!is_touched[factors.row]) continue;
    const double visits = tables.rows[factors.row].visits() + 1;
    const auto sources = factors.row == 0 ? std::vector<Weighted>{{0, 1}}
                                          : halves(arc.from, weight_of(split.ways_out, index));
    for (const auto& [from, out] : sources) {
      for (const auto& [to, in] : halves(arc.to, weight_of(split.ways_in, index))) {
        const double mass = arc.weight * out * (arc.to == split.state ? in / 2 : 1);
        const bool is_joint = factors.emission_row == kNone;
        dealt[result.transition_row(from, action)].add({to, is_joint ? symbol : kNone, mass});
        if (!is_joint && arc.to == split.state)
          dealt[result.emission_row(to, action)].add({kNone, symbol, mass * visits});
      }
    }
  }
  for (auto& [index, row] : dealt) {
    row.normalise();
    row.is_free = true;
    result.rows[index] = std::move(row);
  }
  return result;
}

Tables merged_with_origin(Tables tables, u32 state) {
  const u32 origin = tables.origins[state];
  for (u32 slot = 0; slot < tables.rows_per_state(); ++slot) {
    Row& kept = tables.rows[tables.row_at(origin, slot)];
    if (!kept.is_free) continue;
    for (Entry& entry : kept.entries) entry.probability *= 1e-3;
    for (const Entry& entry : tables.rows[tables.row_at(state, slot)].entries)
      kept.add({entry.next, entry.symbol, 0, entry.count});
    for (Entry& entry : kept.entries) entry.probability += entry.count + kLeak;
    kept.normalise();
  }
  tables.rows.erase(tables.rows.begin() + tables.row_at(state, 0),
                    tables.rows.begin() + tables.row_at(state + 1, 0));
  tables.origins.erase(tables.origins.begin() + state);
  for (Row& row : tables.rows) {
    for (Entry entry : row.is_free ? std::exchange(row.entries, {}) : std::vector<Entry>()) {
      if (entry.next != kNone && entry.next >= state)
        entry.next = entry.next == state ? origin : entry.next - 1;
      row.add(entry);
    }
  }
  return tables;
}

}  // namespace tracegap::refining
