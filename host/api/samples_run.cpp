// Two sides' completions, with no scorer.
#include <fmt/format.h>

#include <algorithm>

#include "host/api/completions_run.hpp"
#include "host/core/text.hpp"
#include "host/methods/tokens/kernel_test.hpp"
#include "host/methods/tokens/paired.hpp"

namespace tracegap::tokens {
namespace {

/// From each of two samplers, with no budget.
constexpr u64 kDefaultCompletions = 1000;
/// What the kernel test is allowed for each.
constexpr u64 kBytesPerToken = 2048;
/// Of alpha. The kernel test has the rest.
constexpr double kPairedShare = 0.05;
constexpr double kHistoriesShare = 0.1;

/// Under `early_stop`, growing sides are looked at whenever they have grown fourfold.
std::vector<u64> sizes(const CompletionsRun& run) {
  constexpr u64 kLeastLook = 32;
  constexpr u64 kMostCompletions = 100'000;
  u64 full = run.options.steps || run.options.time_limit ? kMostCompletions : kDefaultCompletions;
  for (const auto& store : run.stores) {
    if (store && !store->can_grow())
      full = std::clamp<u64>(2 * u64{store->size()}, 2 * kLeastLook, kMostCompletions);
  }
  std::vector<u64> all{run.options.episodes.value_or(full)};
  while (run.options.early_stop && (run.grows(0) || run.grows(1)) && all.front() / 4 >= kLeastLook)
    all.insert(all.begin(), all.front() / 4);
  return all;
}

/// The test that any two logs get, with the prompt as an action, which is a condition.
double by_histories(const CompareOptions& options, const Samples& samples, stats::Ledger alpha) {
  // By side: the episode, the action and the observation.
  std::array<std::array<std::vector<double>, 3>, 2> columns;
  // Logs with no observation in common are refused as misspelled, so both get one more episode.
  columns.fill({{{0}, {static_cast<double>(samples.by_prompt.size())}, {0}}});
  double episode = 0;
  for (std::size_t prompt = 0; prompt < samples.by_prompt.size(); ++prompt) {
    for (const auto& [completion, side, units] : samples.by_prompt[prompt]) {
      ++episode;
      for (std::size_t at = 0; at < units.size(); ++at) {
        // Words are numbered as they come, so the size of a number would tell the side.
        const std::array row{episode, static_cast<double>(at == 0 ? prompt : 0),
                             static_cast<double>(static_cast<u32>(hashed(0, units[at])))};
        for (std::size_t i = 0; i < row.size(); ++i) columns[side][i].push_back(row[i]);
      }
    }
  }
  const auto log_of = [](const auto& it) {
    return log_from_columns({{"episode", it[0]}, {"action", it[1]}, {"observation", it[2]}}, "",
                            {.layout = Layout::kAfter});
  };
  const PairJob job{{{.alpha = alpha.level(),
                      .seed = options.seed,
                      .method = Method::kConditioned,
                      .threads = options.threads,
                      .max_memory = options.max_memory,
                      .independent = true}},
                    log_of(columns[0]),
                    log_of(columns[1])};
  const Comparison result = run_job(job);
  return result.verdict == Verdict::kUndecided ? 1 : alpha.adjusted(result.p_value);
}

void look_at(CompletionsRun& run, Samples samples, stats::Ledger alpha) {
  run.found = {};
  run.result.notes.clear();
  run.doubt.clear();
  if (samples.unmatched > 0)
    run.result.notes.push_back(
        grouped(samples.unmatched) +
        " completions have a prompt that the other side lacks, and were left out.");
  std::vector<Outcome> outcomes;
  Gaps gaps(run.settings.tolerance, alpha.take(kPairedShare));
  const bool is_rescored = pair_logprobs(samples, gaps);
  if (gaps.tokens() > 0) {
    const auto [value, low, high] = gaps.kl(run.options.alpha);
    run.found = {{"logprobs"}, value, {{low, high}}};
    outcomes.push_back(gaps.outcome(logs::prompt_label));
  }
  const Partings partings =
      find_partings(samples, run.options.greedy, run.settings.tolerance, alpha.take(kPairedShare));
  if (samples.by_prompt.empty()) {
    run.doubt = "The sides have no prompt in common. Prompts must be the same to the letter.";
  } else if (partings.is_greedy || partings.looks_greedy) {
    run.found.tests.emplace_back("greedy");
    run.found.first_token = partings.first;
    run.found.could_miss = "what moves no token from first place by more than `logit_tolerance`";
    if (partings.is_greedy) outcomes.push_back(partings.outcome);
    if (partings.of_unknown_margin > 0 || partings.outcome.p_value <= run.options.alpha) {
      run.doubt = fmt::format(
          "The outputs part for {} of {} prompts. {}", grouped(partings.count),
          grouped(samples.by_prompt.size()),
          partings.is_greedy
              ? "Near ties part correct engines too. Record logprobs to tell, or give "
                "`logit_tolerance=0`."
              : "Cold sampling parts equal engines too. If both were greedy, give `greedy`.");
    }
  } else {
    if (const auto note = samples.cut_to_one_limit()) run.result.notes.push_back(*note);
    if (const auto note =
            samples.thin_to(run.options.max_memory / kBytesPerToken, run.options.seed))
      run.result.notes.push_back(*note);
    run.found.tests.insert(run.found.tests.end(), {"histories", "kernel"});
    run.found.could_miss =
        "much that a Scorer or a LanguageModel would find. If both were greedy, give `greedy`";
    outcomes.push_back({by_histories(run.options, samples, alpha.take(kHistoriesShare))});
    const stats::Ledger rest = alpha.take_rest();
    const auto kernel = kernel_test(samples, rest, run.options.seed, run.until_interrupted());
    if (kernel) outcomes.push_back(*kernel);
    if (!kernel) run.doubt = "The run was interrupted before the test had ended.";
    if (!kernel_can_reject(samples, rest.level()))
      run.doubt =
          "Too few completions share a prompt to find even a gross difference. Give some tens on "
          "each side.";
  }
  // Two sides' log-probabilities say nothing of how they sampled from them.
  if (is_rescored && run.options.within && run.found.kl_interval)
    run.result.upper_bound = (*run.found.kl_interval)[1];
  if (!is_rescored && !gaps.found_after()) {
    run.found.kl_per_token.reset();
    run.found.kl_interval.reset();
  }
  for (const Outcome& outcome : outcomes) {
    run.result.p_value = std::min(run.result.p_value, outcome.p_value);
    if (outcome.p_value > run.options.alpha) continue;
    run.result.causes.insert(run.result.causes.end(), outcome.causes.begin(), outcome.causes.end());
    if (run.found.passages.empty())
      locate(
          outcome.marked, [&](const Completion& it) { return samples.spelled(it); },
          logs::prompt_label, run.found);
  }
}

}  // namespace

void test_samples(CompletionsRun& run) {
  u64 bytes = 0;
  std::array<std::vector<Completion>, 2> sides;
  const auto take_in = [&](u32 side) {
    const recorded::EpisodeStore& store = run.store_of(side);
    for (auto i = static_cast<u32>(sides[side].size()); i < store.size(); ++i) {
      Completion each = logs::completion_of(store.parts()[store[i].part], store[i].index);
      run.context.steps += logs::units_of(each, logs::best_form(each)).size();
      bytes += logs::bytes_of(each);
      sides[side].push_back(std::move(each));
    }
  };
  for (const u32 side : {0U, 1U}) take_in(side);
  const std::vector<u64> looks = sizes(run);
  stats::Ledger alpha(run.options.alpha);
  for (const u64 size : looks) {
    const auto is_short = [&](u32 side) { return run.grows(side) && sides[side].size() < size; };
    bool is_last = size == looks.back();
    while (is_short(0) || is_short(1)) {
      if (bytes > run.options.max_memory / 16) run.result.stopped = Stop::kMemoryLimit;
      if (run.result.stopped == Stop::kMemoryLimit || !run.may_go_on()) {
        is_last = true;
        break;
      }
      const u32 side = is_short(0) && (!is_short(1) || sides[0].size() <= sides[1].size()) ? 0 : 1;
      run.draw(run.store_of(side),
               std::min({size - sides[side].size(), sides[side].size(), kMostCompletionsAtOnce}));
      take_in(side);
    }
    look_at(run, Samples(sides, {run.systems[0]->name(), run.systems[1]->name()}, run.horizon),
            alpha.take(1 / static_cast<double>(looks.size())));
    if (run.result.p_value <= run.options.alpha && !is_last) run.result.stopped = Stop::kVerdict;
    if (run.result.p_value <= run.options.alpha || is_last) break;
  }
  run.result.episodes = sides[0].size() + sides[1].size();
  run.result.steps = run.context.steps;
  if (run.result.p_value <= run.options.alpha) run.result.found_after = run.result.steps;
}

}  // namespace tracegap::tokens
