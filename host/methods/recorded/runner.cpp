#include "host/methods/recorded/runner.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace tracegap::recorded {
namespace {

/// An episode that has stopped comes before all that go on.
std::tuple<bool, u32, Token> order_at(const Episodes& log, u32 episode, u32 level) {
  if (level >= log.length(episode)) return {};
  const Move move = log.at(episode, level);
  return {true, move.action, move.seen};
}

}  // namespace

void Runner::play(u32 episodes, const live::Sink& sink) {
  const auto see = [&](live::TimeStep& step) {
    const bool goes_on = sink.see(step) && step.ending == Ending::kNone;
    if (!goes_on) truncations_.add(step.step, step.ending, encoding_);
    return goes_on;
  };
  if (!roll_out(episodes, {see, sink.reads_numbers})) throw Abandoned("the run has stopped.");
}

u32 Runner::symbol_of(const live::TimeStep& step) {
  if (const auto known = symbols_.find(step.own_symbol); known != symbols_.end())
    return known->second;
  const u32 symbol =
      encoding_.observations.number_of(simulator().observation_name(step.own_symbol));
  return symbols_[step.own_symbol] = symbol;
}

void Runner::require_common_symbols() const {
  const SymbolTable& table = encoding_.observations;
  const auto is_logged = [&](const auto& known) { return known.second < table.declared(); };
  if (table.declared() > 0 && !symbols_.empty() && std::ranges::none_of(symbols_, is_logged))
    table.refuse(std::span(table.names()).subspan(table.declared()));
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

void Runner::play(u32 count, const Choose& choose, Episodes& played) {
  std::vector<std::vector<Move>> moves(count);
  std::vector<std::vector<double>> rewards(count);
  const auto see = [&](live::TimeStep& step) {
    if (step.is_shown) {
      moves[step.episode].push_back(
          {static_cast<u32>(step.action[0]),
           symbol_of(step) | (encoding_.ends(step.ending) ? encoding_.ending_part() : 0)});
      rewards[step.episode].push_back(step.reward);
    }
    if (step.ending != Ending::kNone) return false;
    const std::optional<u32> action = choose(step, moves[step.episode]);
    if (action) step.action[0] = *action;
    return action && encoding_.is_offered(*action);
  };
  play(count, {see});
  for (u32 lane = 0; lane < count; ++lane) played.add_played(moves[lane], rewards[lane]);
}

void Runner::follow(const Episodes& log, u32 count, u32 levels, Episodes& played) {
  if (sorted_.size() != log.size()) sort(log, levels);
  // By lane, the logged episodes that have its history.
  std::vector<std::span<const u32>> lanes(count, sorted_);
  const auto choose = [&](const live::TimeStep& step,
                          std::span<const Move> moves) -> std::optional<u32> {
    std::span<const u32>& matches = lanes[step.episode];
    const auto level = static_cast<u32>(moves.size());
    if (level > 0) {
      matches = std::ranges::equal_range(
          matches, std::tuple(true, moves.back().action, moves.back().seen), {},
          [&](u32 episode) { return order_at(log, episode, level - 1); });
    }
    const auto has_stopped = [&](u32 episode) { return level >= log.length(episode); };
    matches = {std::ranges::partition_point(matches, has_stopped), matches.end()};
    if (matches.empty() || level >= levels) return std::nullopt;
    return log.at(matches[random_() % matches.size()], level).action;
  };
  play(count, choose, played);
}

void Runner::imitate(const Episodes& log, u64 steps, u32 levels, Episodes& played) {
  constexpr Token kNothing = ~Token{0};
  std::unordered_map<Token, std::vector<u32>> actions_after;
  u32 longest = 0;
  u64 read = 0;
  u32 count = 0;
  for (; count < log.size() && read < steps; ++count) {
    const u32 length = std::min(log.length(count), levels);
    for (u32 level = 0; level < length; ++level) {
      actions_after[level > 0 ? log.at(count, level - 1).seen : kNothing].push_back(
          log.at(count, level).action);
    }
    longest = std::max(longest, length);
    read += length;
  }
  u64 taken = 0;
  const auto choose = [&](const live::TimeStep& step,
                          std::span<const Move> moves) -> std::optional<u32> {
    const auto known = actions_after.find(moves.empty() ? kNothing : moves.back().seen);
    if (known == actions_after.end() || moves.size() >= longest || taken >= steps)
      return std::nullopt;
    ++taken;
    const u32 action = known->second[random_() % known->second.size()];
    if (action < step.mask.size() && step.mask[action] == 0) return std::nullopt;
    return action;
  };
  while (played.size() < count && taken < steps)
    play(std::min<u32>(count - played.size(), batch()), choose, played);
}

void Runner::replay(std::span<live::EpisodePair> pairs, u32 side, live::Recorder& recorder) {
  const auto see = [&](live::TimeStep& step) {
    const live::Episode& logged = pairs[step.episode].sides[1 - side];
    if (logged.transitions() == 0) return false;
    if (step.is_shown && recorder.raw_size() == 0)
      step.show(encoding_.observations.name(symbol_of(step)));
    recorder.record(encoding_.as_logged(step), pairs[step.episode].sides[side]);
    if (step.step == logged.steps()) return false;
    std::copy_n(logged[step.step + 1].after + live::RowLayout::kAction, step.action.size(),
                step.action.begin());
    return true;
  };
  play(static_cast<u32>(pairs.size()), {see, recorder.raw_size() > 0});
}

}  // namespace tracegap::recorded
