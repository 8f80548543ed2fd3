#include "host/belief/bounds/narrower.hpp"

#include <algorithm>
#include <deque>
#include <future>
#include <memory>

#include "host/belief/bounds/seeds.hpp"
#include "host/belief/search/search.hpp"
#include "host/core/stopwatch.hpp"

namespace tracegap {
namespace {

/// Enough for the graph to settle most small models. Turns double from there, up to a part of the
/// time.
constexpr double kFirstTurnSeconds = 0.02;
constexpr double kLongestTurnShare = 0.12;
/// For the bounds on what a graph has not expanded, which are of no use unless they are finished.
constexpr double kTurnsToPrepare = 4;
/// Of the two that share the CPU, the one that gains less gets this part of a turn.
constexpr double kLesserTurn = 0.25;
/// A search whose last passes added less than this share has found what it will.
constexpr double kStalledGain = 1e-4;
/// A lead of less than this share is rounding.
constexpr double kLeastLead = 1e-9;
/// Below this many histories a second for each thread, episodes see more than the search does.
constexpr double kSlowSearchRate = 1000;
/// A node of the graph costs as much as dozens of histories, and is never the GPU's work. So under
/// a budget it gets only what settles small models, and one node more for so many histories.
constexpr u64 kLeastGraphNodes = 128;
constexpr u64 kHistoriesPerGraphNode = 1024;
/// The filters' tables get a part of the memory, and no more than fills in a part of the time.
constexpr u64 kMemoryPerTableByte = 3;
constexpr double kTableBytesPerSecond = 4e8;
/// The search's speed is believed after so many seconds.
constexpr double kSecondsToTime = 0.005;

struct Inquiry {
  const ValueQuestion& question;
  Scoring scoring;
  std::unique_ptr<Predictors> systems{};
  u64 spare_bytes = 0;
  std::unique_ptr<BeliefGraph> graph{};
  /// The search's, as of its last turn, so that the graph can look while a GPU is at work.
  double found = 0;
  bool favours_search = true;
  bool is_open = true;
  bool is_answered = false;

  [[nodiscard]] bool search_leads() const {
    return !graph || found > graph->root().lower * (1 + kLeastLead);
  }
  [[nodiscard]] double lower() const { return search_leads() ? found : graph->root().lower; }
  [[nodiscard]] double upper() const {
    return graph ? std::max(graph->root().upper, lower()) : scoring.most();
  }
  [[nodiscard]] Estimate bounds() const {
    return scoring.widened(lower(), upper(), question.steps);
  }
  bool check() { return is_answered = question.is_answered(lower(), upper(), bounds()); }
};

class Narrower {
 public:
  Narrower(std::span<const ValueQuestion> questions, const NarrowingLimits& allowance,
           GpuBroker& broker, const kernels::Workers& workers)
      : allowance_(allowance),
        broker_(broker),
        workers_(workers),
        longest_turn_(allowance.histories ? kInfinite : allowance.seconds * kLongestTurnShare),
        turn_(allowance.histories ? kInfinite : std::min(kFirstTurnSeconds, longest_turn_)) {
    for (const ValueQuestion& question : questions) {
      open_.push_back(static_cast<u32>(inquiries_.size()));
      inquiries_.emplace_back(question,
                              Scoring(question.systems->pair(), question.measure, question.gamma));
    }
  }

  std::vector<ValueAnswer> run() && {
    tabulate();
    belief::BeliefSearch search(subjects(), search_bytes_, allowance_.histories, workers_);
    search_ = &search;
    search.seed(
        [&](u32 pair) {
          return first_seeds(inquiries_[pair].question, *inquiries_[pair].systems, allowance_);
        },
        for_seconds(longest_turn_ * crowding()));
    for (const u32 pair : open_) inquiries_[pair].found = search.lower(pair);
    // The first turn comes even with no time left: it values the first step.
    do {
      take_turns();
      turn_ = std::min(2 * turn_, longest_turn_);
    } while (!open_.empty() && keep_going() && !is_slow());
    return conclude();
  }

 private:
  void tabulate() {
    const auto make = [&](Inquiry& inquiry, const Predictors* earlier) {
      const ValueQuestion& question = inquiry.question;
      u64 bytes = question.max_bytes / kMemoryPerTableByte;
      if (!allowance_.histories) {
        const double seconds = question.is_brief ? turn_ : std::max(allowance_.seconds, 0.0);
        bytes =
            static_cast<u64>(std::min(seconds * kTableBytesPerSecond, static_cast<double>(bytes)));
      }
      inquiry.systems =
          std::make_unique<Predictors>(question.systems->tabulated(bytes, workers_, earlier));
      inquiry.spare_bytes = question.max_bytes - inquiry.systems->bytes();
      return inquiry.systems.get();
    };
    const Predictors* earlier = make(inquiries_.front(), nullptr);
    for_each(std::span(open_).subspan(1), [&](Inquiry& inquiry) { make(inquiry, earlier); });
    for (const Inquiry& inquiry : inquiries_) {
      search_bytes_ += inquiry.spare_bytes / 2;
      table_bytes_ += inquiry.question.max_bytes - inquiry.spare_bytes;
    }
  }

