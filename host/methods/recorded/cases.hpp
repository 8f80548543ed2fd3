// Two recordings with no actions, as whole cases, and the traits that a case has or lacks.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "host/methods/recorded/episodes.hpp"

namespace tracegap::recorded {

/// The commonest observations have numbers of their own, from `kFirstNamed` on.
using Activity = char8_t;
enum : Activity { kStartOfCase, kEndOfCase, kRareActivity, kFirstNamed };

struct Case {
  u32 side;
  u32 episode;
  u64 lot;
  /// After the start. Only one that is known to be whole has the end.
  std::u8string steps;
};

/// Something that a case may show, of the activities x and y.
struct Mark {
  enum Kind {
    kBoth,
    /// It has x as often as `kRepeatCounts[y]`, or more.
    kRepeats,
    /// Some x comes before some y; directly before it; or directly before or after it.
    kPrecedes,
    kLeadsTo,
    kBeside,
    /// Something follows x.
    kGoesOn,
    kKinds
  };

  Kind kind;
  Activity x;
  Activity y = 0;

  bool operator==(const Mark&) const = default;
};
inline constexpr std::array kRepeatCounts{2,  3,  4,  5,   7,   10,  15, 22,
                                          33, 50, 75, 110, 170, 250, 400};

/// The cases that show `event`, among those that show `scope`.
struct Trait {
  Mark event;
  Mark scope;
  std::array<u64, 2> reached{};
  std::array<u64, 2> matched{};
  /// Traits that part the same cases in the same way have the same key.
  u64 key = 0;

  /// Empty for a case that is out of its scope.
  [[nodiscard]] std::optional<bool> is_shown_by(const Case& one) const;
  [[nodiscard]] u64 shown() const { return matched[0] + matched[1]; }
  [[nodiscard]] bool has_both_sides() const { return reached[0] > 0 && reached[1] > 0; }
  [[nodiscard]] double rate(u32 side) const;
  [[nodiscard]] double gap() const { return rate(1) - rate(0); }
  /// The likelihood-ratio statistic, which is about the square of a z-score.
  [[nodiscard]] double score() const;
  /// By Fisher's exact test.
  [[nodiscard]] double p_value() const;
};

/// A random part of each side's episodes, in their own order, that is quick to read many times.
/// Nothing about how it is drawn tells one side from the other.
struct CaseSample {
  CaseSample() = default;
  CaseSample(const std::array<const Episodes*, 2>& sides, const SymbolTable& symbols, u32 levels);

  [[nodiscard]] Activity activities() const { return static_cast<Activity>(names.size()); }

  std::vector<std::string> names{"(start)", "(end)", "(others)"};
  std::vector<Case> cases;
  std::array<const EpisodeStore*, 2> stores{};
};

/// How many cases of each side show each mark.
class Census {
 public:
  Census(std::span<const Case> cases, Activity activities);

  [[nodiscard]] Trait trait(Mark event, Mark scope) const;
  /// All that some cases have and others lack.
  [[nodiscard]] std::vector<Trait> traits() const;

 private:
  struct Count {
    std::array<u32, 2> cases{};
    u64 lots = 0;
    const Case* latest = nullptr;
  };

  [[nodiscard]] std::size_t place_of(Mark mark) const {
    return (std::size_t{activities_} * mark.kind + mark.x) * stride_ + mark.y;
  }

  Activity activities_;
  std::size_t stride_ = std::max<std::size_t>(activities_, kRepeatCounts.size());
  std::vector<Count> counts_{stride_ * activities_ * Mark::kKinds};
};

}  // namespace tracegap::recorded
