#include "host/io/logs/columns.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <ranges>

#include "host/core/checks.hpp"
#include "host/core/plain_text.hpp"

namespace tracegap::logs {
namespace {

constexpr std::string_view kStepNames = "step steps timestep stepid stepindex stepnumber position";

/// As `bare` gives them, the likeliest first.
constexpr std::array<std::string_view, kRoles> kUsualNames{
    "episode episodes episodeid episodeindex episodenumber ep caseconceptname caseid case traceid "
    "trace trajectoryid trajectory sequenceid sequence sessionid session runid run",
    "action actions act input inputs",
    "observation observations obs conceptname activity activities activityname output outputs "
    "token tokens symbol symbols state states event",
    "nextobservation nextobservations nextobs nextstate nextstates",
    "reward rewards",
    "step steps timestep stepid stepindex stepnumber position time times t timetimestamp "
    "timestamp timestamps completetimestamp datetime",
    "terminated terminations termination terminal terminals done dones",
    "truncated truncations truncation timeout timeouts"};

/// In lower case, and without spaces or punctuation.
std::string bare(std::string_view name) {
  std::string letters = lowercase(name);
  std::erase_if(letters, [](unsigned char c) { return c < 128 && std::isalnum(c) == 0; });
  return letters;
}

/// The column of that name; or else those that number it, as obs_0 and obs_1 do.
std::vector<u32> find_column(std::span<const std::string> header, std::string_view name,
                             bool may_be_numbered) {
  if (const auto same = std::ranges::find(header, name); same != header.end())
    return {static_cast<u32>(same - header.begin())};
  const std::string wanted = bare(name);
  std::vector<std::pair<u64, u32>> numbered;
  for (u32 i = 0; i < header.size() && !wanted.empty(); ++i) {
    const std::string letters = bare(header[i]);
    if (letters == wanted) return {i};
    if (!may_be_numbered || !letters.starts_with(wanted)) continue;
    if (const auto number = to_count(std::string_view(letters).substr(wanted.size())))
      numbered.emplace_back(*number, i);
  }
  std::ranges::sort(numbered);
  const auto columns = std::views::values(numbered);
  return {columns.begin(), columns.end()};
}

/// Nothing unless all of them are there.
std::vector<u32> find_each(std::span<const std::string> header,
                           const std::vector<std::string_view>& names) {
  std::vector<u32> columns;
  for (const std::string_view name : names) {
    const std::vector<u32> found = find_column(header, trimmed(name), true);
    if (found.empty()) return {};
    columns.insert(columns.end(), found.begin(), found.end());
  }
  return columns;
}

bool may_be_several(std::size_t role) {
  return role == kAction || role == kObservation || role == kNextObservation;
}

}  // namespace

bool counts_steps(std::string_view name) {
  return std::ranges::count(split(kStepNames), bare(name)) > 0;
}

ColumnNames::ColumnNames(const std::vector<std::string>& columns) {
  for (const std::string& entry : columns) {
    const std::size_t sign = entry.find('=');
    const auto* role = std::ranges::find(kRoleNames, bare(entry.substr(0, sign)), bare);
    require(sign != std::string::npos && role != kRoleNames.end(),
            fmt::format("`columns` has '{}'. Write ROLE=NAME, where ROLE is one of: {}.", entry,
                        fmt::join(kRoleNames, ", ")));
    given_[role - kRoleNames.begin()].emplace_back(trimmed(entry.substr(sign + 1)));
  }
}

std::vector<u32> ColumnNames::find_given(std::span<const std::string> header,
                                         std::size_t role) const {
  for (const std::string& name : given_[role]) {
    std::vector<u32> columns = find_column(header, name, may_be_several(role));
    const bool is_whole_name = columns.size() == 1 && header[columns[0]] == name;
    if (!is_whole_name && name.find('+') != std::string::npos &&
        (may_be_several(role) || role == kEpisode))
      columns = find_each(header, split(name, "+"));
    if (!columns.empty()) return columns;
  }
  return {};
}

Roles ColumnNames::find_in(std::span<const std::string> header) const {
  Roles roles;
  std::vector<std::string> free(header.begin(), header.end());
  for (std::size_t role = 0; role < kRoles; ++role) {
    roles[role] = find_given(header, role);
    for (const u32 column : roles[role]) free[column].clear();
  }
  for (std::size_t role = 0; role < kRoles; ++role) {
    // An observation that the user named is the one that follows the action.
    const bool is_left_out =
        std::ranges::count(given_[role], "") > 0 ||
        (role == kNextObservation && !find_given(header, kObservation).empty());
    for (const std::string_view name : split(kUsualNames[role])) {
      if (is_left_out || !roles[role].empty()) break;
      roles[role] = find_column(free, name, may_be_several(role));
    }
  }
  if (roles[kObservation].empty()) std::swap(roles[kObservation], roles[kNextObservation]);
  return roles;
}

std::string ColumnNames::missing_from(std::span<const std::string> header, std::size_t role) const {
  const bool is_missing = was_given(role) && std::ranges::count(given_[role], "") == 0 &&
                          find_given(header, role).empty();
  return is_missing ? given_[role][0] : "";
}

}  // namespace tracegap::logs
