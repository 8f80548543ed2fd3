// The tests of a language model's completions: against a scorer, or against other completions.
#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "host/api/runs.hpp"
#include "host/core/checks.hpp"
#include "host/core/text.hpp"
#include "host/methods/recorded/collector.hpp"
#include "host/methods/tokens/kernel_test.hpp"
#include "host/methods/tokens/paired.hpp"
#include "host/methods/tokens/scored_test.hpp"
#include "host/stats/verdict.hpp"

namespace tracegap {
namespace tokens {
namespace {

using Stores = std::array<std::optional<recorded::EpisodeStore>, 2>;

/// With no budget: the tokens from a sampler against a scorer, and the completions from each of
/// two.
constexpr u64 kDefaultTokens = 20'000;
constexpr u64 kDefaultCompletions = 1000;
constexpr u64 kFirstCompletions = 8;
constexpr u64 kMostCompletionsAtOnce = 256;
/// Fewer would not show a gross difference.
constexpr u64 kLeastTokensToPass = 30;
/// What the kernel test is allowed for each.
constexpr u64 kBytesPerToken = 2048;
/// Of alpha, for two sides with no scorer. The kernel test has the rest.
constexpr double kPairedShare = 0.05;
constexpr double kHistoriesShare = 0.1;

class CompletionsRun {
 public:
  CompletionsRun(const PairJob& job, Stores stores, RunContext& context)
      : systems_{&job.first, &job.second},
        options_(job.options),
        settings_{options_.alpha, std::max(options_.logit_tolerance, kLeastTolerance),
                  options_.greedy, options_.max_memory, options_.threads},
        has_budget_(job.has_budget()),
        stores_(std::move(stores)),
        context_(context) {}

  Comparison run() && {
    require(systems_[0]->can(&Abilities::draw) || systems_[1]->can(&Abilities::draw),
            "two scorers draw nothing. Compare one with a log of the other's completions.");
    const std::array<u64, 2> seeds = recorded::seeds_for(systems_, options_.seed);
    for (u32 side = 0; side < 2; ++side) {
      if (stores_[side] || !systems_[side]->can(&Abilities::draw)) continue;
      // Two logs must keep the same prompts.
      const bool is_cut = systems_[side]->log() == nullptr || systems_[1 - side]->log() == nullptr;
      stores_[side].emplace(
          *systems_[side], is_cut ? options_.episodes : std::nullopt, seeds[side],
          [&] { return context_.goes_on(); }, kFirstCompletions);
    }
    result_.stopped = grows(0) || grows(1) ? Stop::kEpisodes : Stop::kEndOfLog;
    if (stores_[0] && stores_[1]) {
      test_samples();
    } else {
      test_against(stores_[0] ? 1 : 0);
    }
    if (result_.p_value <= options_.alpha) result_.verdict = Verdict::kDifferent;
    if (result_.verdict == Verdict::kUndetected && result_.steps < kLeastTokensToPass)
      doubt_ =
          "Too few tokens were compared to find even a gross difference. Give more completions, or "
          "more time.";
    if (result_.verdict == Verdict::kUndetected && !doubt_.empty())
      stats::withdraw_verdict(result_, doubt_);
    if (options_.within) judge_size(*options_.within);
    result_.tokens = std::move(found_);
    result_.method = Method::kTransitions;
    result_.process_steps = result_.steps;
    result_.interrupted = context_.interrupted() || failure_;
    result_.live = true;
    result_.device_detail = "completions";
    result_.seconds = context_.elapsed();
    if (failure_) stats::throw_failure(*failure_, std::move(result_));
    return std::move(result_);
  }

 private:
  [[nodiscard]] recorded::EpisodeStore& store_of(u32 side) {
    std::optional<recorded::EpisodeStore>& store = stores_[side];
    if (!store) throw std::logic_error("a scorer has no completions");
    return *store;
  }
  [[nodiscard]] bool grows(u32 side) const { return systems_[side]->sampler() != nullptr; }
  /// What has been drawn is worth testing, even past the time limit.
  [[nodiscard]] std::function<bool()> until_interrupted() const {
    return [this] { return context_.goes_on() || !context_.interrupted(); };
  }

