// `compare` and `evaluate` where a side may be a simulator.
#include <utility>

#include "host/base/checks.hpp"
#include "host/estimate/estimator.hpp"
#include "host/live/model_simulator.hpp"
#include "host/live/observation_text.hpp"
#include "host/policy/controller.hpp"
#include "host/sources/controller_script.hpp"
#include "host/sources/live_pair.hpp"

namespace tracegap {
namespace live {
namespace {

/// Fits a policy to the observations that it or its model names, and looks up the others' names as
/// they turn up.
class LiveController final : public Controller {
 public:
  LiveController(const GivenPolicy& policy, const AnySystem& first, const LivePair& pair)
      : pair_(pair), home_(outline_of(first)) {
    known_.actions = pair.alphabet().actions;
    known_.reset_step = pair.alphabet().reset_step;
    known_.own_actions = pair.actions().own[0];
    const auto add = [&](const std::string& name, std::optional<u32> own) {
      if (!names_.add(name)) return;
      known_.observations.push_back(name);
      known_.own_observations.push_back(own);
    };
    for (u32 i = 0; i < home_.observations().size(); ++i) add(home_.observations().name(i), i);
    if (const auto* graph = std::get_if<Policy>(&policy.rule)) {
      for (const std::string& name : graph->observations) add(name, std::nullopt);
    }
    add("", std::nullopt);
    inner_ = make_controller(policy, home_, known_);
  }

  [[nodiscard]] Belief start() const override { return inner_->start(); }
  [[nodiscard]] u32 action(BeliefView memory) const override { return inner_->action(memory); }
  [[nodiscard]] bool goes_on(BeliefView memory, u32 observation) const override {
    return inner_->goes_on(memory, translated(observation));
  }
  [[nodiscard]] Belief advance(BeliefView memory, const IndexedStep& step) const override {
    return inner_->advance(memory, {step.action, translated(step.observation)});
  }

 private:
  [[nodiscard]] u32 translated(u32 observation) const {
    const ObservationEncoder& encoder = pair_.encoder();
    for (const std::string& name :
         policy_names(encoder.observation(observation), encoder.reward_digits())) {
      if (const auto known = names_.find(name)) return *known;
    }
    return static_cast<u32>(known_.observations.size() - 1);
  }

  const LivePair& pair_;
  Model home_;
  AlignedPair known_;
  NameIndex names_;
  std::unique_ptr<Controller> inner_;
};

Comparison run_live(const AnySystem& first, const AnySystem& second, const GivenPolicy* policy,
                    const CompareOptions& options) {
  const Stopwatch stopwatch;
  check_options(options);
  require(options.method != Method::kPaper,
          "`method=paper` needs two models. Leave it out for a simulator.");
  require(options.device != Device::kCuda,
          "`device=cuda` needs two models: a simulator runs where it runs. Leave it out.");
  require(options.sampler != Sampler::kCrowds,
          "`sampler=crowds` needs two models: a simulator takes one step at a time. Leave it out.");
  Progress latest{0, 1, false};
  const auto keep_going = [&](u64 episodes) {
    return !options.on_progress ||
           options.on_progress({episodes, latest.p_value, latest.evaluating});
  };
  LivePair pair(first, second, options, keep_going);
  CompareOptions watched = options;
  watched.on_progress = [&](const Progress& progress) {
    latest = progress;
    return !pair.stopped() && keep_going(progress.episodes);
  };
  const auto script = policy != nullptr
                          ? script_for(std::make_unique<LiveController>(*policy, first, pair))
                          : nullptr;

  Comparison result =
      estimate::run_estimator(pair, watched, kernels::Workers(options.threads), script.get());
  const std::vector<std::string> notes = pair.notes();
  result.notes.insert(result.notes.begin(), notes.begin(), notes.end());
  result.episodes -= pair.skipped();
  if (pair.stopped()) result.estimate.reset();
  if (result.witness) result.witness->sampled = true;
  result.live = true;
  result.device_detail = "live systems, stepped in turn";
  result.seconds = stopwatch.seconds();
  if (const auto& failure = pair.failure()) throw SimulatorError(*failure, std::move(result));
  return result;
}

}  // namespace
}  // namespace live

Comparison compare(const AnySystem& first, const AnySystem& second, const CompareOptions& options) {
  const auto* a = std::get_if<Model>(&first);
  const auto* b = std::get_if<Model>(&second);
  return a != nullptr && b != nullptr ? compare(*a, *b, options)
                                      : live::run_live(first, second, nullptr, options);
}

Comparison evaluate(const AnySystem& first, const AnySystem& second, const GivenPolicy& policy,
                    const CompareOptions& options) {
  const auto* a = std::get_if<Model>(&first);
  const auto* b = std::get_if<Model>(&second);
  return a != nullptr && b != nullptr ? evaluate(*a, *b, policy, options)
                                      : live::run_live(first, second, &policy, options);
}

}  // namespace tracegap
