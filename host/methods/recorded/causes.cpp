// A change shows in many traits at once. Its cause is the trait whose undoing leaves the least of
// them, and the next cause is sought in the cases as that leaves them.
#include "host/methods/recorded/causes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/math/distributions/normal.hpp>
#include <cmath>
#include <map>
#include <set>

#include "host/core/text.hpp"
#include "host/methods/recorded/exact_tests.hpp"

namespace tracegap::recorded {
namespace {

using Cases = std::vector<Case>;
using enum Mark::Kind;

enum class Change { kPresence, kRepeats, kOrder, kBranch };

constexpr std::size_t kMostCauses = 4;
/// The traits of each kind of change whose undoing is tried.
constexpr std::size_t kTriedOfAKind = 3;
/// A trait is a sign of change from this score on, or from half of the greatest.
constexpr double kSignScore = 9;
/// A branch must explain this much more than another change.
constexpr double kBranchHandicap = 0.1;
/// Of changes that explain alike, the one that shows most clearly gains this much.
constexpr double kClarityBonus = 0.1;
/// A trait of all cases is easier to read than one of those that have some activity.
constexpr double kPlainnessFactor = 1.5;
/// An unconfirmed cause is given only if chance would seldom make one so clear.
constexpr double kChanceOfAGuess = 0.05;
/// Records may stop by their length, or by their state: what they have done, and what came last.
constexpr std::size_t kStopContexts = 4096;
constexpr std::size_t kListedCases = 1000;

Change change_behind(const Trait& trait) {
  if (trait.event.kind == kBoth) return Change::kPresence;
  const bool is_a_rare_loop = trait.event.x == trait.event.y && trait.rate(0) + trait.rate(1) <= 1;
  if (trait.event.kind == Mark::kRepeats || is_a_rare_loop) return Change::kRepeats;
  return trait.scope.kind == kGoesOn ? Change::kBranch : Change::kOrder;
}

/// Keeps the same share of each side's cases for each way of going on from an activity.
Cases evened_out(Cases cases, Activity fork) {
  const auto way_of = [&](const Case& one) {
    u64 way = 0;
    for (Activity last = kStartOfCase; const Activity activity : one.steps)
      way += std::exchange(last, activity) == fork ? hashed(0, activity) : 0;
    return way;
  };
  std::map<u64, std::array<double, 2>> room;
  for (const Case& one : cases) ++room[way_of(one)][one.side];
  const std::array<double, 2> elsewhere = std::exchange(room[0], {});
  std::array<double, 2> sizes{};
  for (const auto& [way, counts] : room) sizes = {sizes[0] + counts[0], sizes[1] + counts[1]};
  double kept = 0;
  for (auto& [way, counts] : room) {
    const double share =
        std::min(counts[0] / std::max(sizes[0], 1.0), counts[1] / std::max(sizes[1], 1.0));
    counts = {std::round(share * sizes[0]), std::round(share * sizes[1])};
    kept += share;
  }
  // A fork cannot explain how many get there.
  room[0] = {std::round(kept * elsewhere[0]), std::round(kept * elsewhere[1])};
  std::erase_if(cases, [&](const Case& one) { return room[way_of(one)][one.side]-- < 1; });
  return cases;
}

/// Cuts records at random, so that in each context both sides stop at one rate.
Cases stopped_alike(Cases cases, auto context_of) {
  std::vector<Trait> going_on(kStopContexts);
  const auto for_each_step = [&](Case& one, auto visit) {
    for (u64 bag = 0, done = 1; done <= one.steps.size(); ++done) {
      bag += hashed(0, one.steps[done - 1]);
      const u64 context = context_of(done, hashed(bag, one.steps[done - 1]));
      visit(done, going_on[context % kStopContexts], hashed(one.lot, context));
    }
  };
  for (Case& one : cases) {
    for_each_step(one, [&](u64 done, Trait& here, u64) {
      ++here.reached[one.side];
      if (done < one.steps.size()) ++here.matched[one.side];
    });
  }
  for (Case& one : cases) {
    for_each_step(one, [&](u64 done, const Trait& here, u64 lot) {
      const double draw = static_cast<double>(lot >> 11) * 0x1p-53;
      if (here.has_both_sides() && draw * here.rate(one.side) > here.rate(1 - one.side))
        one.steps.resize(done);
    });
  }
  return cases;
}

/// The cases of both sides, in a form that the change behind a trait could not have touched.
Cases undone(Cases cases, const Trait& trait) {
  const auto [kind, x, y] = trait.event;
  const Change change = change_behind(trait);
  if (change == Change::kBranch) return evened_out(std::move(cases), x);
  for (Case& one : cases) {
    if (change != Change::kOrder) std::erase(one.steps, x);
    auto early = std::ranges::count(one.steps, y);
    for (Activity& step : one.steps) {
      if (change == Change::kOrder && (step == x || step == y)) step = early-- > 0 ? y : x;
    }
  }
  return cases;
}

/// The traits in which some cases show signs of change.
class Signs {
 public:
  struct Suspect {
    Trait trait;
    double explained;
  };