  [[nodiscard]] static std::vector<Completion> completions_from(const recorded::EpisodeStore& store,
                                                                u32 first) {
    std::vector<Completion> all;
    for (u32 i = first; i < store.size(); ++i)
      all.push_back(logs::completion_of(store.parts()[store[i].part], store[i].index));
    return all;
  }

  /// Returns false if a budget has run out.
  bool may_go_on() {
    if (!context_.goes_on(recorded::kDrawingShareOfTime)) {
      result_.stopped = context_.why_stopped(Stop::kTimeLimit);
    } else if (context_.steps_left() == 0) {
      result_.stopped = options_.steps ? Stop::kSteps : Stop::kEpisodes;
    } else {
      return !failure_;
    }
    return false;
  }

  /// Draws up to so many, or as many as are likely to fit the budgets. What was drawn before a
  /// failure still counts.
  void draw(recorded::EpisodeStore& store, u64 wanted) {
    const double tokens_each = static_cast<double>(context_.steps + 1) / store.size();
    const double fitting =
        std::min(context_.seconds_left() / 4 / store.seconds_each(),
                 std::ceil(static_cast<double>(context_.steps_left()) / tokens_each));
    try {
      store.draw(static_cast<u64>(std::clamp(fitting, 1.0, static_cast<double>(wanted))),
                 [&] { return context_.goes_on(); });
    } catch (const Error& error) {
      if (context_.report() && context_.goes_on()) failure_ = error.what();
    }
  }

  void test_against(u32 reference) {
    const u32 side = 1 - reference;
    recorded::EpisodeStore& store = store_of(side);
    ScoredTest test(*systems_[reference]->scorer(), settings_);
    context_.most_steps = options_.steps.value_or(
        grows(side) && !has_budget_ ? kDefaultTokens : RunContext::kUnlimited);
    const auto wants_more = [&] {
      context_.steps = test.tokens();
      if (options_.early_stop && !options_.within && test.p_value() <= options_.alpha)
        result_.stopped = Stop::kVerdict;
      if (test.is_full()) result_.stopped = Stop::kMemoryLimit;
      return result_.stopped != Stop::kVerdict && !test.is_full() && may_go_on();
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
        const u64 wanted = options_.early_stop ? batch_after(done) : kMostCompletionsAtOnce;
        for (; done < store.size() && batch.size() < wanted && tokens < context_.steps_left();
             ++done) {
          const auto [part, index] = store[order[done - first]];
          Completion& each = batch.emplace_back(logs::completion_of(store.parts()[part], index));
          test.tokenize(each, systems_[side]->name());
          if (each.ids.size() > horizon_) each.was_cut = true;
          each.ids.resize(std::min(each.ids.size(), horizon_));
          tokens += each.ids.size();
        }
        test.read(std::move(batch), wants_more);
      }
      // Completions that are all empty would never use up a budget of tokens.
      const u64 most = options_.episodes.value_or(test.tokens() + kDefaultTokens);
      if (grows(side) && done < most && wants_more())
        draw(store, std::min(batch_after(done), most - done));
    }
    if (!grows(side) && result_.stopped != Stop::kEndOfLog && result_.stopped != Stop::kVerdict &&
        test.tokens() < store.steps({}))
      result_.shortfall = fmt::format("Only a random {} of the {} completions were read.",
                                      grouped(test.completions()), grouped(store.size()));
    found_ = test.conclude(result_, options_.within.has_value(), until_interrupted());
    if (auto& first = found_.first_token; first && reference == 1)
      std::swap(first->tokens[0], first->tokens[1]);
    doubt_ = test.doubt();
    result_.episodes = test.completions();
    result_.steps = test.tokens();
  }

  /// Under `early_stop`, growing sides are looked at whenever they have grown fourfold.
  [[nodiscard]] std::vector<u64> sizes() const {
    constexpr u64 kLeastLook = 32;
    constexpr u64 kMostCompletions = 100'000;
    u64 full = options_.steps || options_.time_limit ? kMostCompletions : kDefaultCompletions;
    for (const auto& store : stores_) {
      if (store && !store->can_grow())
        full = std::clamp<u64>(2 * u64{store->size()}, 2 * kLeastLook, kMostCompletions);
    }
    std::vector<u64> all{options_.episodes.value_or(full)};
    while (options_.early_stop && (grows(0) || grows(1)) && all.front() / 4 >= kLeastLook)
      all.insert(all.begin(), all.front() / 4);
    return all;
  }