  std::vector<belief::Subject> subjects() const {
    std::vector<belief::Subject> subjects;
    subjects.reserve(inquiries_.size());
    for (const Inquiry& inquiry : inquiries_) {
      subjects.push_back({inquiry.systems.get(), inquiry.scoring, inquiry.question.steps});
    }
    return subjects;
  }

  /// One pair alone has all the threads.
  template <class Work>
  void for_each(std::span<const u32> pairs, Work work) {
    workers_.for_ranges(pairs.size(), 1, [&](std::size_t i, std::size_t, std::size_t) {
      work(inquiries_[pairs[i]]);
    });
  }

  /// The open pairs that share a thread. Their clock runs that much slower.
  [[nodiscard]] double crowding() const {
    return std::max(1.0, static_cast<double>(open_.size()) / static_cast<double>(workers_.size()));
  }
  [[nodiscard]] double seconds() const { return seconds_ + since_.seconds() / crowding(); }

  [[nodiscard]] bool keep_going() const {
    if (allowance_.histories) return allowance_.keep_going(budget_share_);
    const double share = allowance_.seconds > 0 ? seconds() / allowance_.seconds : 1;
    return allowance_.keep_going(std::min(share, 1.0)) && share < 1;
  }

  [[nodiscard]] std::function<bool()> for_seconds(double seconds) const {
    return [this, seconds, turn = Stopwatch()] { return keep_going() && turn.seconds() < seconds; };
  }

  [[nodiscard]] bool graph_can_go_on(const Inquiry& inquiry) const {
    return !inquiry.graph || (inquiry.graph->can_refine() && !has_spent_budget(*inquiry.graph));
  }

  [[nodiscard]] bool has_spent_budget(const BeliefGraph& graph) const {
    return allowance_.histories &&
           graph.expanded() >= kLeastGraphNodes + *allowance_.histories / kHistoriesPerGraphNode;
  }

  void refine_graphs() {
    for_each(open_, [&](Inquiry& inquiry) {
      const ValueQuestion& question = inquiry.question;
      if (!inquiry.graph) {
        inquiry.graph = std::make_unique<BeliefGraph>(
            *inquiry.systems,
            BeliefGraph::Setting{question.steps, question.gamma, nullptr, inquiry.spare_bytes / 2,
                                 question.measure},
            workers_, for_seconds(question.is_brief ? turn_ : kTurnsToPrepare * longest_turn_));
      }
      BeliefGraph& graph = *inquiry.graph;
      const bool yields = !search_->is_on_gpu() && inquiry.favours_search && search_seconds_ > 0;
      const auto in_turn = for_seconds(turn_ * (yields ? kLesserTurn : 1));
      const auto goes_on = [&] {
        return !inquiry.check() && !has_spent_budget(graph) && in_turn();
      };
      while (graph.can_refine() && goes_on() && graph.refine(goes_on)) continue;
    });
  }

  /// Under a budget a turn is one pass, so that the clock decides nothing.
  void run_passes(double seconds) {
    const Stopwatch stopwatch;
    const auto in_turn = for_seconds(seconds);
    const auto can_go_on = [&](u32 pair) { return search_->can_go_on(pair); };
    do {
      if (std::ranges::none_of(open_, can_go_on)) break;
      search_->run_pass(in_turn);
    } while (!allowance_.histories && in_turn());
    search_seconds_ += stopwatch.seconds();
  }

  template <class Work>
  void on_either_device(Work work) {
    try {
      work();
    } catch (const kernels::GpuError& error) {
      search_->return_to_cpu();
      broker_.on_failure(error);
    }
  }

  void take_turns() {
    if (search_->is_on_gpu()) {
      on_either_device([&] {
        // The cores are free for the upper bounds meanwhile.
        auto searching = std::async(std::launch::async, [&] { run_passes(turn_ * crowding()); });
        refine_graphs();
        while (searching.wait_for(std::chrono::milliseconds(10)) != std::future_status::ready)
          static_cast<void>(keep_going());
        searching.get();
      });
      return review();
    }
    refine_graphs();
    review();
    if (open_.empty()) return;
    on_either_device([&] {
      if (kernels::Gpu* gpu = broker_.gpu_for(outlook()))
        search_->move_to(*gpu, broker_.gpu_bytes(search_bytes_));
      const bool is_favoured =
          std::ranges::any_of(open_, [&](u32 pair) { return inquiries_[pair].favours_search; });
      run_passes(turn_ * crowding() * (is_favoured ? 1 : kLesserTurn));
    });
    for (const u32 pair : open_) inquiries_[pair].is_open = !inquiries_[pair].question.is_brief;
    review();
  }

