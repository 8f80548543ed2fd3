// The sizes past which input is refused. docs/formats.md lists them.
#pragma once

#include <cstddef>

namespace tracegap::limits {

inline constexpr std::size_t kFileBytes = std::size_t{1} << 30;
inline constexpr std::size_t kStates = 4'000'000;
inline constexpr std::size_t kActions = 10'000;
inline constexpr std::size_t kObservations = 65'000;
/// Nonzero probabilities in one table, and also pairs of a state and an action.
inline constexpr std::size_t kTableEntries = 16'000'000;
/// Nonzero probabilities in one row of transitions.
inline constexpr std::size_t kRowEntries = 400'000;
inline constexpr std::size_t kHorizon = 10'000;
inline constexpr std::size_t kMendedStates = 10'000;
/// Of a simulator: the numbers in an action and in an observation, and those that are left when
/// grids and images have been summarised.
inline constexpr std::size_t kActionNumbers = 1024;
inline constexpr std::size_t kObservationNumbers = std::size_t{1} << 20;
inline constexpr std::size_t kRecordedNumbers = 4096;
inline constexpr std::size_t kMarkovOrder = 64;
/// In POMDPX: the variables, their values together, and the settings of all tables' parents.
inline constexpr std::size_t kVariables = 256;
inline constexpr std::size_t kVariableValues = 1'000'000;
inline constexpr std::size_t kFactorRows = 64'000'000;
inline constexpr std::size_t kManifestRows = 1'000'000;
/// Of a log: the rows that are kept, and the bytes in a row or a line.
inline constexpr std::size_t kLogRows = 4'000'000'000;
inline constexpr std::size_t kLogLineBytes = std::size_t{1} << 28;
/// Of lists and objects in JSON, and of subgraphs in dot.
inline constexpr std::size_t kNesting = 64;
/// Of an `exec:` program's observation: its fields, and the dimensions of each.
inline constexpr std::size_t kFields = 1024;
inline constexpr std::size_t kFieldDimensions = 8;
/// In a finding.
inline constexpr std::size_t kConditions = 64;
inline constexpr std::size_t kTesters = 4096;

}  // namespace tracegap::limits
