#include "tests/support/language_models.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <random>

namespace tracegap::test {
namespace {

std::vector<double> chances_from(const std::vector<float>& logits, const Sampling& sampling) {
  std::vector<std::size_t> order(logits.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](std::size_t token) { return logits[token]; });
  if (sampling.top_k > 0) order.resize(static_cast<std::size_t>(sampling.top_k));
  const auto weight = [&](std::size_t token) {
    return std::exp(logits[token] / sampling.temperature);
  };
  double total = 0;
  for (const std::size_t token : order) total += weight(token);
  std::vector<double> chances(logits.size());
  double kept = 0;
  for (const std::size_t token : order) {
    if (kept < sampling.top_p * total) kept += chances[token] = weight(token);
  }
  for (double& chance : chances) chance /= kept;
  return chances;
}

}  // namespace

Bigrams::Bigrams(double noise) : logits(kVocabulary, std::vector<float>(kVocabulary)) {
  std::mt19937_64 random(kVocabulary);
  std::normal_distribution<double> normal;
  for (std::vector<float>& row : logits) {
    for (float& logit : row) {
      const double own = 2 * normal(random);
      logit = static_cast<float>(own + noise * normal(random));
    }
  }
}

Scorer Bigrams::scorer(const Sampling& sampling) const {
  const auto score = [table = logits](std::span<const Completion> completions, std::uint64_t,
                                      const Scorer::TakeLogits& take) {
    std::vector<float> rows;
    for (const Completion& each : completions) {
      for (std::size_t at = 0; at < each.ids.size(); ++at) {
        const std::vector<float>& row = table[at == 0 ? each.prompt_ids.back() : each.ids[at - 1]];
        rows.insert(rows.end(), row.begin(), row.end());
      }
    }
    take(rows, kVocabulary);
  };
  return {"bigrams", score, sampling, {0}};
}

Log Bigrams::sample(const Sampling& sampling, std::size_t count, std::uint64_t seed,
                    bool with_logprobs) const {
  constexpr std::size_t kLength = 12;
  constexpr std::uint32_t kPrompts = 3;
  std::mt19937_64 random(seed);
  std::map<std::uint32_t, std::discrete_distribution<std::uint32_t>> laws;
  std::vector<Completion> completions(count);
  for (Completion& each : completions) {
    auto token = static_cast<std::uint32_t>(1 + random() % kPrompts);
    each.prompt_ids = {token};
    while (each.ids.size() < kLength) {
      if (!laws.contains(token)) {
        const std::vector<double> chances = chances_from(logits[token], sampling);
        laws[token] = {chances.begin(), chances.end()};
      }
      auto& law = laws[token];
      token = law(random);
      if (token == 0) break;
      each.ids.push_back(token);
      if (with_logprobs)
        each.logprobs.push_back(static_cast<float>(std::log(law.probabilities()[token])));
    }
  }
  return log_from_completions(std::move(completions), "completions");
}

}  // namespace tracegap::test
