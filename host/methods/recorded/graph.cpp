#include <algorithm>

#include "host/methods/recorded/causes.hpp"

namespace tracegap::recorded {
namespace {

/// So many are drawn, of those that this share of the cases has.
constexpr std::size_t kDrawnActivities = 12;
constexpr double kDrawnShare = 0.05;
/// That some link is marked though it does not differ.
constexpr double kChanceOfAStrayMark = 0.05;
constexpr double kScoreWorthATest = 4;

}  // namespace

void add_graph(const CaseSample& sample, double alpha, Comparison& result) {
  using enum Mark::Kind;
  const Activity activities = sample.activities();
  const Census census(sample.cases, activities);
  const auto cases_with = [&](Mark mark) {
    return static_cast<double>(census.trait(mark, {}).shown());
  };
  std::vector<Activity> drawn;
  for (Activity it = 0; it < activities; ++it) {
    if (it != kRareActivity && cases_with({kBoth, it, it}) > 0) drawn.push_back(it);
  }
  std::ranges::stable_sort(drawn, std::greater(),
                           [&](Activity it) { return cases_with({kBoth, it, it}); });
  std::size_t rank = 0;
  std::erase_if(drawn, [&](Activity it) {
    const bool is_rare =
        cases_with({kBoth, it, it}) < kDrawnShare * cases_with({kBoth, kStartOfCase});
    return it >= kFirstNamed && (rank++ >= kDrawnActivities || is_rare) &&
           std::ranges::none_of(result.causes, [&](const Cause& cause) {
             return std::ranges::count(cause.names, sample.names[it]) > 0;
           });
  });
  // By the mean number of other activities that come before it.
  std::ranges::stable_sort(drawn, {}, [&](Activity it) {
    double earlier = 0;
    for (Activity other = 0; other < activities; ++other) {
      earlier += cases_with({kBoth, other, it}) + cases_with({kPrecedes, other, it}) -
                 cases_with({kPrecedes, it, other});
    }
    return std::pair(it == kEndOfCase, earlier / cases_with({kBoth, it, it}));
  });
  std::vector<Details::Link>& links = result.details.links;
  std::vector<double> p_values;
  for (std::size_t from = 0; from < drawn.size(); ++from) {
    result.details.activities.push_back(sample.names[drawn[from]]);
    for (std::size_t to = 0; to < drawn.size(); ++to) {
      const Trait link = census.trait({kLeadsTo, drawn[from], drawn[to]}, {kGoesOn, drawn[from]});
      if (link.shown() == 0) continue;
      links.push_back({from, to, link.reached, link.matched, false});
      const bool may_differ =
          result.verdict == Verdict::kDifferent && link.score() > kScoreWorthATest;
      p_values.push_back(may_differ ? link.p_value() : 1);
    }
  }
  const double level = std::min(alpha, kChanceOfAStrayMark / static_cast<double>(links.size()));
  for (std::size_t i = 0; i < links.size(); ++i) links[i].differs = p_values[i] <= level;
}

}  // namespace tracegap::recorded
