#include "host/methods/tokens/paired.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/core/text.hpp"

namespace tracegap::tokens {
namespace {

/// Sampled completions part at more than one token in so many, unless they are very cold.
constexpr u64 kTokensForAParting = 8;
/// For each nat of tolerance, the share of tokens at which rounding may part two engines.
constexpr double kPartingsPerNat = 0.2;

std::size_t shared_length(const Sample& a, const Sample& b) {
  return std::ranges::mismatch(a.units, b.units).in1 - a.units.begin();
}

float logprob_at(const Sample& sample, std::size_t at) {
  return at < sample.completion->logprobs.size() ? sample.completion->logprobs[at] : NAN;
}

/// Whether its rankings show that it always took the likeliest token, which sampling would not
/// have.
bool shows_greed(const Samples& samples, u32 side) {
  constexpr double kLogChanceOfLuck = -20;
  double log_chance = 0;
  bool is_declared = true;
  bool takes_the_likeliest = true;
  for (const auto& all : samples.by_prompt) {
    for (const Sample& sample : all) {
      if (sample.side != side) continue;
      is_declared = is_declared && sample.completion->is_greedy;
      for (std::size_t at = 0; at < sample.completion->rivals.size(); ++at) {
        const auto& rivals = sample.completion->rivals[at];
        const float own = logprob_at(sample, at);
        if (rivals.size() < 2 || std::isnan(own)) continue;
        log_chance += own;
        takes_the_likeliest =
            takes_the_likeliest && std::ranges::none_of(rivals, [&](const auto& it) {
              return it.logprob > own + kLeastTolerance;
            });
      }
    }
  }
  return is_declared || (takes_the_likeliest && log_chance < kLogChanceOfLuck);
}

/// The least by which a greedy engine preferred its own token to the other's. NaN if it says
/// nothing.
double preference(const Sample& own, const Sample& other, std::size_t at) {
  // After greedy decoding's own cut, every token is certain.
  const auto are_processed = [](const Sample& it) {
    const std::vector<float>& all = it.completion->logprobs;
    return !all.empty() && std::ranges::all_of(all, [](float each) { return each == 0; });
  };
  if (are_processed(own)) return NAN;
  const double logprob = logprob_at(own, at);
  double most = std::log1p(-std::exp(std::min(logprob, -1e-6)));
  const Completion& theirs = *other.completion;
  if (at < own.completion->rivals.size() && own.completion->rivals[at].size() > 1) {
    for (const auto& [name, rival] : own.completion->rivals[at]) {
      if ((at < theirs.pieces.size() && name == theirs.pieces[at]) ||
          (at < theirs.ids.size() && name == std::to_string(theirs.ids[at])))
        return logprob - rival;
      most = std::fmin(most, rival);
    }
  }
  return std::isnan(logprob)
             ? NAN
             : std::fmax(std::max(logprob - most, 0.0), logprob - logprob_at(other, at));
}

}  // namespace

bool pair_logprobs(const Samples& samples, Gaps& gaps) {
  if (!samples.has_prompts || samples.form == logs::Form::kWords) return false;
  bool are_the_same = true;
  for (const auto& all : samples.by_prompt) {
    std::array<std::vector<const Sample*>, 2> sides;
    for (const Sample& sample : all) {
      if (!sample.completion->logprobs.empty()) sides[sample.side].push_back(&sample);
    }
    for (auto& side : sides) std::ranges::stable_sort(side, {}, &Sample::units);
    are_the_same =
        are_the_same && std::ranges::equal(sides[0], sides[1], {}, &Sample::units, &Sample::units);
    if (sides[0].empty()) continue;
    const Sample* previous = nullptr;
    for (const Sample* second : sides[1]) {
      auto first = std::ranges::lower_bound(sides[0], second->units, {}, &Sample::units);
      if (first == sides[0].end() ||
          (first != sides[0].begin() &&
           shared_length(**(first - 1), *second) > shared_length(**first, *second)))
        --first;
      std::vector<double> own(shared_length(**first, *second), NAN);
      // A history that comes again has the same gap, which is no new evidence.
      for (std::size_t at = previous != nullptr ? shared_length(*previous, *second) : 0;
           at < own.size(); ++at)
        own[at] = logprob_at(*second, at) - logprob_at(**first, at);
      gaps.add(*second->completion, std::move(own));
      previous = second;
    }
  }
  return are_the_same;
}

Partings find_partings(const Samples& samples, bool is_greedy, double tolerance,
                       stats::Ledger alpha) {
  Partings found{.is_greedy = samples.has_prompts &&
                              (is_greedy || (shows_greed(samples, 0) && shows_greed(samples, 1))),
                 .looks_greedy = samples.has_prompts};
  Excesses margins;
  Excesses rate;
  for (const auto& all : samples.by_prompt) {
    const std::array pair{&all.front(), &all.back()};
    found.looks_greedy = found.looks_greedy && std::ranges::all_of(all, [&](const Sample& it) {
                           return it.units == pair[it.side]->units;
                         });
    const std::size_t at = shared_length(*pair[0], *pair[1]);
    const auto is_over = [&](const Sample* it) {
      // The last word may be cut in half.
      return at + (samples.form == logs::Form::kWords ? 1 : 0) >= it->units.size() &&
             it->completion->was_cut.value_or(true);
    };
    const bool parts = pair[0]->units != pair[1]->units && std::ranges::none_of(pair, is_over);
    const bool has_numbers = parts && samples.form != logs::Form::kWords;
    const double margin = has_numbers ? std::fmax(preference(*pair[0], *pair[1], at),
                                                  preference(*pair[1], *pair[0], at))
                                      : NAN;
    const std::size_t level = Excesses::level_of(margin, tolerance);
    std::vector<double> evidence(at + (parts ? 1 : 0));
    for (std::size_t i = 0; i < evidence.size(); ++i) {
      margins.add(i == at ? level : 0, kAllowedPastACut);
      rate.add(i == at && std::isnan(margin) ? 1 : 0,
               {std::min(kPartingsPerNat * tolerance, 1.0), 1, 1});
    }
    found.compared += evidence.size();
    if (!parts) continue;
    const bool is_near_tie = margin <= tolerance;
    if (!found.first || (!is_near_tie && found.unexplained == 0)) {
      const auto token = [&](const Sample* it) {
        if (at == it->units.size()) return std::string("(end)");
        return samples.form == logs::Form::kIds && it->completion->pieces.empty()
                   ? samples.names[it->units[at]]
                   : samples.spelled(*it->completion)[at];
      };
      found.first = {logs::prompt_label(*pair[0]->completion),
                     at + 1,
                     {token(pair[0]), token(pair[1])},
                     std::isnan(margin) ? std::nullopt : std::optional(margin),
                     std::isnan(margin) ? std::nullopt : std::optional(is_near_tie)};
    }
    ++found.count;
    found.unexplained += is_near_tie ? 0 : 1;
    found.of_unknown_margin += std::isnan(margin) ? 1 : 0;
    evidence.back() = std::isnan(margin) ? 1 : margin;
    found.outcome.marked.push_back({pair[1]->completion, std::move(evidence)});
  }
  found.looks_greedy = found.looks_greedy && found.count * kTokensForAParting < found.compared;
  stats::Portfolio portfolio;
  portfolio.enrol(stats::Bet::kExcess, 1, "margin");
  portfolio.enrol(stats::Bet::kExcess, 1, "rate");
  portfolio.settle(std::array{margins.log_wealth(), rate.log_wealth()});
  found.outcome.p_value = alpha.adjusted(portfolio.p_value());
  found.outcome.causes.push_back(
      {.kind = "greedy",
       .text = fmt::format("The outputs part for {} of {} prompts, {}.", grouped(found.count),
                           grouped(samples.by_prompt.size()),
                           found.of_unknown_margin == 0
                               ? grouped(found.unexplained) + " of them at no near tie"
                               : "which near ties do not explain"),
       .explained = 1,
       .confirmed = true,
       .p_value = found.outcome.p_value,
       .effect = static_cast<double>(found.count),
       .interval = {NAN, NAN}});
  return found;
}

}  // namespace tracegap::tokens
