#include "host/api/model_diff.hpp"

#include <atomic>
#include <memory>
#include <thread>

#include "host/api/devices/belief_devices.hpp"
#include "host/api/pair_diff.hpp"
#include "host/systems/model/reward_stages.hpp"
#include "tracegap/error.hpp"

namespace tracegap {
namespace {

/// Where beliefs are too large, episodes take over at this part of the narrowing's time.
constexpr double kEpisodesBegin = 0.45;

/// Takes pairs through `diff` side by side: each step for all of them, and then the next.
class GroupDiff {
 public:
  GroupDiff(const Model& first, std::span<const Model> rivals, const DiffOptions& options,
            double seconds)
      : first_(first),
        rivals_(rivals),
        options_(options),
        seconds_(seconds),
        workers_(options.comparing.threads),
        devices_(options.comparing),
        members_(rivals.size()) {}

  std::vector<DiffOutcome> run() && {
    for_each([&](Member& member, const Model& rival) {
      member.stages = reward_stages(first_, rival, options_.comparing.matching);
      member.diff =
          std::make_unique<PairDiff>(first_, rival, with(member.stages.first), seconds_, watcher_);
      member.question = member.diff->prove();
    });
    const bool has_episodes = options_.narrowing.measure == TraceMeasure::kDivergence;
    answer(has_episodes ? std::optional(kEpisodesBegin) : std::nullopt);
    for_each([&](Member& member, const Model&) {
      member.question = member.diff->take_value(std::exchange(member.answer, {}));
    });
    answer(std::nullopt);
    for_each([&](Member& member, const Model& rival) { member.outcome = finish(member, rival); });
    std::vector<DiffOutcome> outcomes;
    outcomes.reserve(members_.size());
    for (Member& member : members_) outcomes.push_back(std::move(member.outcome));
    return outcomes;
  }

 private:
  struct Member {
    RewardStages stages{};
    std::unique_ptr<PairDiff> diff{};
    std::optional<ValueQuestion> question{};
    std::optional<ValueAnswer> answer{};
    DiffOutcome outcome{};
  };

  [[nodiscard]] DiffOptions with(const Matching& matching) const {
    DiffOptions options = options_;
    options.comparing.matching = matching;
    return options;
  }

  /// A pair that fails takes no further part.
  template <class Step>
  void for_each(Step step) {
    workers_.for_ranges(members_.size(), 1, [&](std::size_t place, std::size_t, std::size_t) {
      Member& member = members_[place];
      try {
        if (std::holds_alternative<Diff>(member.outcome)) step(member, rivals_[place]);
        if (member.diff) member.diff->pause();
      } catch (const Error&) {
        member = {.outcome = std::current_exception()};
      }
    });
  }

  [[nodiscard]] bool is_caller() const { return std::this_thread::get_id() == caller_; }

  bool watch(const DiffProgress& progress) {
    if (!interrupted_ && is_caller() && options_.on_progress && !options_.on_progress(progress))
      interrupted_ = true;
    return !interrupted_;
  }

  /// Answers the members' questions.
  void answer(std::optional<double> slow_end) {
    std::vector<Member*> asking;
    std::vector<ValueQuestion> questions;
    double seconds = 0;
    for (Member& member : members_) {
      if (!member.question) continue;
      asking.push_back(&member);
      questions.push_back(*member.question);
      seconds = std::max(seconds, member.diff->seconds_to_narrow());
    }
    const auto keep_going = [&](double share) {
      if (!is_caller()) return !interrupted_;
      return watch(asking.size() == 1 ? asking[0]->diff->progress(share)
                                      : DiffProgress{Verdict::kUndetected, 0, kInfinite, share});
    };
    std::vector<ValueAnswer> answers =
        narrow(questions, {seconds, options_.narrowing.histories, slow_end, keep_going}, devices_,
               workers_);
    for (std::size_t i = 0; i < asking.size(); ++i) asking[i]->answer = std::move(answers[i]);
  }

  /// Where rewards are still to be compared, the pair goes through again alone.
  Diff finish(Member& member, const Model& rival) {
    const auto threads =
        static_cast<unsigned>(std::max<std::size_t>(workers_.size() / members_.size(), 1));
    std::optional<Diff> first_stage = member.diff->finish(member.answer, threads);
    if (first_stage->device_detail.empty()) devices_.describe(*first_stage, workers_.size());
    const double spent = first_stage->seconds;
    const double seconds = std::exchange(member.diff, {})->seconds_left();
    const Stopwatch stopwatch;
    Diff result =
        run_stages_for(seconds, member.stages, [&](const Matching& matching, double left) {
          if (first_stage) return *std::exchange(first_stage, std::nullopt);
          DiffOptions options = with(matching);
          options.comparing.threads = threads;
          options.on_progress = watcher_;
          return diff_models(first_, rival, options, left);
        });
    result.seconds = spent + stopwatch.seconds();
    return result;
  }

  const Model& first_;
  std::span<const Model> rivals_;
  const DiffOptions& options_;
  double seconds_;
  kernels::Workers workers_;
  BeliefDevices devices_;
  std::thread::id caller_ = std::this_thread::get_id();
  std::atomic<bool> interrupted_ = false;
  PairDiff::Watcher watcher_ = [this](const DiffProgress& progress) { return watch(progress); };
  std::vector<Member> members_;
};

}  // namespace

std::vector<DiffOutcome> diff_models(const Model& first, std::span<const Model> rivals,
                                     const DiffOptions& options, double seconds) {
  return GroupDiff(first, rivals, options, seconds).run();
}

Diff diff_models(const Model& first, const Model& second, const DiffOptions& options,
                 double seconds) {
  return result_of(std::move(diff_models(first, std::span(&second, 1), options, seconds).front()));
}

Diff result_of(DiffOutcome outcome) {
  if (const auto* failure = std::get_if<std::exception_ptr>(&outcome))
    std::rethrow_exception(*failure);
  return std::get<Diff>(std::move(outcome));
}

}  // namespace tracegap
