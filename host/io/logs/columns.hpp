// Which of a log's columns holds what.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "host/io/logs/layout.hpp"

namespace tracegap::logs {

enum Role : std::size_t {
  kEpisode,
  kAction,
  kObservation,
  kNextObservation,
  kReward,
  kTime,
  kTerminated,
  kTruncated,
  kFirst,
  kLifecycle,
  kRoles
};

inline constexpr std::array<std::string_view, kRoles> kRoleNames{
    "episode",    "action",    "observation", "next_observation", "reward", "time",
    "terminated", "truncated", "first",       "lifecycle"};

/// The columns that have each role. Several make up one value.
using Roles = std::array<std::vector<u32>, kRoles>;

/// What the user said in `columns`, with the usual names for the rest.
class ColumnNames {
 public:
  /// Throws `Error`.
  explicit ColumnNames(const std::vector<std::string>& columns);

  /// `classifier` is the columns that an event log itself declares to be its activity.
  [[nodiscard]] Roles find_in(std::span<const std::string> header,
                              const std::vector<u32>& classifier = {}) const;

  /// What the user named for the role, if none of it is in the header. Otherwise empty.
  [[nodiscard]] std::string missing_from(std::span<const std::string> header,
                                         std::size_t role) const;
  [[nodiscard]] bool was_given(std::size_t role) const { return !given_[role].empty(); }

 private:
  [[nodiscard]] std::vector<u32> find_given(std::span<const std::string> header,
                                            std::size_t role) const;

  /// Each role's alternatives, as two logs may name it differently.
  std::array<std::vector<std::string>, kRoles> given_;
};

/// Whether it is one of these, which are in lower case and have spaces between them. Its own letter
/// case, punctuation and number, as in obs_0, do not count.
bool is_named(std::string_view name, std::string_view names);

inline constexpr std::string_view kStepNames = "step steps timestep stepid stepindex stepnumber";

/// Whether the first column that has the role is named so.
bool is_named(std::span<const std::string> header, const std::vector<u32>& columns,
              std::string_view names);

/// For a header that has both an action and an observation.
LayoutClue layout_by_names(std::span<const std::string> header, const Roles& roles);

/// As `columns` would name them.
std::string joined_names(std::span<const std::string> header, std::span<const u32> columns);

}  // namespace tracegap::logs
