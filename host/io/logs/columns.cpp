#include "host/io/logs/columns.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <ranges>

#include "host/core/checks.hpp"
#include "host/core/plain_text.hpp"

namespace tracegap::logs {
namespace {

/// As `bare` gives them, the likeliest first.
constexpr std::array<std::string_view, kRoles> kUsualNames{
    "episode episodes episodeid episodeindex episodenumber ep caseconceptname caseid case traceid "
    "trace trajectoryid trajectory sequenceid sequence sessionid session runid run",
    "action actions act input inputs prevaction previousaction lastaction",
    "observation observations obs conceptname activity activities activityname output outputs "
    "token tokens symbol symbols state states event",
    "nextobservation nextobservations nextobs nextstate nextstates newobservation newobs newstate "
    "observationnext obsnext statenext",
    "reward rewards rew rews",
    "timetimestamp step steps timestep stepid stepindex stepnumber date+time time times t "
    "timestamp timestamps completetimestamp datetime date",
    "terminated terminations termination terminal terminals isterminal done dones isdone",
    "truncated truncations truncation timeout timeouts islast",
    "isfirst",
    "lifecycletransition lifecycle"};

/// In lower case, and without spaces or punctuation.
std::string bare(std::string_view name) {
  std::string letters = lowercase(name);
  std::erase_if(letters, [](unsigned char c) { return c < 128 && std::isalnum(c) == 0; });
  return letters;
}

/// The column of that name; or else those that number it, as obs_0 and obs_1 do.
std::vector<u32> find_column(std::span<const std::string> header, std::string_view name,
                             bool may_be_numbered) {
  if (name.empty()) return {};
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

/// It may be several names with + between them. Nothing unless all of those are there.
std::vector<u32> find_columns(std::span<const std::string> header, std::string_view name,
                              bool may_be_numbered) {
  if (name.find('+') == std::string_view::npos || std::ranges::count(header, name) > 0)
    return find_column(header, name, may_be_numbered);
  std::vector<u32> columns;
  for (const std::string_view part : split(name, "+")) {
    const std::vector<u32> found = find_column(header, trimmed(part), may_be_numbered);
    if (found.empty()) return {};
    columns.insert(columns.end(), found.begin(), found.end());
  }
  return columns;
}

bool may_be_several(std::size_t role) {
  return role == kAction || role == kObservation || role == kNextObservation;
}

}  // namespace

bool is_named(std::string_view name, std::string_view names) {
  std::string stem = bare(name);
  stem.erase(stem.find_last_not_of("0123456789") + 1);
  return std::ranges::count(split(names), stem) > 0;
}

bool is_named(std::span<const std::string> header, const std::vector<u32>& columns,
              std::string_view names) {
  return !columns.empty() && is_named(header[columns[0]], names);
}

LayoutClue layout_by_names(std::span<const std::string> header, const Roles& roles) {
  const auto named = [&](Role role, std::string_view names) {
    return is_named(header, roles[role], names);
  };
  if (named(kObservation, kUsualNames[kNextObservation]) || named(kObservation, "output outputs") ||
      named(kAction, "prevaction previousaction lastaction"))
    return {Layout::kAfter};
  const bool is_d4rl = named(kObservation, "observations") &&
                       (named(kTerminated, "terminals") || named(kTruncated, "timeouts"));
  const u32 action = roles[kAction][0];
  const u32 observation = roles[kObservation][0];
  if (is_d4rl || (named(kObservation, "state states") && observation < action))
    return {Layout::kBefore, !is_d4rl};
  // Names that were sorted say nothing by their order.
  const auto is_between = [&](Role role) {
    return !roles[role].empty() && action < roles[role][0] && roles[role][0] < observation;
  };
  const bool follows = action < observation && !named(kObservation, "state states") &&
                       !is_between(kEpisode) && !is_between(kTerminated);
  return {follows ? Layout::kAfter : Layout::kAuto, true};
}

std::string joined_names(std::span<const std::string> header, std::span<const u32> columns) {
  std::vector<std::string_view> names;
  for (const u32 column : columns) {
    std::string_view name = header[column];
    const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789_.[] ") + 1);
    if (columns.size() > 1 && name != stem && find_column(header, stem, true).size() > 1)
      name = stem;
    if (names.empty() || names.back() != name) names.push_back(name);
  }
  return fmt::format("{}", fmt::join(names, "+"));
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
    std::vector<u32> columns = find_columns(header, name, may_be_several(role));
    if (!columns.empty()) return columns;
  }
  return {};
}

Roles ColumnNames::find_in(std::span<const std::string> header,
                           const std::vector<u32>& classifier) const {
  Roles roles;
  std::vector<std::string> free(header.begin(), header.end());
  for (std::size_t role = 0; role < kRoles; ++role) {
    roles[role] = find_given(header, role);
    for (const u32 column : roles[role]) free[column].clear();
  }
  const bool is_observation_given = !roles[kObservation].empty();
  const auto find_usual = [&](std::size_t role) {
    if (std::ranges::count(given_[role], "") > 0) return;
    for (const std::string_view name : split(kUsualNames[role])) {
      if (roles[role].empty()) roles[role] = find_columns(free, name, may_be_several(role));
    }
  };
  for (const u32 column : is_observation_given ? std::vector<u32>() : classifier) {
    const bool is_lifecycle = is_named(header[column], kUsualNames[kLifecycle]);
    if (!is_lifecycle) roles[kObservation].push_back(column);
    if (is_lifecycle) find_usual(kLifecycle);
  }
  find_usual(kObservation);
  // By the XES standard, whatever else an event has is only an attribute.
  const bool is_xes = !classifier.empty() || is_named(header, roles[kObservation], "conceptname");
  for (std::size_t role = 0; role < kLifecycle; ++role) {
    if (!is_xes || role == kEpisode || role == kTime) find_usual(role);
  }
  if (classifier.empty() && !is_observation_given) find_usual(kLifecycle);
  if (roles[kObservation].empty()) std::swap(roles[kObservation], roles[kNextObservation]);
  return roles;
}

std::string ColumnNames::missing_from(std::span<const std::string> header, std::size_t role) const {
  const bool is_missing = was_given(role) && std::ranges::count(given_[role], "") == 0 &&
                          find_given(header, role).empty();
  return is_missing ? given_[role][0] : "";
}

}  // namespace tracegap::logs
