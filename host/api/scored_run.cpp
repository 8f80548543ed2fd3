// Completions against a scorer.
#include <fmt/format.h>

#include <algorithm>

#include "host/api/completions_run.hpp"
#include "host/core/text.hpp"
#include "host/systems/logs/completions.hpp"

namespace tracegap::tokens {

void test_against(u32 reference, CompletionsRun& run) {
  // From a sampler, with no budget.
  constexpr u64 kDefaultTokens = 20'000;
  const u32 side = 1 - reference;
  recorded::EpisodeStore& store = run.store_of(side);
  ScoredTest test(*run.systems[reference]->scorer(), run.settings);
  run.context.most_steps = run.options.steps.value_or(
      run.grows(side) && !run.has_budget ? kDefaultTokens : RunContext::kUnlimited);
  const auto wants_more = [&] {
    run.context.steps = test.tokens();
    if (run.options.early_stop && !run.options.within && test.p_value() <= run.options.alpha)
      run.result.stopped = Stop::kVerdict;
    if (test.is_full()) run.result.stopped = Stop::kMemoryLimit;
    return run.result.stopped != Stop::kVerdict && !test.is_full() && run.may_go_on();
  };
  // The first batches are small, so that an early verdict wastes little.
  const auto batch_after = [&](u64 done) {
    return std::clamp(done / 2, kFirstCompletions / 2, kMostCompletionsAtOnce);
  };
  u32 done = 0;
  while (done < store.size() && wants_more()) {
    const u32 first = done;
    const std::vector<u32> order = store.shuffled(first);
    while (done < store.size() && wants_more()) {
      std::vector<Completion> batch;
      u64 tokens = 0;
      const u64 wanted = run.options.early_stop ? batch_after(done) : kMostCompletionsAtOnce;
      for (; done < store.size() && batch.size() < wanted && tokens < run.context.steps_left();
           ++done) {
        const auto [part, index] = store[order[done - first]];
        Completion& each = batch.emplace_back(logs::completion_of(store.parts()[part], index));
        test.tokenize(each, run.systems[side]->name());
        if (each.ids.size() > run.horizon) each.was_cut = true;
        each.ids.resize(std::min(each.ids.size(), run.horizon));
        tokens += each.ids.size();
      }
      test.read(std::move(batch), wants_more);
    }
    // Completions that are all empty would never use up a budget of tokens.
    const u64 most = run.options.episodes.value_or(test.tokens() + kDefaultTokens);
    if (run.grows(side) && done < most && wants_more())
      run.draw(store, std::min(batch_after(done), most - done));
  }
  if (!run.grows(side) && run.result.stopped != Stop::kEndOfLog &&
      run.result.stopped != Stop::kVerdict && test.tokens() < store.steps({}))
    run.result.shortfall = fmt::format("Only a random {} of the {} completions were read.",
                                       grouped(test.completions()), grouped(store.size()));
  run.found = test.conclude(run.result, run.options.within.has_value(), run.until_interrupted());
  if (auto& first = run.found.first_token; first && reference == 1)
    std::swap(first->tokens[0], first->tokens[1]);
  run.doubt = test.doubt();
  run.result.episodes = test.completions();
  run.result.steps = test.tokens();
}

}  // namespace tracegap::tokens
