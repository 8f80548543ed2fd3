#include "host/methods/tokens/learned_bets.hpp"

#include <fmt/format.h>

#include "host/methods/recorded/likelihood.hpp"
#include "host/methods/tokens/evidence.hpp"

namespace tracegap::tokens {
namespace {

/// Less likely tokens are one outcome.
constexpr double kLeastChanceToName = 0.01;
/// Longer histories seldom come again, so they are pooled by position.
constexpr u32 kPositionsWithHistories = 2;
constexpr u32 kRankGroups = 14;

recorded::NullLaw law_with(double drift) {
  recorded::NullLaw law = recorded::kLikelihoodLaw;
  law.drift = drift;
  return law;
}

}  // namespace

LearnedBets::LearnedBets(Outcomes outcomes, double drift, u64 max_bytes)
    : outcomes_(outcomes), bets_(law_with(drift), max_bytes) {}

recorded::HistoryContext LearnedBets::context_of(const DrawnToken& token) const {
  const u64 position = hashed(1, position_group(token.position));
  if (outcomes_ == kRanks) return {.observation = position, .two_steps = token.prompt};
  return {.observation = hashed(2, token.previous),
          .two_steps = token.position < kPositionsWithHistories ? token.history : position};
}

u64 LearnedBets::list_outcomes(const TokenLaw& law, const JudgedToken& judged) {
  listed_.clear();
  std::vector<bool> is_used(law.size());
  for (const TokenLaw::Use& use : law.uses) is_used[use.cell] = true;
  // Ranks, and last all the tokens that are not named.
  std::array<recorded::SideCounts, 2 * kRankGroups + 1> pooled{};
  u64 drawn = 0;
  float rank = 0;
  for (u32 cell = 0; cell < law.size(); rank += law.counts[cell++]) {
    const recorded::SideCounts shown{cell == law.drawn ? 1.0 : 0.0, judged.chances[cell]};
    u64 outcome = pooled.size() - 1;
    if (outcomes_ == kRanks) {
      outcome = 2 * std::min(position_group(static_cast<std::size_t>(rank)), kRankGroups - 1) +
                (is_used[cell] ? 1 : 0);
    } else if (shown[1] >= kLeastChanceToName && law.tokens[cell] != TokenLaw::kMany) {
      outcome = pooled.size() + law.tokens[cell];
      listed_.push_back({outcome, shown});
    }
    if (outcome < pooled.size())
      pooled[outcome] = {pooled[outcome][0] + shown[0], pooled[outcome][1] + shown[1]};
    if (cell == law.drawn) drawn = outcome;
  }
  for (u64 outcome = 0; outcome < pooled.size(); ++outcome) {
    if (pooled[outcome][1] > 0) listed_.push_back({outcome, pooled[outcome]});
  }
  double total = 0;
  for (const auto& each : listed_) total += each.shown[1];
  for (auto& each : listed_) each.shown[1] /= total;
  return drawn;
}

void LearnedBets::bet(const DrawnToken& token, const JudgedToken& judged, u32 index) {
  // Tokens that were read back from text are mistaken in just the ways that these bets would learn.
  if (!judged.is_bet_on || token.is_retokenized) return;
  list_outcomes(token.law, judged);
  bets_.bet(context_of(token), 0, listed_, {.episode = index}, 0);
}

void LearnedBets::look() {
  const double least = result_.p_value;
  result_ = bets_.conclude();
  result_.p_value = std::min(result_.p_value, least);
}

double LearnedBets::evidence(const DrawnToken& token, const JudgedToken& judged) {
  if (!judged.is_bet_on || result_.winners.empty()) return 0;
  using enum stats::Bet;
  const stats::Bet family = result_.winners[0].family;
  const std::size_t key = family == kLogObservations ? 1 : family == kLogSteps ? 2 : 0;
  const stats::Tally tally =
      bets_.tally_of(key == 0 ? kLogActions : family, context_of(token).keys(0)[key],
                     list_outcomes(token.law, judged));
  // Shrunk, so that a group that came as chance would have it counts for little.
  return std::log1p(tally.excess / (tally.expected + 1)) *
         std::min(tally.squared_surprise() / 9, 1.0);
}

Cause LearnedBets::cause(const DrawnToken& example, const TokenNames& names) const {
  using enum stats::Bet;
  const auto& [at, share, log_wealth, family, tally] = result_.winners[0];
  constexpr u64 kUnnamed = u64{2} * kRankGroups;
  const auto group = static_cast<u32>(at.outcome / 2);
  const std::string what =
      family == kLogRarity || at.outcome == kUnnamed ? "an unlikely token"
      : outcomes_ == kTokens
          ? fmt::format("\"{}\"", names.token(static_cast<u32>(at.outcome - kUnnamed - 1)))
          : fmt::format("a {} token of rank {}{}", at.outcome % 2 == 1 ? "repeated" : "new",
                        group_text(group), group + 1 == kRankGroups ? " or more" : "");
  const std::string position = " at position " + group_text(position_group(example.position));
  const std::string prompt =
      fmt::format(" after the prompt \"{}\"", names.prompt(example.completion));
  const std::string previous = fmt::format(" after \"{}\"", names.token(example.previous));
  std::string where = family == kLogChances ? " at some of its chances" : "";
  if (family == kLogObservations) where = outcomes_ == kRanks ? position : previous;
  if (family == kLogSteps) {
    where = outcomes_ == kRanks ? prompt : position;
    if (outcomes_ == kTokens && example.position < kPositionsWithHistories) where += prompt;
  }
  const double count = tally.expected + tally.excess;
  return {.kind = outcomes_ == kRanks ? "rank" : "token",
          .text = fmt::format(
              "It draws {}{} too {}: {:.0f} times, where the reference expects {:.1f}.", what,
              where, tally.excess > 0 ? "often" : "seldom", std::abs(count), tally.expected),
          .effect = count / tally.expected,
          .interval = {NAN, NAN}};
}

}  // namespace tracegap::tokens
