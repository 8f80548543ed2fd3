#include "host/methods/recorded/loners.hpp"

#include <algorithm>
#include <bit>

namespace tracegap::recorded {
namespace {

/// More would not stay in cache.
constexpr u64 kMostRememberedBytes = 8 << 20;

}  // namespace

u32 Loners::intern(const Belief& belief) {
  u64 hash = 0;
  for (const auto& [state, weight] : belief)
    hash = hashed(hash + state, std::bit_cast<u64>(weight));
  work += belief.size();
  const u32 index = belief_index_.intern(hash);
  if (index < beliefs_.size()) return index;
  beliefs_.push_back({belief, hash});
  bytes_ += 2 * sizeof(Known) + belief.size() * sizeof(Weighted);
  return index;
}

void Loners::begin(const Belief& belief, Recent recent) {
  belief_ = intern(belief);
  recent_ = recent;
}

bool Loners::step(Move move, const Place& place) {
  if (bytes_ > std::min(max_bytes_, kMostRememberedBytes)) {
    const Belief belief = std::move(beliefs_[belief_].belief);
    settle();
    belief_ = intern(belief);
  }
  const Known& known = beliefs_[belief_];
  const u64 action = terms_.is_reset(place.level) ? kUnknown : move.action;
  const u32 index = situation_index_.intern(hashed(known.hash ^ recent_.two_steps, action));
  const bool is_new = index == situations_.size();
  if (is_new) {
    const auto& chances = forecaster_.predict(known.belief, place.level, move.action);
    situations_.push_back({recent_.contexts(move.action), place, static_cast<u32>(columns_.size()),
                           static_cast<u32>(chances.size())});
    for (const auto& [token, chance] : chances) columns_.push_back({token, {0, chance}});
    successors_.resize(columns_.size(), kUnknown);
    bytes_ += 2 * (sizeof(Situation) + chances.size() * sizeof(Column));
  }
  const auto columns =
      std::span(columns_).subspan(situations_[index].first, situations_[index].count);
  work += columns.size();
  const auto column = std::ranges::find(columns, move.seen, &Column::outcome);
  if (column == columns.end()) {
    gamblers_.bet_on_a_model({}, std::array{Column{move.seen, {1, 0}}}, place);
    return false;
  }
  ++column->shown[0];
  u32& successor = successors_[static_cast<std::size_t>(&*column - columns_.data())];
  if (successor == kUnknown) {
    if (!is_new) forecaster_.predict(known.belief, place.level, move.action);
    forecaster_.advance(known.belief, place.level, move, next_);
    successor = intern(next_);
  }
  belief_ = successor;
  recent_ = recent_.after(move);
  return true;
}

void Loners::settle() {
  for (const auto& [contexts, example, first, count] : situations_)
    gamblers_.bet_on_a_model(contexts, std::span(columns_).subspan(first, count), example, false);
  belief_index_ = {};
  situation_index_ = {};
  beliefs_.clear();
  situations_.clear();
  columns_.clear();
  successors_.clear();
  bytes_ = 0;
}

}  // namespace tracegap::recorded
