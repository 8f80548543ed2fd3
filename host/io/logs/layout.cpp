#include "host/io/logs/layout.hpp"

#include <algorithm>
#include <ranges>

#include "host/core/hashing.hpp"
#include "host/io/logs/row_evidence.hpp"
#include "host/io/logs/series_writer.hpp"

namespace tracegap::logs {
namespace {

/// With fewer, their first observations may be alike by chance.
constexpr u32 kEpisodesToShowAReset = 20;

/// The episodes whose first and last rows pass a test, among those of so many rows or more.
u32 count_episodes(const LogData& log, u32 least_rows, auto holds) {
  return std::ranges::count_if(std::views::iota(u32{0}, log.episodes()), [&](u32 episode) {
    const u32 begin = log.starts[episode];
    const u32 end = log.starts[episode + 1];
    return end - begin >= least_rows && holds(begin, end - 1);
  });
}

/// Whether all episodes show the same first, whatever their first action.
bool opens_as_a_reset_does(const LogData& log) {
  const auto others = [&](const LogSeries& series) {
    return count_episodes(log, 1,
                          [&](u32 first, u32) { return series.codes[first] != series.codes[0]; });
  };
  return log.episodes() >= kEpisodesToShowAReset && log.observations.names.size() > 1 &&
         others(log.observations) == 0 && others(log.actions) > 0;
}

Layout layout_of(const LogData& log, LayoutClue clue, const Location& file) {
  const auto blank = [&](u32 row) { return log.actions.is_blank(row); };
  const u32 long_ones = count_episodes(log, 2, [](u32, u32) { return true; });
  if (count_episodes(log, 2, [&](u32 first, u32) { return blank(first); }) > 0)
    return Layout::kAfter;
  if (2 * count_episodes(log, 2, [&](u32, u32 last) { return blank(last); }) > long_ones)
    return Layout::kBefore;
  const bool is_after = clue.layout == Layout::kAfter;
  // An automaton may well answer a step late.
  const bool is_checked = clue.is_weak && clue.layout != Layout::kAuto &&
                          (!is_after || log.has_endings || !log.rewards.is_absent());
  const Layout shown = !is_checked                  ? Layout::kAuto
                       : opens_as_a_reset_does(log) ? Layout::kBefore
                                                    : layout_by_rows(log);
  file.check(clue.layout != Layout::kAuto,
             "it does not show whether a row's observation came before its action or after it. "
             "Give `layout=before` or `layout=after`.");
  file.check(shown == Layout::kAuto || shown == clue.layout,
             "its columns suggest that a row's observation came {} its action, and its values that "
             "it came {}. Give `layout=before` or `layout=after`.",
             is_after ? "after" : "before", is_after ? "before" : "after");
  return clue.layout;
}

/// Whether the action is blank or all 0.
bool is_idle(const LogSeries& actions, u32 row) {
  if (actions.is_blank(row)) return true;
  if (actions.is_real())
    return std::ranges::all_of(actions.numbers, [&](const auto& part) { return part[row] == 0; });
  std::vector<double> numbers;
  return read_numbers(actions.text_at(row), numbers) &&
         std::ranges::count(numbers, 0) == std::ssize(numbers);
}

/// For a log whose episodes all open with an idle action, as Dreamer pads them.
Layout layout_of_idle_starts(const LogData& log) {
  if (const Layout shown = layout_by_rows(log); shown != Layout::kAuto) return shown;
  const auto idle_after = [&](u32 first, u32 last) {
    return std::ranges::any_of(std::views::iota(first + 1, last + 1),
                               [&](u32 row) { return is_idle(log.actions, row); });
  };
  const auto ends_busy = [&](u32, u32 last) { return !is_idle(log.actions, last); };
  if (count_episodes(log, 2, ends_busy) == 0) return Layout::kBefore;
  const bool may_be_chance =
      log.episodes() < kEpisodesToShowAReset && !log.actions.is_real() && !log.actions.is_blank(0);
  return may_be_chance || count_episodes(log, 2, idle_after) > 0 ? Layout::kAuto : Layout::kAfter;
}

/// Whether each reward stands beside the observation that it came with, in the row under its
/// action.
bool pays_on_arrival(const LogData& log) {
  const auto pays_first = [&](u32 first, u32) { return log.reward(first) != 0; };
  const auto pays_last = [&](u32, u32 last) {
    return log.actions.is_blank(last) && log.reward(last) != 0;
  };
  return count_episodes(log, 2, pays_first) == 0 && count_episodes(log, 2, pays_last) > 0;
}

/// Whether every episode ends with one reward that no other row has, however it ended.
bool pads_last_rewards(const LogData& log) {
  const double padding = log.reward(log.starts[1] - (log.starts[1] > 0 ? 1 : 0));
  const auto is_otherwise = [&](u32 first, u32 last) {
    return std::ranges::any_of(std::views::iota(first, last + 1), [&](u32 row) {
      return (log.reward(row) == padding) != (row == last);
    });
  };
  return std::ranges::count(log.terminated, false) > 0 && count_episodes(log, 2, is_otherwise) == 0;
}

/// RLDS pads an episode's last action. Dreamer has the same flags, and may pad the first.
void blank_padding(LogData& log, LayoutClue& clue) {
  const bool opens_idle = count_episodes(log, 1, [&](u32 first, u32) {
                            return !is_idle(log.actions, first) || log.reward(first) != 0;
                          }) == 0;
  if (!clue.marks_last && !opens_idle) return;
  if (!clue.is_given) {
    const Layout shown = opens_idle ? layout_of_idle_starts(log) : Layout::kBefore;
    if (shown == Layout::kBefore && !clue.marks_last) return;
    if (shown != Layout::kAuto || clue.marks_last) clue.layout = shown;
  }
  const bool is_after = clue.layout == Layout::kAfter;
  if (clue.layout == Layout::kAuto || !(is_after || clue.marks_last)) return;
  clue.is_weak = false;
  const u32 blank_row = log.starts.back();
  PackedColumn rows;
  for (u32 episode = 0; episode < log.episodes(); ++episode) {
    const u32 begin = log.starts[episode];
    const u32 end = log.starts[episode + 1];
    for (u32 row = begin; row < end; ++row)
      rows.add((is_after ? row == begin : row + 1 == end && log.ended[episode]) ? blank_row : row);
  }
  rows.add(blank_row);
  log.actions.select(rows);
  // Padding may be an action that no system has.
  if (Symbols& names = log.actions.names; !log.actions.is_real()) {
    const auto name = [&](u32 symbol) { return names.name(symbol); };
    names = Symbols(rename_symbols(log.actions.codes, names.size(), name).names());
  }
  if (is_after || pads_last_rewards(log)) log.rewards.select(rows);
}

/// A last step that did not terminate is lost with its observation. So that the steps that are left
/// do not favour endings, as large a share of those that terminated at that step goes too.
void thin_endings(LogData& log) {
  const auto length = [&](u32 episode) { return log.starts[episode + 1] - log.starts[episode]; };
  const auto is_open = [&](u32 episode) {
    return length(episode) > 0 && !log.actions.is_blank(log.starts[episode + 1] - 1);
  };
  // By step, the episodes that lose it, and those that show it and go on.
  std::vector<u32> lost(log.lengths().second + 2);
  std::vector<u32> going_on(lost.size());
  for (u32 episode = 0; episode < log.episodes(); ++episode) {
    if (is_open(episode) && !log.terminated[episode]) ++lost[length(episode)];
    for (u32 step = 1; step < length(episode); ++step) ++going_on[step];
  }
  for (u32 episode = 0; episode < log.episodes(); ++episode) {
    if (!is_open(episode)) continue;
    const u32 step = length(episode);
    if (lost[step] > 0 && hashed(episode, step) % (lost[step] + going_on[step]) < lost[step])
      log.terminated[episode] = false;
    log.ended[episode] = log.terminated[episode];
    log.shows_last_observations = false;
  }
}

void move_actions_down(LogData& log) {
  thin_endings(log);
  const bool keeps_rewards = pays_on_arrival(log);
  const u32 blank_row = log.starts.back();
  PackedColumn shown;
  PackedColumn taken;
  for (u32 episode = 0, begin = 0; episode < log.episodes(); ++episode) {
    const u32 end = log.starts[episode + 1];
    const bool keeps_last =
        end > begin && log.terminated[episode] && !log.actions.is_blank(end - 1);
    for (u32 row = begin; row < end + (keeps_last ? 1 : 0); ++row) {
      shown.add(std::min(row, end - 1));
      taken.add(row == begin ? blank_row : row - 1);
    }
    log.starts[episode + 1] = static_cast<u32>(shown.size());
    begin = end;
  }
  log.observations.select(shown);
  log.actions.select(taken);
  log.rewards.select(keeps_rewards ? shown : taken);
}

}  // namespace

void settle_layout(LogData& log, LayoutClue clue, const std::function<Location(u32 row)>& at_row) {
  const LogSeries& actions = log.actions;
  if (clue.marks_first && !actions.is_absent()) blank_padding(log, clue);
  const bool has_actions = !actions.is_absent();
  const bool is_before = has_actions && layout_of(log, clue, at_row(0).at(0)) == Layout::kBefore;
  const bool opens_with_reset =
      has_actions ? !is_before && actions.is_blank(0) : log.observed_at_reset;
  for (u32 episode = 0; episode < log.episodes(); ++episode) {
    const u32 begin = log.starts[episode];
    const u32 end = log.starts[episode + 1];
    if ((opens_with_reset || is_before) &&
        (begin == end || !(is_before || actions.is_blank(begin)))) {
      at_row(std::min(begin, log.starts.back() - 1))
          .fail(
              "episode '{}' has no observation at reset, and the first one has. Begin "
              "every episode with a row that has no action, or none.",
              printable(log.ids[episode]));
    }
    for (u32 row = begin + (opens_with_reset ? 1 : 0);
         has_actions && row + (is_before ? 1 : 0) < end; ++row) {
      if (actions.is_blank(row))
        at_row(row).fail("this step has no action. Fill it in: only a reset may lack one.");
    }
  }
  if (is_before) move_actions_down(log);
  log.observed_at_reset = opens_with_reset || is_before;
}

}  // namespace tracegap::logs
