// What a scored test makes of its bets: the causes, the size, and the passages that show them.
#include <fmt/format.h>

#include <algorithm>

#include "host/methods/tokens/fit.hpp"
#include "host/methods/tokens/scored_test.hpp"
#include "host/stats/moments.hpp"
#include "host/systems/logs/completions.hpp"

namespace tracegap::tokens {
namespace {

constexpr u64 kLeastFitted = 10'000;
constexpr u64 kFittedPerFound = 32;
/// In the log of the likelihood, over any other setting.
constexpr double kLeadToConfirm = 3;
/// With less than so many times what luck may gain, what is left over could not have been seen.
constexpr double kLucksToConfirm = 5;

Cause setting_cause(const SettingsFit::Change& change, const Sampling& fitted,
                    const Sampling& reference) {
  const Setting* setting = change.setting;
  if (setting == nullptr) {
    return {.kind = "setting",
            .text = fmt::format("It applies the temperature {} the cuts.",
                                fitted.temperature_last ? "after" : "before"),
            .names = {"temperature_last"},
            .effect = NAN,
            .interval = {NAN, NAN}};
  }
  const double value = fitted.*setting->field;
  const double meant = reference.*setting->field;
  const double off = Sampling().*setting->field;
  const auto number = [&](double it) {
    return setting->name == "top_k" ? fmt::format("{:.0f}", it) : fmt::format("{:.3g}", it);
  };
  std::string text = fmt::format("It samples as it would with {} {}{}.", setting->words,
                                 number(value), meant == off ? "" : ", not " + number(meant));
  const bool is_off = setting->is_cut && value == off;
  if (is_off) text = fmt::format("It does not apply {} {}.", setting->words, number(meant));
  if (setting->name == "min_p" && value != off && fitted.temperature != reference.temperature &&
      !fitted.temperature_last)
    text += fmt::format(" That keeps the same tokens as {:.3g} before the temperature.",
                        std::pow(value, fitted.temperature));
  if (setting->name == "top_k" && meant == 1 && value == off) text = "It does not decode greedily.";
  if (setting->name == "top_k" && value == 1)
    text = "It decodes greedily, as with top-k 1 or temperature 0.";
  return {.kind = "setting",
          .text = text,
          .names = {std::string(setting->name)},
          .effect = value,
          .interval = is_off ? std::array<double, 2>{NAN, NAN} : change.interval};
}

/// The root of a mean log-likelihood ratio has much the same spread whatever its size.
KlEstimate kl_from(std::span<const double> log_ratios, double alpha) {
  const auto count = static_cast<double>(log_ratios.size());
  const auto [mean, variance] = stats::moments_of(log_ratios);
  const double value = std::max(mean, 0.0);
  const double luck = gain_by_luck(alpha) / count;
  const double reach =
      std::sqrt(-std::log(alpha) / count * std::max(variance / 2 / (value + luck), 1.0));
  return {value, std::pow(std::max(std::sqrt(std::max(value - luck, 0.0)) - reach, 0.0), 2),
          std::pow(std::sqrt(value + luck) + reach, 2)};
}

}  // namespace

std::string ScoredTest::spelled(u32 token) const {
  return scorer_.spell ? scorer_.spell(token) : std::to_string(token);
}

std::string ScoredTest::prompt_of(const Completion& completion) const {
  if (completion.prompt || !scorer_.spell) return logs::prompt_label(completion);
  constexpr std::size_t kSpelled = 40;
  std::string text;
  for (const u32 id :
       std::span(completion.prompt_ids).last(std::min(completion.prompt_ids.size(), kSpelled)))
    text += spelled(id);
  return logs::prompt_label({.prompt = text});
}

std::optional<TokenComparison::FirstToken> ScoredTest::first_token() const {
  const auto& stray = bets_.first_stray();
  if (!stray || (reference_.top_k != 1 && !bets_.draws_past_the_cut())) return {};
  const DrawnToken& token = drawn_[stray->index];
  const Completion& completion = completions_[token.completion];
  return {{prompt_of(completion),
           token.position + 1,
           {spelled(stray->likeliest), spelled(completion.ids[token.position])},
           stray->margin,
           stray->level == 0}};
}

Outcome ScoredTest::explain(KlEstimate& kl, bool needs_bound,
                            const std::function<bool()>& goes_on) {
  // A gross difference is named well enough from a part.
  const u64 enough =
      needs_bound ? kept_
                  : std::max(kLeastFitted, kFittedPerFound * bets_.found_after().value_or(kept_));
  const std::span kept = std::span(drawn_).first(std::min(kept_, enough));
  const double alpha = settings_.alpha;
  const SettingsFit fit =
      fit_settings(kept, reference_, alpha, bets_.draws_past_the_cut(), workers_, goes_on);
  kl = kl_from(fit.log_ratios, alpha);
  std::optional<TokenBets> refitted;
  if (!fit.changes.empty()) {
    refitted.emplace(fit.sampling, settings_.tolerance, stats::Ledger(alpha),
                     settings_.max_memory / 8, workers_, true);
    refitted->bet(kept);
    refitted->look();
  }
  TokenBets& rest = refitted ? *refitted : bets_;
  const bool remains = rest.p_value() <= alpha;
  double total = remains ? -std::log(rest.p_value()) : 0;
  for (const SettingsFit::Change& change : fit.changes) total += change.gain;

  Outcome outcome{bets_.p_value()};
  for (const SettingsFit::Change& change : fit.changes) {
    Cause& cause = outcome.causes.emplace_back(setting_cause(change, fit.sampling, reference_));
    cause.explained = change.gain / total;
    cause.confirmed =
        !remains && change.lead >= kLeadToConfirm && total >= kLucksToConfirm * gain_by_luck(alpha);
    if (cause.confirmed) cause.p_value = outcome.p_value;
  }
  const auto add_rest = [&](Cause cause) {
    cause.explained = remains ? -std::log(rest.p_value()) / total : 0;
    outcome.causes.push_back(std::move(cause));
  };
  LearnedBets& learned = rest.best_learned();
  if (rest.draws_past_the_cut()) {
    add_rest({.kind = reference_.top_k == 1 ? "greedy" : "cut",
              .text = fmt::format("It draws {} of {} tokens that the reference rules out, beyond "
                                  "what rounding explains.",
                                  rest.strays(), rest.tokens()),
              .confirmed = true,
              .p_value = rest.p_value(),
              .effect = static_cast<double>(rest.strays()),
              .interval = {NAN, NAN}});
  } else if (rest.has_recurrences()) {
    add_rest({.kind = "token",
              .text = "After the same prompt and tokens it favours other tokens than the reference "
                      "does, as with other "
                      "weights, a prompt that is not read alike, or one seed for all requests.",
              .effect = NAN,
              .interval = {NAN, NAN}});
  }
  if (!rest.draws_past_the_cut() && rest.has_learned() && !learned.result().winners.empty()) {
    add_rest(learned.cause(drawn_[learned.result().winners[0].example.episode],
                           {[&](u32 token) { return spelled(token); },
                            [&](u32 index) { return prompt_of(completions_[index]); }}));
  }
  std::ranges::stable_sort(outcome.causes, std::greater(), &Cause::explained);
  if (needs_bound) unseen_kl_ = recurring_kl_bound(kept, fit.sampling, settings_.tolerance, alpha);
  if (remains)
    kl = {kl.value - std::log(rest.p_value()) / static_cast<double>(rest.tokens()), kl.low,
          HUGE_VAL};
  if (bets_.draws_past_the_cut()) kl = {HUGE_VAL, HUGE_VAL, HUGE_VAL};

  SampledLaw law;
  for (std::size_t i = 0; i < kept.size(); ++i) {
    if (kept[i].position == 0) outcome.marked.push_back({&completions_[kept[i].completion], {}});
    double evidence = fit.log_ratios[i];
    if (remains) {
      const JudgedToken judged(kept[i], fit.sampling, settings_.tolerance, law);
      evidence += static_cast<double>(judged.level) +
                  (rest.has_recurrences() ? rest.recurrences().evidence(i)
                   : rest.has_learned()   ? learned.evidence(kept[i], judged)
                                          : 0);
    }
    outcome.marked.back().evidence.push_back(evidence);
  }
  return outcome;
}

TokenComparison ScoredTest::conclude(Comparison& result, bool needs_size,
                                     const std::function<bool()>& goes_on) {
  bets_.look();
  result.p_value = p_value();
  bets_.list(result.details.bets);
  gaps_.list(result.details.bets);
  TokenComparison found;
  found.tests = {reference_.top_k == 1 ? "greedy" : "likelihood"};
  found.first_token = first_token();
  if (kept_ == 0) return found;
  const NamePrompt name_prompt = [&](const Completion& it) { return prompt_of(it); };
  // Nothing was won, so no setting fits much better than luck would have it.
  KlEstimate kl = kl_from(std::vector<double>(tokens()), settings_.alpha);
  Outcome outcome = bets_.found_after() || needs_size
                        ? explain(kl, needs_size && gaps_.tokens() == 0, goes_on)
                        : Outcome();
  result.found_after = bets_.found_after();
  found.could_miss =
      needs_size
          ? "a difference that only shows after contexts that seldom came. Record logprobs to "
            "compare all"
          : "a cut that is off by less than `logit_tolerance`, and other weights, which tokens "
            "alone seldom show. Record logprobs to compare those";
  if (gaps_.tokens() > 0) {
    found.tests.emplace_back("logprobs");
    found.could_miss = "gaps within `logit_tolerance`";
    const KlEstimate own = gaps_.kl(settings_.alpha);
    kl = {std::max(kl.value, own.value), std::max(kl.low, own.low), kl.high + own.high};
  }
  if (const auto after = gaps_.found_after()) {
    Outcome own = gaps_.outcome(name_prompt);
    const bool has_setting = !outcome.causes.empty() && outcome.causes[0].confirmed;
    outcome.causes.insert(has_setting ? outcome.causes.end() : outcome.causes.begin(),
                          own.causes[0]);
    outcome.marked = std::move(own.marked);
    result.found_after = std::min(*after, result.found_after.value_or(*after));
  }
  if (reference_.top_k != 1 || gaps_.tokens() > 0) {
    if (needs_size) result.upper_bound = kl.high + unseen_kl_;
    found.kl_per_token = kl.value;
    found.kl_interval = {kl.low, kl.high};
  }
  if (std::ranges::any_of(completions_, &Completion::is_retokenized)) {
    result.notes.emplace_back(
        "The text was tokenised again, and some tokens will not be those that were drawn. The bets "
        "allow for that, and so find only wrong settings, and later. Record the tokens' ids.");
  }
  if (!result.found_after) return found;
  result.causes = std::move(outcome.causes);
  const auto spell = [&](const Completion& it) {
    std::vector<std::string> pieces(it.ids.size());
    std::ranges::transform(it.ids, pieces.begin(),
                           [&](u32 id) { return scorer_.spell ? spelled(id) : " " + spelled(id); });
    return pieces;
  };
  locate(outcome.marked, spell, name_prompt, found);
  return found;
}

}  // namespace tracegap::tokens
