// Which of a log's columns holds what.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "kernels/portability.hpp"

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
  kRoles
};

inline constexpr std::array<std::string_view, kRoles> kRoleNames{
    "episode", "action", "observation", "next_observation",
    "reward",  "time",   "terminated",  "truncated"};

/// The columns that have each role. Several make up one value.
using Roles = std::array<std::vector<u32>, kRoles>;

/// What the user said in `columns`, with the usual names for the rest.
class ColumnNames {
 public:
  /// Throws `Error`.
  explicit ColumnNames(const std::vector<std::string>& columns);

  [[nodiscard]] Roles find_in(std::span<const std::string> header) const;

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

/// Whether a column of this name numbers an episode's steps.
bool counts_steps(std::string_view name);

}  // namespace tracegap::logs
