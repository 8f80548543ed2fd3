#include "host/estimate/scouting.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "host/equivalence/trace_search.hpp"
#include "host/tree/counted_tree.hpp"

namespace tracegap::estimate {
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

// Expected log e-values of a whole run, in units of what the verdict needs.
/// The counts are clear enough for the learner to find the rest.
constexpr double kPlainEvidence = 16'000;
constexpr double kSafeEvidence = 16;
constexpr double kHopelessEvidence = 0.25;

/// The search for a witness reports every millisecond or two, by its own count of work. It gets
/// more where there is no compass.
constexpr u64 kWitnessReports = 4;
constexpr u64 kWitnessReportsAlone = 32;
constexpr u64 kEntriesPerWitnessReport = 1 << 18;
constexpr double kWidestWitnessTolerance = 1e-3;

/// Of `max_memory`, for the lookahead and again for the compass. The search for a witness is over
/// before the tree takes any.
constexpr u64 kMemoryPerLookaheadByte = 16;
constexpr u64 kMemoryPerWitnessByte = 4;

bool same_tables(const AlignedPair& pair) {
  const auto* first = std::get_if<Dynamics>(&pair.systems.front());
  const auto* second = std::get_if<Dynamics>(&pair.systems.back());
  if (first == nullptr || second == nullptr || first->states != second->states ||
      first->start != second->start || first->emissions.size() != second->emissions.size()) {
    return false;
  }
  for (std::size_t row = 0; row < first->emissions.size(); ++row) {
    if (!std::ranges::equal(first->emissions[row], second->emissions[row])) return false;
  }
  const auto parts = [](const Transition& each) {
    return std::tuple(each.next, each.emission, each.probability);
  };
  for (std::size_t row = 0; row < first->transitions.size(); ++row) {
    if (!std::ranges::equal(first->transitions[row], second->transitions[row], {}, parts, parts))
      return false;
  }
  return true;
}

class Scout {
 public:
  Scout(const Predictors& models, const CompareOptions& options)
      : models_(models),
        options_(options),
        episodes_(as_double(options.episodes)),
        entries_(entries_of(models.pair().systems[0]) + entries_of(models.pair().systems[1])),
        steps_(options.horizon + (models.pair().reset_step ? 1 : 0)),
        stint_(static_cast<u64>(std::min(
            kWorkPerRootEpisode * std::sqrt(episodes_) + kWorkPerEntry * as_double(entries_),
            kLongestStint))),
        lookahead_(std::make_unique<Lookahead>(
            models,
            Lookahead::Limits{steps_, options.gamma, 1 / episodes_,
                              options.max_memory / kMemoryPerLookaheadByte, options.seed})) {}

  Scouting run() && {
    // A compass that costs less than a stint is worth having from the start.
    const bool is_compass_cheap = entries_ * steps_ <= stint_;
    if (!is_compass_cheap) search(kPlainEvidence, 1);
    if (evidence() < kPlainEvidence || is_compass_cheap) take_compass();
    if (is_compass_cheap) lookahead_->search(stint_);
    search(kSafeEvidence, kStintsBeforeWitness);
    if (evidence() < kSafeEvidence && !result_.interrupted) seek_witness();
    if (result_.kinship != Kinship::kUnknown) return std::move(result_);
    search(kPlainEvidence, kStintsForValue);
    if (evidence() >= kHopelessEvidence) search(kSafeEvidence, kStintsForVerdict);
    if (evidence() > 0) result_.lookahead = std::move(lookahead_);
    return std::move(result_);
  }

 private:
  [[nodiscard]] double evidence() const {
    return lookahead_->worth(Lookahead::kEvidence) * episodes_ / (1 - std::log(options_.alpha));
  }

  bool keep_going() {
    result_.interrupted =
        result_.interrupted || (options_.on_progress && !options_.on_progress({0, 1, false}));
    return !result_.interrupted;
  }

  void search(double enough, u64 most_stints) {
    while (evidence() < enough && lookahead_->work() < most_stints * stint_ && keep_going()) {
      if (!lookahead_->search(lookahead_->work() + stint_)) return;
    }
  }

  void take_compass() {
    auto compass = Compass::between(models_.pair(), steps_, kStintsForCompass * stint_,
                                    options_.max_memory / kMemoryPerLookaheadByte);
    has_compass_ = compass.has_value();
    lookahead_->take(std::move(compass));
  }

  void seek_witness() {
    u64 reports_left = (has_compass_ ? kWitnessReports : kWitnessReportsAlone) +
                       entries_ / kEntriesPerWitnessReport;
    // A smaller gap is lost in the run's noise, and would hide a longer witness that is not.
    const double tolerance =
        std::clamp(1 / std::sqrt(episodes_), kTraceTolerance, kWidestWitnessTolerance);
    const TraceSearch search = find_separating_trace(
        models_, {tolerance, options_.max_memory / kMemoryPerWitnessByte, steps_,
                  [&] { return reports_left-- > 0 && keep_going(); }});
    if (search.found) {
      result_.has_witness = true;
      lookahead_->add(search.found->steps);
    } else if (search.end == TraceSearch::End::kFinished && evidence() < kHopelessEvidence) {
      const bool states_matched = search.checked == 0 && search.largest_passed <= kTraceTolerance;
      result_.kinship = search.proved_equal || states_matched ? Kinship::kEqual : Kinship::kClose;
    }
  }

  const Predictors& models_;
  const CompareOptions& options_;
  double episodes_;
  u64 entries_;
  u32 steps_;
  u64 stint_;
  std::unique_ptr<Lookahead> lookahead_;
  bool has_compass_ = false;
  Scouting result_;
};

}  // namespace

Scouting scout(const Predictors& models, const CompareOptions& options) {
  if (same_tables(models.pair())) return {.kinship = Kinship::kEqual};
  return Scout(models, options).run();
}

}  // namespace tracegap::estimate
