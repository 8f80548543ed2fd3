#include "host/methods/recorded/likelihood.hpp"

#include <algorithm>
#include <bit>

namespace tracegap::recorded {
namespace {

/// More would not stay in cache.
constexpr u64 kMostRememberedBytes = 4 << 20;
constexpr u32 kStepsBetweenAsking = 4096;

}  // namespace

LikelihoodBets::LikelihoodBets(Forecaster& forecaster, HistoryBets& bets, u64 max_bytes,
                               std::function<bool()> goes_on)
    : forecaster_(forecaster),
      bets_(bets),
      max_bytes_(std::min(max_bytes, kMostRememberedBytes)),
      goes_on_(std::move(goes_on)) {}

u64 LikelihoodBets::remember(const Belief& belief) {
  u64 hash = 0;
  for (const auto& [state, weight] : belief)
    hash = hashed(hash + state, std::bit_cast<u64>(weight));
  if (beliefs_.try_emplace(hash, belief).second)
    bytes_ += 3 * sizeof(Belief) + belief.size() * sizeof(Weighted);
  return hash;
}

u32 LikelihoodBets::read(const Episodes& episodes, Continuation at, u32 end, const Belief& start,
                         HistoryContext context) {
  for (u64 belief = remember(start); at.level < end; ++at.level) {
    if (bytes_ > max_bytes_) {
      const Belief kept = std::move(beliefs_[belief]);
      settle();
      remember(kept);
    }
    const Move move = episodes.at(at.episode, at.level);
    if (!forecaster_.offers(move.action)) break;
    const auto predict = [&]() -> const std::vector<OutcomeCounts>& {
      return forecaster_.predict(beliefs_[belief], at.level, move.action);
    };
    const auto [entry, is_new] =
        index_.try_emplace(hashed(belief ^ context.two_steps, move.action), situations_.size());
    if (is_new) {
      const std::vector<OutcomeCounts>& law = predict();
      situations_.push_back({context, move.action, at, law, std::vector<u64>(law.size())});
      bytes_ += 2 * (sizeof(Situation) + law.size() * sizeof(OutcomeCounts));
    }
    Situation& situation = situations_[entry->second];
    const auto seen = std::ranges::find(situation.outcomes, move.seen, &OutcomeCounts::outcome);
    if (seen == situation.outcomes.end()) {
      bets_.refute({at.side, at.episode, at.level, move.seen});
      return at.level + 1;
    }
    u64& next = situation.successors[static_cast<std::size_t>(seen - situation.outcomes.begin())];
    ++seen->shown[0];
    if ((next == 0 || at.level % kStepsBetweenAsking == 0) && !goes_on_()) return at.level + 1;
    if (next == 0) {
      if (!is_new) predict();
      next = remember(forecaster_.advance(beliefs_[belief], at.level, move));
    }
    belief = next;
    context = context.after(move);
  }
  return at.level;
}

void LikelihoodBets::settle() {
  for (const Situation& each : situations_)
    bets_.bet(each.context, each.action, each.outcomes, each.example, 0);
  beliefs_.clear();
  index_.clear();
  situations_.clear();
  bytes_ = 0;
}

}  // namespace tracegap::recorded
