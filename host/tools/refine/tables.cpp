#include "host/tools/refine/tables.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tracegap::refining {

double Random::exponential() {
  return -std::log(uniform());
}

double Row::visits() const {
  double sum = 0;
  for (const Entry& entry : entries) sum += entry.count;
  return sum;
}

double Row::probability_of(const Entry& outcome) const {
  const auto found =
      std::ranges::find_if(entries, [&](const Entry& entry) { return entry.is_for(outcome); });
  return found == entries.end() ? 0 : found->probability;
}

void Row::add(const Entry& outcome) {
  for (Entry& entry : entries) {
    if (!entry.is_for(outcome)) continue;
    entry.probability += outcome.probability;
    entry.count += outcome.count;
    return;
  }
  entries.push_back(outcome);
}

void Row::normalise() {
  tracegap::normalise(entries, &Entry::probability);
}

double Tables::width_of(u32 row) const {
  if (holds_emissions(row)) return symbols;
  const bool draws_symbols = emission == Emission::kJoint && (row > 0 || shows_at_reset);
  return static_cast<double>(states()) * (draws_symbols ? symbols : 1);
}

std::size_t Tables::free_rows() const {
  return static_cast<std::size_t>(std::ranges::count_if(rows, &Row::is_free));
}

Tables random_tables(Tables shape, u32 states, const std::vector<u32>& leanings, Random& random) {
  constexpr double kLeaning = 4;
  shape.origins.resize(states);
  std::iota(shape.origins.begin(), shape.origins.end(), 0);
  shape.rows.assign(shape.row_at(states, 0), {{}, true});
  for (u32 index = 0; index < shape.rows.size(); ++index) {
    Row& row = shape.rows[index];
    if (shape.holds_emissions(index)) {
      const u32 leaning = leanings[shape.state_of(index) % leanings.size()];
      for (u32 symbol = 0; symbol < shape.symbols; ++symbol)
        row.entries.push_back({kNone, symbol, symbol == leaning ? kLeaning * shape.symbols : 1});
    } else {
      const bool is_joint = shape.is_joint(index == 0 ? shape.reset() : 0);
      const u32 symbols = is_joint && (index > 0 || shape.shows_at_reset) ? shape.symbols : 1;
      for (u32 next = 0; next < states; ++next) {
        const double weight = random.exponential();
        for (u32 symbol = 0; symbol < symbols; ++symbol) {
          const bool leans = symbol == leanings[next % leanings.size()] && symbols > 1;
          row.entries.push_back(
              {next, is_joint ? symbol : kNone, weight * (leans ? kLeaning * symbols : 1)});
        }
      }
    }
    row.normalise();
  }
  return shape;
}

}  // namespace tracegap::refining
