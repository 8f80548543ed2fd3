#include "host/belief/proof/echelon.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace tracegap {

Echelon::Echelon(u32 dimension, WorkBudget& budget) : budget_(budget), memory_(budget) {
  memory_.add(dimension * sizeof(Coordinate));
  coordinates_.resize(dimension);
  for (u32 i = 0; i < dimension; ++i) coordinates_[i].normal = Residue::random(i);
}

void Echelon::add(u32 index, const Residue& weight) {
  Coordinate& coordinate = coordinates_[index];
  coordinate.work += weight;
  if (std::exchange(coordinate.is_waiting, true)) return;
  waiting_.push_back(index);
  std::ranges::push_heap(waiting_, std::greater());
}

void Echelon::renew_normal() {
  for (std::size_t i = coordinates_.size(); i-- > 0;) {
    Coordinate& coordinate = coordinates_[i];
    budget_.spend(coordinate.rest.size() + 1);
    if (!coordinate.is_pivot) continue;
    coordinate.normal = {};
    for (const auto& [index, weight] : coordinate.rest)
      coordinate.normal += weight * coordinates_[index].normal;
  }
  wasted_ = 0;
}

bool Echelon::insert(std::span<const SparseEntry<Residue>> vector) {
  budget_.spend(vector.size() + 1);
  Residue along;
  for (const auto& [index, weight] : vector) along += weight * coordinates_[index].normal;
  if (along.is_zero()) return false;

  const u64 work_before = budget_.work();
  for (const auto& [index, weight] : vector) add(index, weight);
  Coordinate* pivot = nullptr;
  Residue scale;
  while (!waiting_.empty()) {
    std::ranges::pop_heap(waiting_, std::greater());
    const u32 index = waiting_.back();
    waiting_.pop_back();
    Coordinate& coordinate = coordinates_[index];
    coordinate.is_waiting = false;
    const Residue value = std::exchange(coordinate.work, {});
    if (value.is_zero()) continue;
    if (pivot != nullptr) {
      // Eliminating further would only fill the row in.
      pivot->rest.push_back({index, value * scale});
    } else if (coordinate.is_pivot) {
      budget_.spend(coordinate.rest.size() + 1);
      for (const auto& [later, weight] : coordinate.rest) add(later, value * weight);
    } else {
      pivot = &coordinate;
      pivot->is_pivot = true;
      pivot->rest.reserve(waiting_.size());
      scale = -Residue(1) / value;
    }
  }
  if (pivot != nullptr) {
    stored_ += pivot->rest.size();
    memory_.add(pivot->rest.capacity() * sizeof(SparseEntry<Residue>));
    return true;
  }
  wasted_ += budget_.work() - work_before;
  if (wasted_ > stored_ + coordinates_.size()) renew_normal();
  return false;
}

}  // namespace tracegap