  Signs(const Cases& cases, Activity activities)
      : census(cases, activities), cases_(cases), activities_(activities) {
    if (std::ranges::any_of(cases,
                            [](const Case& it) { return !it.steps.ends_with(kEndOfCase); })) {
      Cases by_state = stopped_alike(cases, [](u64, u64 state) { return state; });
      stopped_alike_.emplace(stopped_alike(std::move(by_state), [](u64 done, u64) { return done; }),
                             activities);
    }
    std::erase_if(signs_, [&](const Trait& trait) {
      const Trait cut = without_stops(trait);
      return cut.score() < kSignScore / 2 || cut.gap() / trait.gap() < 0.5;
    });
    for (const Trait& trait : signs_) greatest_ = std::max(greatest_, trait.score());
    std::erase_if(signs_, [&](const Trait& trait) { return weight_of(trait) == 0; });
    std::ranges::stable_sort(signs_, std::greater(), [](const Trait& trait) {
      return std::pair(
          change_behind(trait) != Change::kBranch,
          trait.score() * (trait.scope == Mark{kBoth, kStartOfCase} ? kPlainnessFactor : 1));
    });
  }

  // Any change shows as a branch too, so branches come last, at forks that the others leave.
  [[nodiscard]] std::optional<Suspect> best() const {
    std::optional<Suspect> best;
    double best_merit = -1;
    std::map<Change, std::set<std::pair<Activity, Activity>>> tried;
    std::set<Activity> settled_forks;
    for (const Trait& trait : signs_) {
      const auto [kind, x, y] = trait.event;
      const Change change = change_behind(trait);
      if (change == Change::kBranch ? settled_forks.contains(x) : !can_be_told(change, trait))
        continue;
      if (tried[change].size() == kTriedOfAKind ||
          !tried[change].emplace(x, change == Change::kOrder ? y : 0).second)
        continue;
      const Cases cases = undone(cases_, trait);
      const Signs after(cases, activities_);
      for (Activity fork = 0; change != Change::kBranch && fork < activities_; ++fork) {
        if ((fork != x || change == Change::kOrder) &&
            3 * score_at(fork, after) < score_at(fork, *this))
          settled_forks.insert(fork);
      }
      const double explained = share_gone(after, change);
      const double merit = explained + kClarityBonus * trait.score() / greatest_ -
                           (change == Change::kBranch ? kBranchHandicap : 0);
      if (merit > best_merit) best = {trait, std::max(explained, 0.0)};
      best_merit = std::max(best_merit, merit);
    }
    return best;
  }

  /// It must differ where both sides' records stop alike too.
  [[nodiscard]] double p_value_of(const Trait& trait) const {
    return std::max(trait.p_value(), without_stops(trait).p_value());
  }

  const Census census;

