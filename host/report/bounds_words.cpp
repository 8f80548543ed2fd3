#include "host/report/bounds_words.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "host/io/results/finding_json.hpp"
#include "host/report/words.hpp"

namespace tracegap::report {

const char* measure_name(TraceMeasure measure) {
  return std::array{"Divergence", "TV", "KL"}[static_cast<std::size_t>(measure)];
}

std::string measure_setting(TraceMeasure measure, std::uint32_t horizon, double gamma) {
  if (measure == TraceMeasure::kDivergence)
    return fmt::format("at horizon {} and gamma {}", horizon, gamma);
  return fmt::format("{}, of whole traces at horizon {}",
                     measure == TraceMeasure::kTotalVariation
                         ? "total variation"
                         : "in nats, from the first system to the second",
                     horizon);
}

std::string certain_value(const Estimate& bounds, int digits) {
  const auto [value, low, high] = bounds;
  if (high <= low * (1 + 1e-3) + 1e-12)
    return fmt::format("{:.{}g}  (certainly {})", value, digits, certain_interval(low, high));
  const auto [floor, ceiling] = certain_ends(low, high);
  if (std::isinf(high)) return fmt::format("at least {}, with no ceiling found", floor);
  if (low == 0) return "certainly no more than " + ceiling;
  return fmt::format("at least {}, and certainly no more than {}", floor, ceiling);
}

std::string kl_rate_text(const KlRate& rate) {
  return rate.sampled
             ? fmt::format("{:.4g} a step in the long run  (99% interval {:.4g} to {:.4g})",
                           rate.value, rate.low, rate.high)
             : fmt::format("{:.7g} a step in the long run", rate.value);
}

formats::Json kl_rate_json(const std::optional<KlRate>& rate) {
  using formats::number_json;
  if (!rate) return {};
  return {{"value", number_json(rate->value)},
          {"interval", formats::Json::array({number_json(rate->low), number_json(rate->high)})},
          {"sampled", rate->sampled}};
}

std::string closeness_claim(Verdict verdict, const std::optional<Estimate>& divergence,
                            double within) {
  const Estimate bounds = divergence.value_or(Estimate{0, 0, 2});
  const double most = std::sqrt(within);
  if (verdict == Verdict::kClose)
    return fmt::format("the divergence is below {}, and the total variation below {:.3g}", within,
                       most);
  if (verdict == Verdict::kDifferent) {
    return bounds.low > within
               ? fmt::format("the divergence is above {}", within)
               : fmt::format("the total variation is above {:.3g}, the square root of {}", most,
                             within);
  }
  return bounds.high < within
             ? fmt::format(
                   "the divergence is below {}, but the total variation may be above {:.3g}",
                   within, most)
             : fmt::format("the divergence may be below {} or above it", within);
}

std::string variation_text(double bound) {
  return fmt::format("{}, the total variation of whole traces",
                     bound == 0 ? "0" : certain_interval(0, bound));
}

std::string stopped_row(Bounds::Stop stop) {
  if (stop == Bounds::Stop::kTolerance) return "";
  return row("Stopped",
             stop == Bounds::Stop::kInterrupted
                 ? "when interrupted"
                 : fmt::format("at `{}`; raise it, or lower `horizon`, for closer bounds",
                               stop == Bounds::Stop::kTimeLimit   ? "time_limit"
                               : stop == Bounds::Stop::kHistories ? "histories"
                                                                  : "max_memory"));
}

std::string entry_text(const ChangedEntry& entry) {
  const auto& [table, action, state, next, observation, first, second, share] = entry;
  if (table == ChangedEntry::Table::kStart)
    return fmt::format("start in {}{}", state,
                       observation.empty() ? "" : ", showing " + observation);
  if (table == ChangedEntry::Table::kTransition)
    return fmt::format("{} from {} leads to {}", action, state, next);
  return fmt::format("{} {}to {} shows {}", action, state.empty() ? "" : "from " + state + " ",
                     next, observation);
}

}  // namespace tracegap::report
