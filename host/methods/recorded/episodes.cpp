#include "host/methods/recorded/episodes.hpp"

#include <algorithm>

#include "host/core/checks.hpp"

namespace tracegap::recorded {

void Episodes::catch_up() {
  for (const Log& log : std::span(store_->parts()).subspan(parts_.size())) {
    require(!log.is_continuous(), log.name() + " gave symbols at first, and now real numbers.");
    parts_.push_back({&log.data(), encoding_->actions_of(log),
                      encoding_->observations.translate(log.observations())});
  }
  spans_.reserve(spans_.empty() ? store_->size() : 0);
  for (u32 episode = size(); episode < store_->size(); ++episode) {
    const auto [part, index] = (*store_)[episode];
    const LogData& log = *parts_[part].log;
    const u32 first = log.starts[index] + (encoding_->skips_reset(store_->front()) ? 1 : 0);
    const u32 length = log.starts[index + 1] - first;
    const bool terminated = encoding_->ends(log, index);
    const bool has_end_step =
        encoding_->ends_by_a_step || (length == 0 && terminated && !encoding_->has_actions);
    spans_.push_back(
        {first, length + (has_end_step ? 1 : 0), part, terminated && !has_end_step, has_end_step});
  }
}

void Episodes::add_played(std::span<const Move> moves, std::span<const double> rewards) {
  spans_.push_back({static_cast<u32>(played_.size()), static_cast<u32>(moves.size())});
  played_.insert(played_.end(), moves.begin(), moves.end());
  played_rewards_.insert(played_rewards_.end(), rewards.begin(), rewards.end());
}

void Episodes::list_rewards(u64 one_in, std::vector<double>& sample,
                            std::vector<double>& others) const {
  for (const Part& part : parts_) {
    for (const double reward : part.log->reward_values)
      others.push_back(encoding_->rounded(reward));
  }
  for (u32 episode = 0; episode < size(); ++episode) {
    if (hashed(0, lot(episode)) % one_in != 0) continue;
    const Span& span = spans_[episode];
    for (u32 level = encoding_->reset_step ? 1 : 0;
         level < span.length - (span.has_end_step ? 1 : 0); ++level) {
      const u32 row = span.first_row + level;
      sample.push_back(encoding_->rounded(store_ != nullptr ? parts_[span.part].log->reward(row)
                                                            : played_rewards_[row]));
    }
  }
}

u64 Episodes::steps(u32 most_levels) const {
  u64 total = 0;
  for (const Span& span : spans_) {
    const u32 levels = std::min(span.length - (span.has_end_step ? 1 : 0), most_levels);
    total += levels - (encoding_->reset_step && levels > 0 ? 1 : 0);
  }
  return total;
}

std::string Episodes::id(u32 episode) const {
  return store_ != nullptr ? store_->id(episode) : std::to_string(episode);
}

u64 Episodes::bytes() const {
  return played_.capacity() * (sizeof(Move) + sizeof(double)) + spans_.capacity() * sizeof(Span) +
         (store_ != nullptr ? store_->bytes() : 0);
}

}  // namespace tracegap::recorded
