#include "host/methods/recorded/cases.hpp"

#include <algorithm>
#include <boost/container/static_vector.hpp>
#include <cmath>

#include "host/stats/fisher.hpp"

namespace tracegap::recorded {
namespace {

constexpr std::size_t kMostActivities = 128;
constexpr u32 kLongestCase = 1000;
/// A case's work is the pairs of its activities, and so much for each step.
constexpr double kMostCaseWork = 3e6;
constexpr double kWorkOfAStep = 8;

/// It may visit one several times.
void for_each_mark(const Case& one, auto visit) {
  struct Stay {
    Activity activity;
    std::size_t first;
    std::size_t last = 0;
    int times = 0;
  };
  boost::container::static_vector<Stay, kMostActivities> stays{{kStartOfCase, 0}};
  Activity last = kStartOfCase;
  for (std::size_t place = 1; const Activity activity : one.steps) {
    auto stay = std::ranges::find(stays, activity, &Stay::activity);
    if (stay == stays.end()) stay = stays.insert(stay, {activity, place});
    stay->last = place++;
    ++stay->times;
    visit(Mark{Mark::kGoesOn, last});
    visit(Mark{Mark::kLeadsTo, last, activity});
    visit(Mark{Mark::kBeside, std::min(last, activity), std::max(last, activity)});
    last = activity;
  }
  for (const Stay& stay : stays) {
    for (Activity i = 0; i < kRepeatCounts.size() && stay.times >= kRepeatCounts[i]; ++i)
      visit(Mark{Mark::kRepeats, stay.activity, i});
    for (const Stay& other : stays) {
      visit(Mark{Mark::kBoth, stay.activity, other.activity});
      if (stay.first < other.last) visit(Mark{Mark::kPrecedes, stay.activity, other.activity});
    }
  }
}

}  // namespace

std::optional<bool> Trait::is_shown_by(const Case& one) const {
  bool is_in_scope = false;
  bool is_shown = false;
  for_each_mark(one, [&](Mark mark) {
    is_in_scope = is_in_scope || mark == scope;
    is_shown = is_shown || mark == event;
  });
  return is_in_scope ? std::optional(is_shown) : std::nullopt;
}

double Trait::rate(u32 side) const {
  return static_cast<double>(matched[side]) / static_cast<double>(std::max<u64>(reached[side], 1));
}

double Trait::score() const {
  const auto x_log_x = [](u64 count) {
    return static_cast<double>(count) * std::log(std::max<u64>(count, 1));
  };
  const auto fit = [&](u64 all, u64 some) {
    return x_log_x(some) + x_log_x(all - some) - x_log_x(all);
  };
  return 2 * (fit(reached[0], matched[0]) + fit(reached[1], matched[1]) -
              fit(reached[0] + reached[1], shown()));
}

double Trait::p_value() const {
  return stats::fisher_p_value({reached[0], matched[0]}, {reached[1], matched[1]});
}

CaseSample::CaseSample(const std::array<const Episodes*, 2>& sides, const SymbolTable& symbols,
                       u32 levels)
    : stores{sides[0]->store(), sides[1]->store()} {
  levels = std::min(levels, kLongestCase);
  const double length = 2 + static_cast<double>(sides[0]->steps(levels) + sides[1]->steps(levels)) /
                                std::max(sides[0]->size() + sides[1]->size(), 1U);
  const double kinds =
      std::min(length, static_cast<double>(std::min(symbols.names().size() + 2, kMostActivities)));
  const auto most = static_cast<u64>(kMostCaseWork / 2 / (kWorkOfAStep * length + kinds * kinds));
  for (u32 side = 0; side < 2; ++side) {
    for (u32 episode = 0; episode < sides[side]->size(); ++episode) {
      const u64 lot = hashed(1, sides[side]->lot(episode));
      if (static_cast<u32>(lot) % sides[side]->size() < most)
        cases.push_back({side, episode, lot, {}});
    }
  }
  // The end counts as one more symbol.
  const auto end = static_cast<u32>(symbols.names().size());
  const auto for_each_symbol = [&](const Case& one, auto visit) {
    for (u32 level = 0; level < std::min(sides[one.side]->length(one.episode), levels); ++level) {
      const Token seen = sides[one.side]->at(one.episode, level).seen;
      visit(std::min(static_cast<u32>(seen & (TokenEncoding::kTerminated - 1)), end));
    }
  };
  std::vector<u32> counts(end + 1);
  for (const Case& one : cases) for_each_symbol(one, [&](u32 symbol) { ++counts[symbol]; });
  // Those that tie for the last place are all left out, since their numbers would tell the side.
  std::array<u32, kMostActivities - kFirstNamed + 1> greatest{};
  std::ranges::partial_sort_copy(counts, greatest, std::greater());
  std::u8string activities(end, kRareActivity);
  activities.push_back(kEndOfCase);
  for (u32 symbol = 0; symbol < end; ++symbol) {
    if (counts[symbol] <= greatest.back()) continue;
    activities[symbol] = static_cast<Activity>(names.size());
    names.push_back(symbols.name(symbol));
  }
  for (Case& one : cases) for_each_symbol(one, [&](u32 it) { one.steps += activities[it]; });
}

Census::Census(std::span<const Case> cases, Activity activities) : activities_(activities) {
  for (const Case& one : cases) {
    for_each_mark(one, [&](Mark mark) {
      Count& count = counts_[place_of(mark)];
      if (std::exchange(count.latest, &one) == &one) return;
      ++count.cases[one.side];
      count.lots += one.lot;
    });
  }
}

Trait Census::trait(Mark event, Mark scope) const {
  const Count& all = counts_[place_of(scope)];
  const Count& some = counts_[place_of(event)];
  return {event,
          scope,
          {all.cases[0], all.cases[1]},
          {some.cases[0], some.cases[1]},
          hashed(all.lots, std::min(some.lots, all.lots - some.lots))};
}

std::vector<Trait> Census::traits() const {
  using enum Mark::Kind;
  std::vector<Trait> all;
  const auto add = [&](Mark event, Mark scope) {
    const Trait it = trait(event, scope);
    if (it.matched != it.reached && it.shown() > 0) all.push_back(it);
  };
  for (Activity x = 0; x < activities_; ++x) {
    if (x == kRareActivity) continue;
    for (Activity i = 0; i < Activity{kRepeatCounts.size()}; ++i)
      add({kRepeats, x, i}, {kBoth, x, x});
    for (Activity y = 0; y < activities_; ++y) {
      if (y != kRareActivity) add({kLeadsTo, x, y}, {kGoesOn, x});
      if (x < kFirstNamed || x == y || y == kEndOfCase || y == kRareActivity) continue;
      add({kBoth, x, y}, {kBoth, y, y});
      if (y == kStartOfCase) continue;
      add({kPrecedes, x, y}, {kBoth, x, y});
      add({kLeadsTo, x, y}, {kBeside, std::min(x, y), std::max(x, y)});
    }
  }
  return all;
}

}  // namespace tracegap::recorded
