// Each edge is a mark that an episode has or lacks. It is made from one half of the pairs, and is
// named only if the sides have it at different rates in both halves.
#include <fmt/format.h>

#include <map>

#include "host/methods/refit/causes.hpp"
#include "host/methods/refit/change.hpp"
#include "host/stats/fisher.hpp"

namespace tracegap::refit {
namespace {

constexpr std::array kSideNames{"first", "second"};
/// Of a range that was seen, on either end of it.
constexpr double kMarginOfARange = 0.25;
/// A field is named if this share of one side's resets lie outside the other's range.
constexpr double kShareOutside = 0.15;

using Half = std::array<std::vector<const Episode*>, 2>;

struct Edge {
  Cause cause;
  /// Empty for an episode that could not have shown it. The others of its side and half come too.
  std::function<std::optional<bool>(const Episode&, std::span<const Episode* const>)> is_marked;
};

class EdgeFinder {
 public:
  EdgeFinder(const Half& half, const Half& everyone, const RowLayout& layout,
             live::Tolerance tolerance)
      : half_(half), everyone_(everyone), layout_(layout) {
    for (u32 side = 0; side < 2; ++side) {
      Rows& resets = resets_[side];
      resets.resize(std::ssize(half[side]), std::ssize(layout.quantities));
      for (Index i = 0; const Episode* episode : half[side]) resets.row(i++) = shown(*episode, 0);
      low_[side] = resets.colwise().minCoeff();
      high_[side] = resets.colwise().maxCoeff();
      // Few resets leave much of a range unseen.
      const double share = kMarginOfARange + 2 / static_cast<double>(resets.rows());
      margin_[side] = share * (high_[side] - low_[side]) +
                      4 * (tolerance.absolute + tolerance.relative * high_[side].abs());
    }
  }

  /// Those in which this side is the marked one.
  [[nodiscard]] std::vector<Edge> edges(u32 side) const {
    std::vector<Edge> all{lost_observation(side, Ending::kTruncated),
                          lost_observation(side, Ending::kTerminated), repeated_starts(side)};
    for (const std::optional<Edge>& edge : {time_limit(side), wider_resets(side)}) {
      if (edge) all.push_back(*edge);
    }
    return all;
  }

 private:
  [[nodiscard]] Row shown(const Episode& episode, u32 step) const {
    return Row::Map(episode[step].after + layout_.first_quantity(), std::ssize(layout_.quantities));
  }
  [[nodiscard]] Eigen::Array<bool, 1, Eigen::Dynamic> outside(const Row& numbers, u32 side) const {
    return numbers < low_[side] - margin_[side] || numbers > high_[side] + margin_[side];
  }

  [[nodiscard]] Edge lost_observation(u32 side, Ending ending) const {
    const char* word = ending == Ending::kTruncated ? "truncated" : "terminated";
    return {
        {"edge",
         fmt::format("When the {} is {}, it shows the start of the next episode in place of its "
                     "last observation.",
                     kSideNames[side], word),
         {"observation", word}},
        [=, this](const Episode& episode, auto) -> std::optional<bool> {
          const u32 last = episode.steps();
          // One that never left the range of the resets shows nothing by ending there.
          if (episode.last().ending() != ending || last < 2 ||
              !outside(shown(episode, last - 1), side).any())
            return std::nullopt;
          return !outside(shown(episode, last), side).any();
        }};
  }

  [[nodiscard]] Edge repeated_starts(u32 side) const {
    return {{"edge",
             fmt::format("The {} begins from the very same states again and again, as when its "
                         "resets are cached, always given one seed, or clipped to a bound.",
                         kSideNames[side]),
             {"reset"}},
            [this](const Episode& episode, std::span<const Episode* const> all) {
              const Row start = shown(episode, 0);
              return &episode != *std::ranges::find_if(all, [&](const Episode* other) {
                return other == &episode || (shown(*other, 0) == start).all();
              });
            }};
  }

  [[nodiscard]] std::optional<u32> usual_limit(u32 side) const {
    std::map<u32, int> counts;
    for (const Episode* episode : half_[side]) {
      if (episode->last().ending() == Ending::kTruncated) ++counts[episode->steps()];
    }
    if (counts.empty()) return std::nullopt;
    return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })
        ->first;
  }

  [[nodiscard]] std::optional<Edge> time_limit(u32 side) const {
    const std::optional<u32> limit = usual_limit(side);
    const std::optional<u32> others = usual_limit(1 - side);
    if (!limit || others.value_or(*limit + 1) <= *limit) return std::nullopt;
    const bool goes_on = std::ranges::any_of(half_[1 - side], [&](const Episode* episode) {
      return episode->steps() == *limit ? episode->last().ending() == Ending::kNone
                                        : episode->steps() > *limit;
    });
    const std::string instead = others    ? fmt::format("at step {}", *others)
                                : goes_on ? "goes on"
                                          : "is terminated there";
    Cause cause{
        "edge",
        fmt::format("The time limits differ: the {} is truncated at step {}, and the {} {}.",
                    kSideNames[side], *limit, kSideNames[1 - side], instead),
        {"truncated"}};
    cause.effect = *limit;
    return Edge{cause, [step = *limit](const Episode& episode, auto) -> std::optional<bool> {
                  if (episode.steps() < step) return std::nullopt;
                  return episode[step].ending() == Ending::kTruncated;
                }};
  }

