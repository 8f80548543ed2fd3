#include "host/tools/refine/tables.hpp"

#include <algorithm>

#include "host/core/heuristic.hpp"

namespace tracegap::refining {
namespace {

/// States that begin with a symbol of their own spare EM a slow parting.
Heuristic distinct_start{"refine", "distinct-start"};

}  // namespace

double FittedRow::visits() const {
  double sum = 0;
  for (const Entry& entry : entries) sum += entry.count;
  return sum;
}

double FittedRow::probability_of(const Entry& outcome) const {
  const auto found = std::ranges::equal_range(entries, outcome_of(outcome), {}, outcome_of);
  return found.empty() ? 0 : found[0].probability;
}

void FittedRow::normalise() {
  consolidate(entries, outcome_of, &Entry::probability);
  tracegap::normalise(entries, &Entry::probability);
}

double Tables::width_of(u32 row) const {
  if (holds_emissions(row)) return symbols;
  const bool draws_symbols = emission == Emission::kJoint && (row > 0 || shows_at_reset);
  return static_cast<double>(states()) * (draws_symbols ? symbols : 1);
}

std::size_t Tables::free_rows() const {
  return static_cast<std::size_t>(std::ranges::count_if(rows, &FittedRow::is_free));
}

Tables random_tables(Tables shape, u32 states, Random& random) {
  for (u32 state = 0; state < states; ++state) shape.origins.push_back(state);
  shape.rows.assign(shape.row_at(states, 0), {{}, true});
  for (u32 index = 0; index < shape.rows.size(); ++index) {
    const bool emits = shape.holds_emissions(index);
    const bool shows = emits || shape.is_joint(index == 0 ? shape.reset() : 0);
    const u32 nexts = emits ? 1 : states;
    const u32 symbols = static_cast<u32>(shape.width_of(index)) / nexts;
    for (u32 next = 0; next < nexts; ++next) {
      const double weight = random.exponential();
      const u32 own = distinct_start ? (emits ? shape.state_of(index) : next) % symbols : kNone;
      for (u32 symbol = 0; symbol < symbols; ++symbol)
        shape.rows[index].entries.push_back({emits ? kNone : next, shows ? symbol : kNone,
                                             weight * (symbol == own ? 4 * symbols : 1)});
    }
    shape.rows[index].normalise();
  }
  return shape;
}

}  // namespace tracegap::refining
