#include "host/methods/histories/scouting.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/belief/proof/trace_search.hpp"
#include "host/belief/search/search.hpp"
#include "host/methods/tree/counted_tree.hpp"
#include "host/systems/model/filter.hpp"

namespace tracegap::histories {
namespace {

/// A stint of work, in nanoseconds: about a hundredth of a run, whose time grows with the root of
/// its episodes and with the entries of its models.
constexpr double kWorkPerRootEpisode = 200;
constexpr double kWorkPerEntry = 0.5;
constexpr double kLongestStint = 1e7;
/// The most stints before seeking a witness, while the verdict is safe, and while it is not.
constexpr u64 kStintsBeforeWitness = 4;
constexpr u64 kStintsForValue = 16;
constexpr u64 kStintsForVerdict = 96;
constexpr u64 kStintsForCompass = 32;
/// In each stint, drawing traces by the compass gets this part.
constexpr u64 kStintPerCompassWork = 2;
/// The filters' tables take about a nanosecond a byte to fill.
constexpr u64 kStintsForTables = 8;

// Expected log e-values of a whole run, in units of what the verdict needs.
/// The counts are clear enough for the learner to find the rest.
constexpr double kPlainEvidence = 16'000;
constexpr double kSafeEvidence = 16;
constexpr double kHopelessEvidence = 0.25;

/// The search for a witness reports every millisecond or two, by its own count of work.
constexpr u64 kWitnessReports = 32;
constexpr u64 kEntriesPerWitnessReport = 1 << 18;
constexpr double kWidestWitnessTolerance = 1e-3;

/// Of `max_memory`, for the search and again for its tables. The search for a witness is over
/// before the tree takes any.
constexpr u64 kMemoryPerSearchByte = 16;
constexpr u64 kMemoryPerWitnessByte = 4;

class Scout {
 public:
  Scout(const Predictors& models, const TreeSettings& settings)
      : settings_(settings),
        episodes_(as_double(settings.episodes)),
        entries_(entries_of(models.pair().systems[0]) + entries_of(models.pair().systems[1])),
        steps_(settings.horizon + (models.pair().reset_step ? 1 : 0)),
        stint_(static_cast<u64>(std::min(
            kWorkPerRootEpisode * std::sqrt(episodes_) + kWorkPerEntry * as_double(entries_),
            kLongestStint))),
        models_(models.tabulated(std::min(kStintsForTables * stint_, search_bytes()), alone_)),
        search_(std::array{subject(belief::Objective::kDivergence),
                           subject(belief::Objective::kEvidence)},
                search_bytes(), std::nullopt, alone_) {}

  Scouting run() && {
    compass_ =
        belief::Compass::between(models_, steps_, kStintsForCompass * stint_, search_bytes());
    search(kPlainEvidence, 1);
    search(kSafeEvidence, kStintsBeforeWitness);
    if (evidence() < kPlainEvidence && !result_.interrupted) seek_witness();
    if (result_.kinship != Kinship::kUnknown) return std::move(result_);
    search(kPlainEvidence, kStintsForValue);
    if (evidence() >= kHopelessEvidence) search(kSafeEvidence, kStintsForVerdict);
    std::vector<std::vector<Policy::Node>> testers;
    for (belief::Tester& tester : search_.best_testers())
      testers.push_back(std::move(tester.policy));
    auto known = std::make_unique<ExactTree>(models_, testers, settings_.gamma, 1 / episodes_);
    if (known->worth(ExactTree::kEvidence) > 0) result_.known = std::move(known);
    return std::move(result_);
  }

 private:
  [[nodiscard]] u64 search_bytes() const { return settings_.max_memory / kMemoryPerSearchByte; }

  [[nodiscard]] belief::Subject subject(belief::Objective objective) const {
    return {&models_, belief::scorer_for(models_.pair(), objective, settings_.gamma), steps_};
  }

  [[nodiscard]] double evidence() const {
    return search_.lower(ExactTree::kEvidence) * episodes_ / (1 - std::log(settings_.alpha));
  }

  bool keep_going() {
    result_.interrupted =
        result_.interrupted || (settings_.on_progress && !settings_.on_progress({0, 1, false}));
    return !result_.interrupted;
  }

  void search(double enough, u64 most_stints) {
    const auto can_go_on = [&] {
      return search_.can_go_on(ExactTree::kDivergence) || search_.can_go_on(ExactTree::kEvidence);
    };
    while (evidence() < enough && search_.work() < most_stints * stint_ && can_go_on() &&
           keep_going()) {
      const auto in_stint = [&, end = search_.work() + stint_] { return search_.work() < end; };
      if (compass_) seed(compass_->draw_traces(stint_ / kStintPerCompassWork));
      while (in_stint() && can_go_on()) search_.run_pass(in_stint);
    }
  }

  void seed(const std::vector<belief::Trace>& traces) {
    search_.seed([&](u32) { return traces; });
  }

  void seek_witness() {
    u64 reports_left = kWitnessReports + entries_ / kEntriesPerWitnessReport;
    // A smaller gap is lost in the run's noise, and would hide a longer witness that is not.
    const double tolerance =
        std::clamp(1 / std::sqrt(episodes_), kTraceTolerance, kWidestWitnessTolerance);
    const TraceSearch search =
        find_separating_trace(models_, {tolerance, settings_.max_memory / kMemoryPerWitnessByte,
                                        steps_, [&] { return reports_left-- > 0 && keep_going(); },
                                        Question::kShortestWitness, true});
    if (search.found) {
      result_.has_witness = true;
      seed({search.found->steps});
    } else if (search.end == TraceSearch::End::kFinished && evidence() < kHopelessEvidence) {
      const bool states_matched = search.checked == 0 && search.largest_passed <= kTraceTolerance;
      result_.kinship = search.proved_equal || states_matched ? Kinship::kEqual : Kinship::kClose;
    }
  }

  const TreeSettings& settings_;
  double episodes_;
  u64 entries_;
  u32 steps_;
  u64 stint_;
  /// On one thread the search stops at the same place on every machine.
  kernels::Workers alone_{1};
  Predictors models_;
  belief::Search search_;
  std::optional<belief::Compass> compass_;
  Scouting result_;
};

}  // namespace

Scouting scout(const Predictors& models, const TreeSettings& settings) {
  const Filter* first = models.filter(0);
  const Filter* second = models.filter(1);
  if (first != nullptr && second != nullptr && same_tables(first->dynamics(), second->dynamics()))
    return {.kinship = Kinship::kEqual};
  return Scout(models, settings).run();
}

}  // namespace tracegap::histories
