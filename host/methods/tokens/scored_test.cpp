#include "host/methods/tokens/scored_test.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "host/core/checks.hpp"
#include "host/systems/logs/completions.hpp"

namespace tracegap::tokens {
namespace {

constexpr double kGapsShare = 0.05;
constexpr std::size_t kMostKept = 1 << 15;
/// More logits at once are no quicker.
constexpr u64 kMostLogitBytes = 128 << 20;
Sampling greedy_if(bool is_greedy, Sampling sampling) {
  if (is_greedy) sampling.temperature = 0;
  return with_temperature(sampling);
}

}  // namespace

ScoredTest::ScoredTest(const Scorer& scorer, const TokenSettings& settings)
    : scorer_(scorer),
      settings_(settings),
      reference_(greedy_if(settings.is_greedy, scorer.sampling)),
      workers_(settings.threads),
      alpha_(settings.alpha),
      gaps_(settings.tolerance, alpha_.take(kGapsShare)),
      bets_(reference_, settings.tolerance, alpha_.take_rest(), settings.max_memory / 8, workers_) {
}

void ScoredTest::tokenize(Completion& completion, const std::string& source) const {
  if (scorer_.tokenize) scorer_.tokenize(completion);
  require(logs::has_form(completion, logs::Form::kIds) || scorer_.tokenize,
          fmt::format("{} has text, and {} reads only the ids of tokens. Record those, or use a "
                      "LanguageModel.",
                      source, scorer_.name));
  if (completion.ids.size() < completion.pieces.size()) completion.was_cut = true;
  if (!completion.prompt_ids.empty() || completion.ids.empty()) return;
  require(!completion.prompt && completion.prompt_name.empty(),
          fmt::format("{} needs the ids of each prompt, and {} lacks them. Record them, or use a "
                      "LanguageModel.",
                      scorer_.name, source));
  // Nothing predicts a first token.
  completion.prompt_ids = {completion.ids[0]};
  completion.ids.erase(completion.ids.begin());
  if (!completion.logprobs.empty()) completion.logprobs.erase(completion.logprobs.begin());
}

void ScoredTest::check_endings(std::span<const Completion> tokenized) {
  for (const Completion& each : tokenized) longest_ = std::max(longest_, each.ids.size());
  shows_endings_ = shows_endings_ && std::ranges::all_of(tokenized, [&](const Completion& it) {
                     return it.was_cut.value_or(it.ids.size() == longest_) ||
                            (!it.ids.empty() && is_end(it.ids.back()));
                   });
}

void ScoredTest::read(std::vector<Completion> tokenized, const std::function<bool()>& goes_on) {
  check_endings(tokenized);
  empty_ += std::erase_if(tokenized, [&](const Completion& it) {
    return it.ids.empty() && (it.prompt_ids.empty() || it.was_cut != false || !implies_endings(it));
  });
  const std::size_t first_completion = completions_.size();
  for (Completion& each : tokenized) {
    // What follows the end is padding.
    const auto end = std::ranges::find_first_of(each.ids, scorer_.end_tokens);
    const bool is_implied = end == each.ids.end() && each.was_cut == false && implies_endings(each);
    if (end != each.ids.end()) each.ids.erase(end + 1, each.ids.end());
    if (is_implied) each.ids.push_back(scorer_.end_tokens[0]);
    if (!shows_endings_)
      each.unrecorded.insert(each.unrecorded.end(), scorer_.end_tokens.begin(),
                             scorer_.end_tokens.end());
    u64 prompt = 0;
    for (const u32 id : each.prompt_ids) prompt = hashed(prompt, id);
    DrawnToken token{{},
                     static_cast<u32>(completions_.size()),
                     0,
                     prompt,
                     prompt,
                     each.prompt_ids.back(),
                     each.is_retokenized};
    for (; token.position < each.ids.size(); ++token.position) {
      token.id = each.ids[token.position];
      token.is_implied = is_implied && token.position + 1 == each.ids.size();
      drawn_.push_back(token);
      token.history = hashed(token.history, token.previous = token.id);
    }
    bytes_ += logs::bytes_of(each) + 3 * each.ids.size() * sizeof(DrawnToken);
    completions_.push_back(each);
  }
  bool wants_more = !tokenized.empty();
  const auto take = [&](std::span<const float> rows, std::size_t vocabulary) {
    require(vocabulary > 1 && rows.size() / vocabulary <= drawn_.size() - tokens(),
            scorer_.name + " must give one row of logits for each token.");
    take_logits(rows, vocabulary);
    return wants_more = goes_on();
  };
  if (wants_more)
    scorer_.score(tokenized, std::min(settings_.max_memory / 8, kMostLogitBytes), take);
  require(!wants_more || tokens() == drawn_.size(), scorer_.name + " gave too few rows of logits.");
  drawn_.resize(tokens());
  for (std::size_t i = first_completion; i < completions_.size(); ++i)
    completions_[i].unrecorded = {};
}

void ScoredTest::take_logits(std::span<const float> rows, std::size_t vocabulary) {
  // The laws of a small vocabulary take more room than its logits.
  constexpr std::size_t kRowsAtOnce = 1024;
  const std::span fresh =
      std::span(drawn_).subspan(tokens(), std::min(rows.size() / vocabulary, kRowsAtOnce));
  std::vector<double> gaps(fresh.size());
  std::vector<double> endings(fresh.size());
  workers_.for_ranges(fresh.size(), 8, [&](std::size_t begin, std::size_t end, std::size_t) {
    SampledLaw law;
    for (std::size_t i = begin; i < end; ++i) {
      DrawnToken& token = fresh[i];
      token.law = TokenLaw(rows.subspan(i * vocabulary, vocabulary), completions_[token.completion],
                           token.position, reference_.temperature);
      gaps[i] = gap_of(token, law);
      endings[i] = chance_of_ending(token, law);
    }
  });
  bets_.bet(fresh);
  for (std::size_t i = 0; i < fresh.size(); ++i) {
    const Completion& completion = completions_[fresh[i].completion];
    open_gaps_.push_back(gaps[i]);
    if (!std::isnan(endings[i]))
      endings_ += stats::Tally::of_draws(is_end(fresh[i].id) ? 1 : 0, 1, endings[i]);
    if (fresh[i].position + 1 == completion.ids.size())
      gaps_.add(completion, std::exchange(open_gaps_, {}), fresh[i].law.resolution);
    kept_bytes_ += fresh[i].law.bytes();
    if (kept_ < kMostKept && kept_bytes_ < settings_.max_memory / 4) {
      ++kept_;
    } else {
      fresh[i].law = {};
    }
  }
  rows = rows.subspan(fresh.size() * vocabulary);
  if (rows.size() >= vocabulary) take_logits(rows, vocabulary);
}

// Engines report log-probabilities from before their settings, or after some or all of them.
double ScoredTest::gap_of(const DrawnToken& token, SampledLaw& law) const {
  const Completion& completion = completions_[token.completion];
  if (token.position >= completion.logprobs.size() || token.is_retokenized) return NAN;
  law.reset(token.law);
  std::vector<double> gaps;
  for (const Sampling& sampling :
       {Sampling(), Sampling{.temperature = reference_.temperature}, reference_}) {
    const SampledLaw::Cut cut = law.cut(sampling);
    const double logit = law.drawn_logit();
    for (const double total : {cut.all_uncut, cut.all})
      gaps.push_back(std::min(completion.logprobs[token.position] -
                                  (logit - law.greatest()) / sampling.temperature + std::log(total),
                              100.0));
  }
  return std::ranges::min(gaps, {}, [](double gap) { return std::abs(gap); });
}

bool ScoredTest::is_end(u32 token) const {
  return std::ranges::count(scorer_.end_tokens, token) > 0;
}

bool ScoredTest::implies_endings(const Completion& completion) const {
  return !shows_endings_ && !scorer_.end_tokens.empty() && completion.was_cut &&
         completion.stops.empty() && !completion.is_retokenized;
}

double ScoredTest::chance_of_ending(const DrawnToken& token, SampledLaw& law) const {
  if (!implies_endings(completions_[token.completion])) return NAN;
  law.reset(token.law);
  const SampledLaw::Cut cut = law.cut(reference_);
  double chance = 0;
  for (const u32 cell : token.law.unrecorded) {
    if (!is_end(token.law.tokens[cell])) continue;
    // Rounding decides at the cut.
    const double inside =
        law.logits()[cell] - std::midpoint<double>(cut.last_kept, cut.first_dropped);
    if (std::abs(inside) < settings_.tolerance) return NAN;
    if (law.logits()[cell] >= cut.last_kept) chance += law.weights()[cell] / cut.all;
  }
  return std::clamp(chance, kAllowedPastACut[1], 1 - kAllowedPastACut[1]);
}

std::string ScoredTest::doubt() const {
  constexpr u64 kCompletionsForAnEmptyOne = 10;
  if (empty_ * kCompletionsForAnEmptyOne > completions() + empty_) {
    return fmt::format(
        "{} of the completions are empty, and could not be scored. Record the token that ends a "
        "completion, or name it in end_tokens and give each finish_reason.",
        empty_);
  }
  // The least chance is an allowance, and not what is expected.
  const bool may_be_none =
      endings_.excess < 0 && endings_.expected < 2 * kAllowedPastACut[1] * endings_.trials;
  if (may_be_none ||
      endings_.log_mixed_wealth(2 * settings_.tolerance) < -std::log(settings_.alpha))
    return "";
  return fmt::format(
      "{:.0f} completions stopped, where the reference expects {:.1f}. If the engine had stop "
      "texts, "
      "record them as 'stop'. If not, it ends otherwise than it should.",
      std::abs(endings_.expected + endings_.excess), endings_.expected);
}

bool ScoredTest::is_full() const {
  return bytes_ > settings_.max_memory / 4;
}

}  // namespace tracegap::tokens
