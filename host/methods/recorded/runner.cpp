#include "host/methods/recorded/runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <tuple>

#include "host/core/checks.hpp"
#include "host/core/hashing.hpp"
#include "host/core/text.hpp"

namespace tracegap::recorded {
namespace {

/// An episode that has stopped comes before all that go on.
std::tuple<bool, u32, Token> order_at(const Episodes& log, u32 episode, u32 level) {
  if (level >= log.length(episode)) return {};
  const Move move = log.at(episode, level);
  return {true, move.action, move.seen};
}

}  // namespace

Runner::Runner(std::shared_ptr<Simulator> simulator, TokenEncoding& terms, u64 seed,
               RunContext& context)
    : simulator_(std::move(simulator)),
      description_(simulator_->describe()),
      terms_(terms),
      context_(context),
      random_(seed) {
  context.attend(simulator_);
  require(description_.batch >= 1, description_.name + " must have a batch of at least 1.");
  // 31 bits, which every simulator takes.
  simulator_->seed(hashed(seed, 0) >> 33);
}

void Runner::charge(u64 episodes) {
  if (!context_.goes_on()) throw Abandoned("the run has stopped.");
  context_.steps += episodes;
}

u32 Runner::symbol_of(const Sighting& sighting) {
  if (const auto known = symbols_.find(sighting.observation); known != symbols_.end())
    return known->second;
  const Symbols name(std::vector<std::string>{simulator_->observation_name(sighting.observation)});
  return symbols_[sighting.observation] = terms_.observations.translate(name)[0];
}

void Runner::require_common_symbols() const {
  const Vocabulary& observations = terms_.observations;
  const auto declared = std::span(observations.names()).first(observations.declared());
  const bool any_is_common = std::ranges::any_of(
      symbols_, [&](const auto& known) { return known.second < declared.size(); });
  if (any_is_common || declared.empty() || symbols_.empty()) return;
  throw Error(fmt::format(
      "the two sides have no observations in common. {} shows: {}. The log has: {}. Rename them, "
      "or choose other `columns`.",
      description_.name, list_names(std::span(observations.names()).subspan(declared.size())),
      list_names(declared)));
}

void Runner::sort(const Episodes& log, u32 levels) {
  sorted_.resize(log.size());
  std::iota(sorted_.begin(), sorted_.end(), 0);
  std::ranges::stable_sort(sorted_, [&](u32 first, u32 second) {
    const u32 end = std::min(std::max(log.length(first), log.length(second)), levels);
    for (u32 level = 0; level < end; ++level) {
      const auto order = order_at(log, first, level) <=> order_at(log, second, level);
      if (std::is_neq(order)) return std::is_lt(order);
    }
    return false;
  });
}

void Runner::record(const Episodes& log, const Sighting& sighting, Lane& lane) {
  const auto level = static_cast<u32>(lane.moves.size());
  const Token seen =
      symbol_of(sighting) | terms_.ending_part(sighting.ending == Ending::kTerminated);
  lane.rewards.push_back(terms_.is_reset(level) ? 0 : sighting.reward);
  note_reward(lane.rewards.back());
  lane.moves.push_back({lane.action, seen});
  const auto same =
      std::ranges::equal_range(lane.matches, std::tuple(true, lane.action, seen), {},
                               [&](u32 episode) { return order_at(log, episode, level); });
  lane.matches = sighting.ending == Ending::kNone ? std::span(same) : std::span<const u32>();
}

u32 Runner::choose(const Episodes& log, u32 levels, Lane& lane) {
  const auto level = static_cast<u32>(lane.moves.size());
  const auto going_on = std::ranges::partition_point(
      lane.matches, [&](u32 episode) { return level >= log.length(episode); });
  lane.matches = {going_on, lane.matches.end()};
  if (!lane.matches.empty() && level < levels) {
    lane.action = log.at(lane.matches[random_() % lane.matches.size()], level).action;
    if (terms_.is_offered(lane.action)) return terms_.own_actions[lane.action];
  }
  lane.matches = {};
  return Simulator::kIdle;
}

void Runner::follow(const Episodes& log, u32 count, u32 levels, Episodes& played) {
  if (sorted_.size() != log.size()) sort(log, levels);
  std::vector<Lane> lanes(count, {sorted_, {}});
  std::vector<Sighting> shown(count);
  std::vector<u32> actions(count);
  simulator_->reset(shown);
  for (u32 i = 0; i < count && terms_.reset_step; ++i) record(log, shown[i], lanes[i]);
  while (true) {
    for (u32 i = 0; i < count; ++i) actions[i] = choose(log, levels, lanes[i]);
    const auto idle = static_cast<u32>(std::ranges::count(actions, Simulator::kIdle));
    if (idle == count) break;
    charge(count - idle);
    simulator_->step(actions, shown);
    for (u32 i = 0; i < count; ++i) {
      if (actions[i] != Simulator::kIdle) record(log, shown[i], lanes[i]);
    }
  }
  for (const Lane& lane : lanes) played.add_played(lane.moves, lane.rewards);
}

}  // namespace tracegap::recorded
