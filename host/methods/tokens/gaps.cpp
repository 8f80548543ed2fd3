#include "host/methods/tokens/gaps.hpp"

#include <fmt/format.h>

#include <boost/math/distributions/students_t.hpp>
#include <numeric>

#include "host/core/text.hpp"
#include "host/stats/moments.hpp"

namespace tracegap::tokens {
namespace {

constexpr std::array kAllowedGaps{0.1, 0.01, 0.0};

}  // namespace

Gaps::Gaps(double tolerance, stats::Ledger alpha) : tolerance_(tolerance), alpha_(alpha) {
  portfolio_.enrol(stats::Bet::kExcess, 1, "gap");
  portfolio_.enrol(stats::Bet::kExcess, 1, "mean-gap");
}

void Gaps::add(const Completion& completion, std::vector<double> gaps, double resolution) {
  const double tolerance = std::max(tolerance_, 2 * resolution);
  double clipped = 0;
  const u64 before = tokens_;
  for (const double gap : gaps) {
    if (std::isnan(gap)) continue;
    excesses_.add(Excesses::level_of(std::abs(gap), tolerance), kAllowedGaps);
    clipped += std::clamp(gap / tolerance, -1.0, 1.0);
    sum_ += gap;
    ++tokens_;
  }
  if (tokens_ == before) return;
  gaps_.push_back({&completion, std::move(gaps)});
  stats::Mixture shifts;
  for (std::size_t i = 0; i < kStakes.size(); ++i) {
    log_wealths_[i] += std::log1p(kStakes[i] * clipped / static_cast<double>(tokens_ - before) -
                                  std::abs(kStakes[i]) * kDriftShare);
    shifts.add(1.0 / kStakes.size(), log_wealths_[i]);
  }
  portfolio_.settle(std::array{excesses_.log_wealth(), shifts.log_wealth()});
  if (!found_after_ && alpha_.rejects(portfolio_.p_value())) found_after_ = tokens_;
}

// The side that drew the tokens likes them better. Under its law the ratio of the chances has a
// mean of 1, so adding that ratio less 1 to each gap keeps their mean, and leaves none negative.
std::vector<Marked> Gaps::divergences() const {
  std::vector<Marked> all = gaps_;
  for (Marked& each : all) {
    for (double& gap : each.evidence) {
      const double own = sum_ < 0 ? -gap : gap;
      gap = std::isnan(gap) ? 0 : own + std::expm1(std::min(-own, 50.0));
    }
  }
  return all;
}

KlEstimate Gaps::kl(double alpha) const {
  std::vector<double> sums;
  for (const Marked& each : divergences())
    sums.push_back(std::reduce(each.evidence.begin(), each.evidence.end()));
  const double value = std::reduce(sums.begin(), sums.end()) / static_cast<double>(tokens_);
  if (sums.size() < 2) return {value, 0, HUGE_VAL};
  for (std::size_t i = 0; i < sums.size(); ++i)
    sums[i] -= value * static_cast<double>(std::ranges::count_if(
                           gaps_[i].evidence, [](double gap) { return !std::isnan(gap); }));
  const auto count = static_cast<double>(sums.size());
  const double reach = quantile(complement(boost::math::students_t(count - 1), alpha / 2)) *
                       std::sqrt(stats::moments_of(sums).variance * count) /
                       static_cast<double>(tokens_);
  // On a log scale, since the terms are skewed.
  const double factor = value > 0 ? std::exp(reach / value) : 1;
  return {value, std::max(value - reach, 0.0), value * factor};
}

Outcome Gaps::outcome(const NamePrompt& name_prompt) const {
  Outcome outcome{p_value(), {}, divergences()};
  if (!found_after_) return outcome;
  const Marked* widest = gaps_.data();
  std::size_t position = 0;
  double largest = 0;
  u64 past = 0;
  for (const Marked& each : gaps_) {
    for (std::size_t at = 0; at < each.evidence.size(); ++at) {
      const double size = std::abs(each.evidence[at]);
      if (size > tolerance_) ++past;
      if (size > largest) std::tie(largest, widest, position) = std::tuple(size, &each, at);
    }
  }
  const double mean = sum_ / static_cast<double>(tokens_);
  const std::string prompt = name_prompt(*widest->completion);
  outcome.causes.push_back(
      {.kind = "logprobs",
       .text = fmt::format(
           "Its log-probabilities are off by {:.2g} on average, by more than {:g} for {} of {} "
           "tokens, and by {:.3g} at position {}{}.",
           mean, tolerance_, grouped(past), grouped(tokens_), largest, position + 1,
           prompt.empty() ? "" : " after the prompt \"" + prompt + "\""),
       .explained = 1,
       .confirmed = true,
       .p_value = p_value(),
       .effect = mean,
       .interval = {NAN, NAN}});
  return outcome;
}

}  // namespace tracegap::tokens