  /// Takes in what the search has found, and closes the inquiries that are done.
  void review() {
    seconds_ = seconds();
    since_ = {};
    double spent = 0;
    std::erase_if(open_, [&](u32 pair) {
      Inquiry& inquiry = inquiries_[pair];
      const bool can_search = search_->can_go_on(pair);
      inquiry.found = search_->lower(pair);
      inquiry.favours_search = can_search && search_->recent_gain(pair) > kStalledGain &&
                               (inquiry.search_leads() || search_seconds_ == 0);
      if (inquiry.check() || (!can_search && !graph_can_go_on(inquiry))) inquiry.is_open = false;
      if (!inquiry.is_open) search_->retire(pair);
      spent += inquiry.is_open ? static_cast<double>(search_->histories(pair)) : 0;
      return !inquiry.is_open;
    });
    if (!allowance_.histories) return;
    const auto all = static_cast<double>(inquiries_.size());
    budget_share_ = std::min(1.0, 1 - (static_cast<double>(open_.size()) -
                                       spent / static_cast<double>(*allowance_.histories)) /
                                          all);
  }

  [[nodiscard]] double search_rate() const {
    u64 histories = 0;
    for (u32 pair = 0; pair < inquiries_.size(); ++pair) histories += search_->histories(pair);
    return static_cast<double>(histories) / search_seconds_;
  }

  [[nodiscard]] GpuBroker::Outlook outlook() const {
    double left = (allowance_.seconds - seconds()) * crowding();
    if (search_seconds_ < kSecondsToTime) {
      left = 0;
    } else if (allowance_.histories) {
      left = (1 - budget_share_) * static_cast<double>(inquiries_.size()) *
             static_cast<double>(*allowance_.histories) / search_rate();
    }
    const bool gains = allowance_.histories || std::ranges::any_of(open_, [&](u32 pair) {
                         return inquiries_[pair].favours_search;
                       });
    return {search_->suits_gpu(), workers_.size(), gains ? left : 0, table_bytes_};
  }

  [[nodiscard]] bool is_slow() const {
    return !allowance_.histories && allowance_.slow_end && !open_.empty() &&
           seconds() > *allowance_.slow_end * allowance_.seconds && !search_->out_of_memory() &&
           std::ranges::any_of(open_, [&](u32 pair) { return search_->can_go_on(pair); }) &&
           search_rate() < kSlowSearchRate * static_cast<double>(workers_.size());
  }

  [[nodiscard]] Stop why_stopped(u32 pair) const {
    const Inquiry& inquiry = inquiries_[pair];
    if (inquiry.is_answered || inquiry.question.is_brief) return Stop::kTolerance;
    if (inquiry.is_open) return Stop::kTimeLimit;
    if (search_->has_spent_budget(pair)) return Stop::kHistories;
    const BeliefGraph& graph = *inquiry.graph;
    if (graph.out_of_memory() || search_->out_of_memory()) return Stop::kMemoryLimit;
    return has_spent_budget(graph) ? Stop::kHistories : Stop::kTolerance;
  }

  std::vector<ValueAnswer> conclude() {
    std::vector<ValueAnswer> answers(inquiries_.size());
    const bool was_slow = is_slow();
    const double spent = seconds();
    std::vector<belief::BestTester> testers;
    while (testers.empty()) on_either_device([&] { testers = search_->best_testers(); });
    workers_.for_ranges(inquiries_.size(), 1, [&](std::size_t place, std::size_t, std::size_t) {
      const auto pair = static_cast<u32>(place);
      Inquiry& inquiry = inquiries_[pair];
      inquiry.found = search_->lower(pair);
      const bool search_leads = inquiry.search_leads();
      BestTests tests{std::move(testers[pair].policy), {}};
      if (!search_leads) {
        tests = best_tests(*inquiry.graph, *inquiry.systems);
      } else if (auto& weightiest = testers[pair].weightiest) {
        tests.weightiest = completed(std::move(weightiest->first), weightiest->second,
                                     *inquiry.systems, inquiry.scoring);
      }
      answers[pair] = {
          inquiry.bounds(), std::move(tests),       why_stopped(pair), search_->histories(pair),
          search_leads,     search_->was_cut(pair), was_slow,          spent};
      inquiry.graph.reset();
    });
    return answers;
  }

  const NarrowingLimits& allowance_;
  GpuBroker& broker_;
  const kernels::Workers& workers_;
  std::deque<Inquiry> inquiries_;
  std::vector<u32> open_;
  belief::BeliefSearch* search_ = nullptr;
  u64 search_bytes_ = 0;
  u64 table_bytes_ = 0;
  double longest_turn_;
  double turn_;
  double search_seconds_ = 0;
  double budget_share_ = 0;
  /// The pairs' clock stood at `seconds_` when `since_` began.
  double seconds_ = 0;
  Stopwatch since_;
};

}  // namespace

std::vector<ValueAnswer> narrow(std::span<const ValueQuestion> questions,
                                const NarrowingLimits& allowance, GpuBroker& broker,
                                const kernels::Workers& workers) {
  if (questions.empty()) return {};
  return Narrower(questions, allowance, broker, workers).run();
}

}  // namespace tracegap