 private:
  [[nodiscard]] Trait without_stops(const Trait& trait) const {
    const Trait cut = stopped_alike_ ? stopped_alike_->trait(trait.event, trait.scope) : trait;
    // Where all of one side's cases skip a step, cutting may take the next from all of the other's.
    return cut.has_both_sides() || trait.event.kind != kBoth ? cut : trait;
  }

  /// It is 0 for a trait that is no sign, and small for one that chance may have made.
  [[nodiscard]] double weight_of(const Trait& trait) const {
    return std::max(trait.score() - std::min(greatest_ / 2, kSignScore), 0.0);
  }

  /// How clearly the branches there differ, beyond what chance gives each.
  static double score_at(Activity fork, const Signs& in) {
    double sum = 0;
    for (Activity next = 0; next < in.activities_; ++next)
      sum += std::max(in.census.trait({kLeadsTo, fork, next}, {kGoesOn, fork}).score() - 2, 0.0);
    return sum;
  }

  /// A swap is told by its rarer order. In records that may stop, an activity is missing only if it
  /// would have come before one that is there.
  [[nodiscard]] bool can_be_told(Change change, const Trait& trait) const {
    const auto [kind, x, y] = trait.event;
    if (change == Change::kOrder) return trait.shown() <= census.trait({kind, y, x}, {}).shown();
    return change != Change::kPresence || !stopped_alike_ ||
           census.trait({kPrecedes, x, y}, trait.scope).gap() / trait.gap() > 0.5;
  }

  /// Signs count by what is left of their gaps, since to lose cases explains nothing.
  [[nodiscard]] double share_gone(const Signs& after, Change change) const {
    const double unseen = change == Change::kBranch ? 1 : 0;
    double all = 0;
    double left = 0;
    for (const Trait& sign : signs_) {
      const Trait now = after.census.trait(sign.event, sign.scope);
      all += weight_of(sign);
      left += weight_of(sign) *
              (now.has_both_sides() ? std::min(std::pow(now.gap() / sign.gap(), 2), 1.0) : unseen);
    }
    for (const Trait& now : after.signs_) {
      if (weight_of(census.trait(now.event, now.scope)) == 0) left += weight_of(now);
    }
    return 1 - left / all;
  }

