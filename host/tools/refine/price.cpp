#include "host/tools/refine/price.hpp"

namespace tracegap::refining {

Prices::Prices(const Tables& given, std::size_t episodes, double alpha)
    : given_(given),
      of_a_number_(std::log(static_cast<double>(episodes) + 2) / 2),
      of_any_change_(-std::log(alpha)) {}

const Row* Prices::given_row(const Tables& tables, u32 row) const {
  return given_.rows.empty() ? nullptr : &given_.rows[tables.origin_of(row)];
}

double Prices::of_choosing(std::size_t free_rows, std::size_t rows) const {
  if (free_rows == 0 || given_.rows.empty()) return 0;
  double price = of_any_change_;
  for (std::size_t i = 1; i <= free_rows; ++i)
    price += 1 + std::log(static_cast<double>(rows) / static_cast<double>(i));
  return price;
}

double Prices::of_freeing(const Tables& tables) const {
  const std::size_t free_rows = tables.free_rows();
  return of_choosing(free_rows + 1, tables.rows.size()) -
         of_choosing(free_rows, tables.rows.size());
}

double Prices::of_entries(const Tables& tables, u32 row) const {
  const std::vector<Entry>& entries = tables.rows[row].entries;
  double price = of_a_number_ * static_cast<double>(entries.size() - 1);
  const Row* given = given_row(tables, row);
  for (const Entry& entry : entries) {
    if (given == nullptr || given->probability_of(entry) == 0)
      price += std::log(tables.width_of(row));
  }
  return price;
}

double Prices::of(const Tables& tables) const {
  double price = of_choosing(tables.free_rows(), tables.rows.size());
  for (u32 row = 0; row < tables.rows.size(); ++row) {
    if (tables.rows[row].is_free) price += of_entries(tables, row);
  }
  for (u32 state = 0; state < tables.states(); ++state) {
    if (is_added(tables, state)) price += of_any_change_ + std::log(state);
  }
  return price;
}

}  // namespace tracegap::refining
