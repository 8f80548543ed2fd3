#include "host/io/logs/spare_columns.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "host/io/logs/times.hpp"

namespace tracegap::logs {
namespace {

/// A column with one of these words in its name is about a step, and no part of it.
constexpr std::string_view kAsides =
    "remark note comment description info metadata unnamed prob logprob probability logit mask "
    "value total cumulative mean return discount epsilon duration latency hidden true initial "
    "final";

/// What a column's cells do.
struct Course {
  bool varies = false;
  bool varies_in_an_episode = false;
  /// If they are all numbers or dates: whether they fall within an episode, and always rise there.
  bool falls = false;
  bool rises = false;
  bool are_dates = false;
  /// Words that seldom come twice.
  bool is_free_text = false;
};

Course course_of(const std::vector<std::pair<u32, std::string>>& cells) {
  Course course{.rises = true};
  std::map<u32, std::pair<std::string_view, Time>> last;
  std::set<std::string_view> distinct;
  TimeReader reader;
  bool is_ordered = true;
  std::vector<double> numbers;
  for (const auto& [episode, cell] : cells) {
    Time time = 0;
    try {
      if (is_ordered) time = reader.read(cell, {});
    } catch (const InputError&) {
      is_ordered = false;
    }
    distinct.insert(cell);
    const auto [known, is_new] = last.try_emplace(episode, cell, time);
    if (is_new) continue;
    course.varies_in_an_episode = course.varies_in_an_episode || cell != known->second.first;
    course.falls = course.falls || time < known->second.second;
    course.rises = course.rises && time > known->second.second;
    known->second = {cell, time};
  }
  const bool are_numbers = read_numbers(cells[0].second, numbers);
  const bool is_one_step = last.size() == cells.size();
  course.varies = course.varies_in_an_episode || (is_one_step && distinct.size() > 1);
  course.falls = course.falls && is_ordered;
  course.rises = course.rises && is_ordered && !is_one_step;
  course.are_dates = is_ordered && !are_numbers;
  course.is_free_text = !are_numbers && 2 * distinct.size() > cells.size();
  return course;
}

/// "obsVel_2" has "obs" and "vel". A word may be in the plural.
bool has_word(std::string_view name, std::string_view words) {
  std::string parted;
  for (unsigned char before = 0; const unsigned char letter : name) {
    if (std::islower(std::exchange(before, letter)) != 0 && std::isupper(letter) != 0)
      parted += ' ';
    parted += std::isalpha(letter) != 0 || letter >= 0x80 ? static_cast<char>(letter) : ' ';
  }
  return std::ranges::any_of(split(parted), [&](std::string_view word) {
    return is_named(word, words) || (word.size() > 3 && word.ends_with('s') &&
                                     is_named(word.substr(0, word.size() - 1), words));
  });
}

/// The role that a spare column could have, or be part of. `kRoles` if there is none.
Role likely_role(std::string_view name, const Course& course, std::span<const std::string> header,
                 const Roles& roles, bool is_event_log) {
  const auto lacks = [&](Role role) { return roles[role].empty(); };
  if (has_word(name, kAsides)) return kRoles;
  const bool may_be_time =
      course.are_dates ||
      has_word(name,
               "time timestamp date datetime ts when step tick frame turn "
               "round day order seq sequence index idx position nr no num number "
               "created updated logged epoch");
  if (may_be_time && lacks(kTime) && course.falls) return kTime;
  if (is_event_log) return kRoles;
  if (has_word(name, "observation obs state"))
    return has_word(name, "next new") ? kNextObservation : kObservation;
  if (has_word(name, "episode run seed env trial session") && course.varies_in_an_episode &&
      !may_be_time && !has_word(name, "reward length"))
    return kEpisode;
  if (lacks(kReward) && has_word(name, "reward rew r payoff")) return kReward;
  if (lacks(kTerminated) && has_word(name, "done terminal terminated finished")) return kTerminated;
  if (!lacks(kAction))
    return has_word(name, "action act") && !has_word(name, "next") ? kAction : kRoles;
  const bool is_of_an_agent = is_named(header, roles[kObservation],
                                       "observation observations obs state states output outputs");
  const bool may_be_chosen =
      is_of_an_agent && course.varies && !course.rises && !course.is_free_text && !may_be_time;
  return may_be_chosen || has_word(name, "action act a u move input command cmd control choice")
             ? kAction
             : kRoles;
}

}  // namespace

void SpareColumns::see(u32 episode, formats::Cells cells, const std::vector<bool>& is_used) {
  ++rows_;
  if (episode >= kEpisodes) return;
  samples_.resize(is_used.size());
  for (std::size_t column = 0; column < std::min(cells.size(), is_used.size()); ++column) {
    const std::string_view cell = is_used[column] ? "" : trimmed(cells[column]);
    if (cell.empty()) continue;
    samples_[column].emplace_back(episode, cell.substr(0, 64));
    ++cells_;
  }
}

void SpareColumns::check(std::span<const std::string> header, const Roles& roles,
                         const ColumnNames& names, bool is_event_log, const Location& where) const {
  Roles suspects;
  for (u32 column = 0; column < samples_.size(); ++column) {
    const auto has_it = [&](const auto& columns) {
      return std::ranges::count(columns, column) > 0;
    };
    if (samples_[column].empty() || header[column].empty() || std::ranges::any_of(roles, has_it))
      continue;
    Course course = course_of(samples_[column]);
    course.are_dates = course.are_dates || times_.contains(column);
    const Role role = likely_role(header[column], course, header, roles, is_event_log);
    if (role != kRoles && !names.was_given(role)) suspects[role].push_back(column);
  }
  std::vector<std::string> doubts;
  std::vector<std::string> with;
  std::vector<std::string> without;
  for (std::size_t role = 0; role < kRoles; ++role) {
    if (suspects[role].empty()) continue;
    const std::string own = joined_names(header, roles[role]);
    const bool has_parts = role <= kNextObservation;
    const std::string spare = joined_names(
        header, std::span(suspects[role]).first(has_parts ? suspects[role].size() : 1));
    doubts.push_back(fmt::format("'{}' could be {}the {}", printable(spare),
                                 own.empty() ? "" : "part of ", kRoleNames[role]));
    with.push_back(fmt::format("{}={}{}{}", kRoleNames[role], own, own.empty() ? "" : "+", spare));
    without.push_back(fmt::format("{}={}", kRoleNames[role], own));
  }
  where.check(doubts.empty(), "{}. If so, give `columns={}`, and otherwise `columns={}`.",
              fmt::join(doubts, ", and "), fmt::join(with, ","), fmt::join(without, ","));
}

}  // namespace tracegap::logs
