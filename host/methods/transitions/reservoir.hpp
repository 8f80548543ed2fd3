#pragma once

#include <algorithm>
#include <vector>

#include "host/core/hashing.hpp"
#include "host/systems/live/episode.hpp"

namespace tracegap::transitions {

/// A uniform sample of the transitions that it is offered, in random order, with their sides.
class Reservoir {
 public:
  Reservoir(std::size_t row_width, std::size_t capacity, u64 seed)
      : row_width_(row_width), capacity_(capacity), seed_(seed) {}

  void offer(const live::Transition& transition, u32 side) {
    const std::size_t size = live::Transition::kRows * row_width_;
    const u64 place = hashed(seed_, offered_) % (offered_ + 1);
    if (offered_++ < capacity_) {
      // The inside-out shuffle, so that any first few are a uniform sample too.
      rows_.resize(rows_.size() + size);
      sides_.push_back(0);
      if (place + 1 < offered_)
        std::copy_n(&rows_[place * size], size, &rows_[rows_.size() - size]);
      sides_.back() = sides_[place];
    }
    if (place >= capacity_) return;
    std::copy_n(transition.earlier, size, &rows_[place * size]);
    sides_[place] = side == 0 ? 1 : 0;
  }

  /// They last until the next offer.
  [[nodiscard]] std::vector<live::Transition> transitions(std::size_t most = ~std::size_t{
                                                              0}) const {
    std::vector<live::Transition> kept;
    for (std::size_t i = 0; i < std::min(most, sides_.size()); ++i)
      kept.emplace_back(&rows_[i * live::Transition::kRows * row_width_], row_width_);
    return kept;
  }
  /// 1 for the first system, and 0 for the second.
  [[nodiscard]] const std::vector<float>& labels() const { return sides_; }

 private:
  std::size_t row_width_;
  std::size_t capacity_;
  u64 seed_;
  u64 offered_ = 0;
  std::vector<double> rows_;
  std::vector<float> sides_;
};

}  // namespace tracegap::transitions