  /// Whether most of a side's resets hold in these fields what one of its episodes ended with.
  [[nodiscard]] bool is_stale(u32 side, const std::vector<u32>& fields) const {
    std::set<double> last_values;
    const auto key = [&](const Episode* episode, u32 step) {
      return shown(*episode, step)(fields).sum();
    };
    for (const Episode* episode : everyone_[side]) {
      if (episode->steps() > 0) last_values.insert(key(episode, episode->steps()));
    }
    last_values.erase(0);
    return std::ranges::count_if(half_[side], [&](const Episode* episode) {
             return last_values.contains(key(episode, 0));
           }) > 1;
  }

  [[nodiscard]] std::optional<Edge> wider_resets(u32 side) const {
    Row shares = Row::Zero(resets_[side].cols());
    for (const auto& reset : resets_[side].rowwise())
      shares += outside(reset, 1 - side).cast<double>();
    const Eigen::Array<bool, 1, Eigen::Dynamic> is_fixed = low_[1 - side] == high_[1 - side];
    shares = (is_fixed && shares > 0).select(1, shares / resets_[side].rows());
    std::vector<u32> fields;
    std::vector<std::string> names;
    for (u32 i = 0; i < shares.size(); ++i) {
      if (shares(i) < kShareOutside) continue;
      fields.push_back(i);
      names.push_back(layout_.quantities[i].name);
    }
    if (fields.empty()) return std::nullopt;
    const auto range = [&](u32 of) {
      const double low = low_[of](fields).minCoeff();
      const double high = high_[of](fields).maxCoeff();
      return low == high
                 ? fmt::format("always {:.4g} in the {}", low, kSideNames[of])
                 : fmt::format("from {:.3g} to {:.3g} in the {}", low, high, kSideNames[of]);
    };
    const std::string text = fmt::format(
        "At reset, {} {} {}, and {}.{}", fields_text(fields, names),
        names.size() > 1 ? "are" : "is", range(1 - side), range(side),
        is_stale(side, fields) ? " Those are stale values, left from the end of an earlier episode."
                               : "");
    return Edge{{"edge", text, names}, [=, this](const Episode& episode, auto) {
                  return outside(shown(episode, 0), 1 - side)(fields).any();
                }};
  }

  const Half& half_;
  const Half& everyone_;
  const RowLayout& layout_;
  std::array<Rows, 2> resets_;
  std::array<Row, 2> low_;
  std::array<Row, 2> high_;
  std::array<Row, 2> margin_;
};

/// Its p-value is 1 unless the marked side has the higher rate.
std::pair<Backing, double> tried_on(const Half& half, const Edge& edge, u32 marked_side) {
  Backing counts;
  for (u32 side = 0; side < 2; ++side) {
    for (const Episode* episode : half[side]) {
      const std::optional<bool> is_marked = edge.is_marked(*episode, half[side]);
      counts.reached[side] += is_marked ? 1 : 0;
      counts.matched[side] += is_marked.value_or(false) ? 1 : 0;
    }
  }
  const auto& [reached, matched, ids] = counts;
  const bool is_higher = matched[marked_side] * reached[1 - marked_side] >
                         2 * matched[1 - marked_side] * reached[marked_side];
  return {counts, is_higher
                      ? stats::fisher_p_value({reached[0], matched[0]}, {reached[1], matched[1]})
                      : 1};
}

}  // namespace

std::vector<Cause> edges_behind(std::span<const SharedPair> pairs, const RowLayout& layout,
                                live::Tolerance tolerance) {
  constexpr std::size_t kMostPairsForEdges = 1000;
  if (pairs.size() < 2) return {};
  std::array<Half, 2> halves;
  Half everyone;
  for (std::size_t i = 0; i < std::min(pairs.size(), kMostPairsForEdges); ++i) {
    for (u32 side = 0; side < 2; ++side)
      halves[i % 2][side].push_back(everyone[side].emplace_back(&pairs[i]->sides[side]));
  }
  const EdgeFinder finder(halves[0], everyone, layout, tolerance);
  std::vector<Cause> causes;
  for (u32 side = 0; side < 2; ++side) {
    for (Edge& edge : finder.edges(side)) {
      const auto [counts, p_value] = tried_on(halves[1], edge, side);
      if (std::max(p_value, tried_on(halves[0], edge, side).second) > kConfirmingLevel) continue;
      Cause& cause = causes.emplace_back(std::move(edge.cause));
      cause.confirmed = true;
      cause.p_value = p_value;
      cause.backing = counts;
      cause.explained = NAN;
      if (cause.effect == 0) cause.effect = NAN;
      cause.interval = {cause.effect, cause.effect};
    }
  }
  std::ranges::stable_sort(causes, {}, &Cause::p_value);
  return causes;
}

}  // namespace tracegap::refit