  const Cases& cases_;
  Activity activities_;
  /// Present unless all cases are known to be whole.
  std::optional<Census> stopped_alike_;
  std::vector<Trait> signs_ = census.traits();
  double greatest_ = 0;
};

/// `counted` has the cases that the sentence speaks of: with `lacks`, those without the trait.
Cause in_words(const Trait& counted, Change change, bool lacks,
               const std::vector<std::string>& names) {
  const auto [kind, x, y] = counted.event;
  const auto quoted = [&](Activity it) {
    return it == kStartOfCase ? "the start" : it == kEndOfCase ? "the end" : '"' + names[it] + '"';
  };
  const auto told = [&](const char* cause, std::vector<std::string> named, std::string_view what,
                        std::string_view scope) {
    return Cause{cause,
                 fmt::format("{} in {} of the second's cases{}, and in {} of the first's.", what,
                             percent_text(counted.rate(1)), scope, percent_text(counted.rate(0))),
                 std::move(named)};
  };
  if (change == Change::kPresence) {
    const char* deed = lacks || counted.gap() < 0 ? "skipped" : "added";
    return told(deed, {names[x]}, quoted(x) + " is " + deed + (lacks ? "" : ": it comes"),
                y == kStartOfCase ? "" : " that have " + quoted(y));
  }
  if (change == Change::kOrder) {
    return told("swapped", {names[y], names[x]},
                quoted(y) + " and " + quoted(x) + " are swapped: the latter comes first",
                kind == kPrecedes ? " that have both" : " that have them side by side");
  }
  if (change == Change::kBranch) {
    return told("branch", {names[x], names[y]},
                "A branch is taken at another rate: after " + quoted(x) + " comes " + quoted(y),
                x == kStartOfCase ? "" : " that go on from there");
  }
  if (kind == kLeadsTo)
    return told("repeated", {names[x]}, quoted(x) + " is repeated at once", " that go on from it");
  const std::string times = y > 0 ? fmt::format(", to {} times or more,", kRepeatCounts[y]) : "";
  return told("repeated", {names[x]}, quoted(x) + " is repeated" + times, " that have it");
}

/// The shares are of all `cases`. The effect is from `measured`, with Agresti and Caffo's interval.
Cause cause_of(const Signs::Suspect& suspect, const Trait& measured, Cases cases,
               const CaseSample& sample, double alpha) {
  const Change change = change_behind(suspect.trait);
  const bool lacks = change == Change::kPresence && measured.gap() < 0 && measured.rate(0) > 0.5;
  Trait counted{measured.event, measured.scope};
  std::array<std::vector<std::string>, 2> ids;
  std::ranges::sort(cases, {}, &Case::episode);
  for (const Case& one : cases) {
    const std::optional<bool> is_shown = measured.is_shown_by(one);
    if (is_shown) ++counted.reached[one.side];
    if (is_shown == !lacks && counted.matched[one.side]++ < kListedCases)
      ids[one.side].push_back(sample.stores[one.side]->id(one.episode));
  }
  Cause cause = in_words(counted, change, lacks, sample.names);
  cause.backing = {counted.reached, counted.matched, std::move(ids)};
  cause.explained = suspect.explained;
  Trait padded = measured;
  double variance = 0;
  for (u32 side = 0; side < 2; ++side) {
    padded.reached[side] += 2;
    padded.matched[side] += 1;
    variance +=
        padded.rate(side) * (1 - padded.rate(side)) / static_cast<double>(padded.reached[side]);
  }
  const double margin =
      quantile(complement(boost::math::normal(), alpha / 2)) * std::sqrt(variance);
  const double sign = lacks ? -1 : 1;
  cause.effect = sign * measured.gap();
  cause.interval = {std::clamp(sign * padded.gap() - margin, -1.0, cause.effect),
                    std::clamp(sign * padded.gap() + margin, cause.effect, 1.0)};
  return cause;
}

}  // namespace

std::vector<Cause> causes_in(const CaseSample& sample, double alpha) {
  const Activity activities = sample.activities();
  Cases all = sample.cases;
  std::ranges::sort(all, {}, &Case::lot);
  std::array<Cases, 2> halves;
  for (std::array<u32, 2> dealt{}; const Case& one : all)
    halves[dealt[one.side]++ % 2].push_back(one);
  auto& [choosing, fresh] = halves;

  std::vector<Cause> causes;
  for (double left = 1; causes.size() < kMostCauses; left -= causes.back().explained) {
    const auto suspect = Signs(choosing, activities).best();
    if (!suspect) break;
    const Signs check(fresh, activities);
    const Trait measured = check.census.trait(suspect->trait.event, suspect->trait.scope);
    // The test is of one tail, and each cause has half of the alpha that is left.
    const double p_value = std::ldexp(check.p_value_of(measured), static_cast<int>(causes.size()));
    if (p_value > alpha || measured.gap() * suspect->trait.gap() <= 0) break;
    Cases both = choosing;
    both.insert(both.end(), fresh.begin(), fresh.end());
    Cause& cause = causes.emplace_back(cause_of(*suspect, measured, both, sample, alpha));
    cause.confirmed = true;
    cause.p_value = p_value;
    cause.explained *= left;
    for (Cases& half : halves) half = undone(std::move(half), suspect->trait);
  }
  if (!causes.empty()) return causes;

  const auto guess = Signs(all, activities).best();
  const double tries = std::max(test_traits(sample, kChanceOfAGuess).tries, 1.0);
  if (!guess || guess->trait.p_value() * tries > kChanceOfAGuess) return {};
  return {cause_of(*guess, guess->trait, all, sample, alpha)};
}

}  // namespace tracegap::recorded