  void test_samples() {
    std::array<std::vector<Completion>, 2> sides;
    const auto take_in = [&](u32 side) {
      for (Completion& each :
           completions_from(store_of(side), static_cast<u32>(sides[side].size()))) {
        context_.steps += logs::units_of(each, logs::best_form(each)).size();
        bytes_ += logs::bytes_of(each);
        sides[side].push_back(std::move(each));
      }
    };
    for (const u32 side : {0U, 1U}) take_in(side);
    const std::vector<u64> looks = sizes();
    stats::Ledger alpha(options_.alpha);
    for (const u64 size : looks) {
      const auto is_short = [&](u32 side) { return grows(side) && sides[side].size() < size; };
      bool is_last = size == looks.back();
      while (is_short(0) || is_short(1)) {
        if (bytes_ > options_.max_memory / 16) result_.stopped = Stop::kMemoryLimit;
        if (result_.stopped == Stop::kMemoryLimit || !may_go_on()) {
          is_last = true;
          break;
        }
        const u32 side =
            is_short(0) && (!is_short(1) || sides[0].size() <= sides[1].size()) ? 0 : 1;
        draw(store_of(side),
             std::min({size - sides[side].size(), sides[side].size(), kMostCompletionsAtOnce}));
        take_in(side);
      }
      look_at(Samples(sides, {systems_[0]->name(), systems_[1]->name()}, horizon_),
              alpha.take(1 / static_cast<double>(looks.size())));
      if (result_.p_value <= options_.alpha && !is_last) result_.stopped = Stop::kVerdict;
      if (result_.p_value <= options_.alpha || is_last) break;
    }
    result_.episodes = sides[0].size() + sides[1].size();
    result_.steps = context_.steps;
    if (result_.p_value <= options_.alpha) result_.found_after = result_.steps;
  }

  void look_at(Samples samples, stats::Ledger alpha) {
    found_ = {};
    result_.notes.clear();
    doubt_.clear();
    if (samples.unmatched > 0)
      result_.notes.push_back(
          grouped(samples.unmatched) +
          " completions have a prompt that the other side lacks, and were left out.");
    std::vector<Outcome> outcomes;
    Gaps gaps(settings_.tolerance, alpha.take(kPairedShare));
    const bool is_rescored = pair_logprobs(samples, gaps);
    if (gaps.tokens() > 0) {
      const auto [value, low, high] = gaps.kl(options_.alpha);
      found_ = {{"logprobs"}, value, {{low, high}}};
      outcomes.push_back(gaps.outcome(logs::prompt_label));
    }
    const Partings partings =
        find_partings(samples, options_.greedy, settings_.tolerance, alpha.take(kPairedShare));
    if (samples.by_prompt.empty()) {
      doubt_ = "The sides have no prompt in common. Prompts must be the same to the letter.";
    } else if (partings.is_greedy || partings.looks_greedy) {
      found_.tests.emplace_back("greedy");
      found_.first_token = partings.first;
      found_.could_miss = "what moves no token from first place by more than `logit_tolerance`";
      if (partings.is_greedy) outcomes.push_back(partings.outcome);
      if (partings.of_unknown_margin > 0 || partings.outcome.p_value <= options_.alpha) {
        doubt_ = fmt::format(
            "The outputs part for {} of {} prompts. {}", grouped(partings.count),
            grouped(samples.by_prompt.size()),
            partings.is_greedy
                ? "Near ties part correct engines too. Record logprobs to tell, or give "
                  "`logit_tolerance=0`."
                : "Cold sampling parts equal engines too. If both were greedy, give `greedy`.");
      }
    } else {
      if (const auto note = samples.cut_to_one_limit()) result_.notes.push_back(*note);
      if (const auto note = samples.thin_to(options_.max_memory / kBytesPerToken, options_.seed))
        result_.notes.push_back(*note);
      found_.tests.insert(found_.tests.end(), {"histories", "kernel"});
      found_.could_miss =
          "much that a Scorer or a LanguageModel would find. If both were greedy, give `greedy`";
      outcomes.push_back({by_histories(samples, alpha.take(kHistoriesShare))});
      const stats::Ledger rest = alpha.take_rest();
      const auto kernel = kernel_test(samples, rest, options_.seed, until_interrupted());
      if (kernel) outcomes.push_back(*kernel);
      if (!kernel) doubt_ = "The run was interrupted before the test had ended.";
      if (!kernel_can_reject(samples, rest.level()))
        doubt_ =
            "Too few completions share a prompt to find even a gross difference. Give some tens on "
            "each side.";
    }
    // Two sides' log-probabilities say nothing of how they sampled from them.
    if (is_rescored && options_.within && found_.kl_interval)
      result_.upper_bound = (*found_.kl_interval)[1];
    if (!is_rescored && !gaps.found_after()) {
      found_.kl_per_token.reset();
      found_.kl_interval.reset();
    }
    for (const Outcome& outcome : outcomes) {
      result_.p_value = std::min(result_.p_value, outcome.p_value);
      if (outcome.p_value > options_.alpha) continue;
      result_.causes.insert(result_.causes.end(), outcome.causes.begin(), outcome.causes.end());
      if (found_.passages.empty())
        locate(
            outcome.marked, [&](const Completion& it) { return samples.spelled(it); },
            logs::prompt_label, found_);
    }
  }

