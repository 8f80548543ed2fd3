#include "host/methods/recorded/episodes.hpp"

#include <algorithm>

#include "host/core/checks.hpp"

namespace tracegap::recorded {

void Episodes::catch_up() {
  for (const Log& log : std::span(stock_->parts()).subspan(parts_.size())) {
    require(!log.is_continuous(), log.name() + " gave symbols at first, and now real numbers.");
    parts_.push_back(
        {&log.data(), terms_->actions_of(log), terms_->observations.translate(log.observations())});
  }
  spans_.reserve(spans_.empty() ? stock_->size() : 0);
  for (u32 episode = size(); episode < stock_->size(); ++episode) {
    const auto [part, index] = (*stock_)[episode];
    const LogData& log = *parts_[part].log;
    const u32 first = log.starts[index] + (terms_->skips_reset(stock_->front()) ? 1 : 0);
    const u32 length = log.starts[index + 1] - first;
    const bool terminated = terms_->compares_endings && log.terminated[index];
    const bool has_end_step =
        terms_->ends_by_a_step || (length == 0 && terminated && !terms_->has_actions);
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
    for (const double reward : part.log->reward_values) others.push_back(terms_->rounded(reward));
  }
  for (u32 episode = 0; episode < size(); ++episode) {
    if (hashed(0, lot(episode)) % one_in != 0) continue;
    const Span& span = spans_[episode];
    for (u32 level = terms_->reset_step ? 1 : 0; level < span.length - (span.has_end_step ? 1 : 0);
         ++level) {
      const u32 row = span.first_row + level;
      sample.push_back(terms_->rounded(stock_ != nullptr ? parts_[span.part].log->reward(row)
                                                         : played_rewards_[row]));
    }
  }
}

u64 Episodes::steps(u32 most_levels) const {
  u64 total = 0;
  for (const Span& span : spans_) {
    const u32 levels = std::min(span.length - (span.has_end_step ? 1 : 0), most_levels);
    total += levels - (terms_->reset_step && levels > 0 ? 1 : 0);
  }
  return total;
}

std::string Episodes::id(u32 episode) const {
  return stock_ != nullptr ? stock_->id(episode) : std::to_string(episode);
}

u64 Episodes::bytes() const {
  return played_.capacity() * (sizeof(Move) + sizeof(double)) + spans_.capacity() * sizeof(Span) +
         (stock_ != nullptr ? stock_->bytes() : 0);
}

}  // namespace tracegap::recorded
