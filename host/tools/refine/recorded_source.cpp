#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "host/api/job.hpp"
#include "host/core/checks.hpp"
#include "host/core/hashing.hpp"
#include "host/methods/recorded/episodes.hpp"
#include "host/systems/live/observation_text.hpp"
#include "host/tools/refine/em.hpp"
#include "host/tools/refine/source.hpp"

namespace tracegap::refining {
namespace {

using recorded::EpisodeStore;
using recorded::Token;
using recorded::TokenEncoding;

/// A log's episodes are dealt out in a random order, each to learning or to judging.
class RecordedSource final : public Source {
 public:
  RecordedSource(const Model* model, const AnySystem& system, const RefineOptions& options,
                 std::function<bool()> keep_going)
      : first_(model != nullptr ? AnySystem(*model) : system),
        system_(system),
        keep_going_(std::move(keep_going)),
        stock_(system, std::nullopt, hashed(options.seed, 0), keep_going_),
        terms_({&first_, &system},
               {model != nullptr ? std::nullopt : std::optional(stock_), stock_}, options.matching),
        episodes_(terms_, &stock_),
        order_(stock_.shuffled()),
        vocabulary_(
            model != nullptr ? model->observations() : Symbols(std::vector<std::string>()),
            terms_.reads_rewards ? std::optional(options.matching.reward_digits) : std::nullopt),
        setting_{terms_.own_actions, options.horizon, [](u32) { return false; }} {
    require(
        !terms_.is_continuous,
        stock_.front().name() + " holds real numbers, and a model has symbols. Discretise them.");
    episodes_.catch_up();
    for (u32 own = 0; own < terms_.model_tokens.size(); ++own)
      own_.emplace(terms_.model_tokens[own], own);
    // Where endings are not compared, a symbol that only ever ends an episode is still that one.
    for (u32 own = 0; own < terms_.model_tokens.size() && !terms_.compares_endings; ++own)
      own_.emplace(terms_.model_tokens[own] & ~TokenEncoding::kTerminated, own);
  }

  [[nodiscard]] Symbols actions() const override {
    const auto& names = terms_.actions.names();
    return Symbols(std::vector(names.begin(), names.begin() + terms_.actions.declared()));
  }
  [[nodiscard]] Vocabulary& vocabulary() override { return vocabulary_; }
  [[nodiscard]] bool shows_at_reset() const override { return terms_.reset_step; }
  [[nodiscard]] const Guide::Setting& setting() const override { return setting_; }
  [[nodiscard]] std::vector<u32> actions_in(const Witness& /*witness*/) const override {
    return {};
  }

  void gather(u64 count, Guide& /*guide*/, Episodes& episodes) override {
    constexpr u64 kLargestDraw = 4096;
    for (; count > 0; --count, ++spent_.episodes) {
      if (!keep_going_()) throw Interrupted();
      try {
        if (stock_.can_grow() && dealt_ == stock_.size()) {
          stock_.draw(static_cast<u32>(std::min(count, kLargestDraw)), keep_going_);
          episodes_.catch_up();
        }
        episodes.add_row(trace_of(stock_.can_grow() ? dealt_ : order_[dealt_]));
        ++dealt_;
      } catch (const Error& error) {
        throw SourceFailure(error.what());
      }
    }
  }

  Comparison judge(const Model& model, u64 episodes, CompareOptions options) override {
    options.episodes = episodes;
    AnySystem unseen = system_;
    if (!stock_.can_grow()) {
      unseen = logs::part_of(stock_.front(), std::span(order_).subspan(dealt_, episodes));
      dealt_ += static_cast<u32>(episodes);
    }
    try {
      Comparison result =
          run_job({{.options = options, .tests_whole_episodes = true}, model, unseen});
      spent_.episodes += result.episodes;
      spent_.steps += result.steps;
      if (was_cut_ && result.verdict == Verdict::kDifferent) {
        result.notes.push_back(fmt::format(
            "Only each episode's first {} steps were learned from. A larger `horizon` takes more.",
            setting_.horizon));
      }
      return result;
    } catch (const Error& error) {
      spent_.episodes += episodes;
      throw SourceFailure(std::string("the result could not be judged: ") + error.what());
    }
  }

 private:
  u32 symbol_of(Token token, u32 level) {
    const Token shown = token & (2 * TokenEncoding::kTerminated - 1);
    auto known = own_.find(shown);
    if (known == own_.end()) {
      const std::string name(live::without_reward(terms_.name(shown, level)));
      known = own_.emplace(shown, vocabulary_.add_observation(name)).first;
    }
    return vocabulary_.symbol_for(known->second, TokenEncoding::reward_in(token));
  }

  std::vector<IndexedStep> trace_of(u32 episode) {
    const u32 reset = terms_.actions.declared();
    const u32 levels = setting_.horizon + (terms_.reset_step ? 1 : 0);
    was_cut_ = was_cut_ || episodes_.length(episode) > levels;
    std::vector<IndexedStep> trace;
    if (!terms_.reset_step) trace.push_back({reset, 0});
    for (u32 level = 0; level < std::min(episodes_.length(episode), levels); ++level) {
      const auto [action, seen] = episodes_.at(episode, level);
      if (action >= reset) break;
      trace.push_back({terms_.is_reset(level) ? reset : action, symbol_of(seen, level)});
    }
    spent_.steps += trace.size() - 1;
    return trace;
  }

  /// With no model, the system stands in for one.
  AnySystem first_;
  const AnySystem& system_;
  std::function<bool()> keep_going_;
  EpisodeStore stock_;
  TokenEncoding terms_;
  recorded::Episodes episodes_;
  std::vector<u32> order_;
  u32 dealt_ = 0;
  bool was_cut_ = false;
  Vocabulary vocabulary_;
  Guide::Setting setting_;
  /// By a symbol with its ending, the vocabulary's observation.
  std::unordered_map<Token, u32> own_;
};

}  // namespace

std::unique_ptr<Source> recorded_source(const Model* model, const AnySystem& system,
                                        const RefineOptions& options,
                                        std::function<bool()> keep_going) {
  return std::make_unique<RecordedSource>(model, system, options, std::move(keep_going));
}

}  // namespace tracegap::refining