  /// The test that any two logs get, with the prompt as an action, which is a condition.
  [[nodiscard]] double by_histories(const Samples& samples, stats::Ledger alpha) const {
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
                        .seed = options_.seed,
                        .method = Method::kConditioned,
                        .threads = options_.threads,
                        .max_memory = options_.max_memory,
                        .independent = true}},
                      log_of(columns[0]),
                      log_of(columns[1])};
    const Comparison result = run_job(job);
    return result.verdict == Verdict::kUndecided ? 1 : alpha.adjusted(result.p_value);
  }

  void judge_size(double within) {
    if (result_.verdict == Verdict::kUndecided) return;
    const double low = found_.kl_interval.value_or(std::array{0.0, 0.0})[0];
    const double high = result_.upper_bound.value_or(HUGE_VAL);
    if (std::isinf(high)) result_.upper_bound.reset();
    result_.verdict = low > within ? Verdict::kDifferent : Verdict::kClose;
    if (low > within || high < within) return;
    stats::withdraw_verdict(
        result_,
        std::isinf(high)
            ? "Nothing here bounds the KL a token. That takes two sides' logprobs of the same "
              "completions, or a scorer with logprobs or some tens of completions of each prompt."
            : fmt::format("The KL a token is only shown to be below {:.2g}. More "
                          "completions of each prompt, or logprobs, lower that.",
                          high));
  }

  std::array<const AnySystem*, 2> systems_;
  const CompareOptions& options_;
  TokenSettings settings_;
  bool has_budget_;
  std::size_t horizon_ = options_.horizon.value_or(~u32{0});
  Stores stores_;
  RunContext& context_;
  u64 bytes_ = 0;
  /// Why it may not pass, if it may not.
  std::string doubt_;
  std::optional<std::string> failure_;
  TokenComparison found_;
  Comparison result_;
};

}  // namespace
}  // namespace tokens

Comparison run_completions(const PairJob& job,
                           std::array<std::optional<recorded::EpisodeStore>, 2> stores,
                           RunContext& context) {
  context.most_steps = job.options.steps.value_or(RunContext::kUnlimited);
  return tokens::CompletionsRun(job, std::move(stores), context).run();
}

Comparison run_completions(const PairJob& job, Plan& /*plan*/) {
  const auto& on_progress = job.options.on_progress;
  RunContext context(job.options.time_limit, std::nullopt, [&] {
    return !on_progress || on_progress({0, 1, false, context.steps, context.spent_share()});
  });
  return run_completions(job, {}, context);
}

}  // namespace tracegap
