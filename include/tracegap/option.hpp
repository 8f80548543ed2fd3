// How an option is declared. One declaration gives the C++ field, the flag, the Python keyword, the
// manifest's column, the range check and the help.
#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

namespace tracegap {

/// Messages name an option by its field, in backticks, as in `max_memory`. The front ends turn that
/// into --max-memory and max_memory=.
enum class Spelling { kField, kFlag, kKeyword };

/// The default of `max_memory`, spelt `auto`. It is 1 GiB, and grows for models whose own tables
/// would fill that, as far as the machine has room. The odd byte tells it from a limit of 1 GiB.
inline constexpr std::uint64_t kAutoMemory = (std::uint64_t{1} << 30) + 1;

inline constexpr std::uint32_t kDefaultHorizon = 10;

namespace option {

struct Range {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  bool excludes_low = false;
  bool excludes_high = false;

  [[nodiscard]] constexpr Range to(double most) const { return {low, most, excludes_low, false}; }
  [[nodiscard]] constexpr Range below(double end) const { return {low, end, excludes_low, true}; }
};

constexpr Range from(double least) {
  return {.low = least};
}
constexpr Range above(double start) {
  return {.low = start, .excludes_low = true};
}

enum class Unit { kNone, kBytes, kSeconds };

struct Declaration {
  std::string_view help;
  Range range{};
  /// Of an enumeration: the names of its values in order, with bars between them.
  std::string_view choices{};
  Unit unit = Unit::kNone;
  /// If not, a batch keeps its finished rows when this changes.
  bool affects_answer = true;
  /// If so, commands that take only models do not offer it.
  bool for_simulators = false;
  /// Of a path: whether it is read. Any other is written, and may not be one of the inputs.
  bool is_input = false;
  /// The kinds of system that it is for, if not all. The help has a heading for each such text.
  std::string_view serves{};
};

/// A struct's options are found by trying each line of its header.
inline constexpr int kLastLine = 200;
template <int kNumber>
struct Line {
  static_assert(kNumber <= kLastLine, "Declare options nearer the top of their file.");
};

}  // namespace option
}  // namespace tracegap

/// Declares a field that is an option. What follows its default initialises an
/// `option::Declaration`.
#define TRACEGAP_OPTION(Type, name, initial, ...)                                   \
  static void declare(::tracegap::option::Line<__LINE__>, auto& self, auto visit) { \
    using namespace ::tracegap::option;                                             \
    visit(#name, self.name, Declaration{__VA_ARGS__});                              \
  }                                                                                 \
  Type name = initial

/// Declares a field whose own options count as this struct's.
#define TRACEGAP_OPTION_GROUP(Type, name)                                           \
  static void declare(::tracegap::option::Line<__LINE__>, auto& self, auto visit) { \
    visit(self.name);                                                               \
  }                                                                                 \
  Type name = {}

// The options that several structs have.
#define TRACEGAP_HORIZON_OPTION                                        \
  TRACEGAP_OPTION(std::uint32_t, horizon, ::tracegap::kDefaultHorizon, \
                  .help = "The most actions in a test", .range = from(1).to(10'000))
#define TRACEGAP_GAMMA_OPTION                                                 \
  TRACEGAP_OPTION(double, gamma, 0.95, .help = "The discount on later steps", \
                  .range = above(0).to(1))
#define TRACEGAP_OBSERVE_REWARDS_OPTION \
  TRACEGAP_OPTION(bool, observe_rewards, false, .help = "Make the reward part of the observation")
#define TRACEGAP_IGNORE_REWARDS_OPTION \
  TRACEGAP_OPTION(bool, ignore_rewards, false, .help = "Leave rewards out")
#define TRACEGAP_THREADS_OPTION                                                            \
  TRACEGAP_OPTION(unsigned, threads, 0, .help = "The most CPU threads; 0 uses every core", \
                  .affects_answer = false)
#define TRACEGAP_MAX_MEMORY_OPTION                                                          \
  TRACEGAP_OPTION(std::uint64_t, max_memory, ::tracegap::kAutoMemory,                       \
                  .help = "The memory to stay under; auto is 1G, or more for large models", \
                  .range = from(1 << 20), .unit = Unit::kBytes)
