#include "host/tools/refine/mender.hpp"

#include <numeric>
#include <utility>

#include "host/tools/refine/climb.hpp"

namespace tracegap::refining {
namespace {

/// A round may do this much work, which takes about a second, or else this many passes.
constexpr double kWorkOfARound = 3e8;
constexpr double kLeastPasses = 60;
constexpr double kEarnestFactor = 5;
/// Starting over takes many passes, so it reads no more episodes than allow these.
constexpr double kPassesToStartOver = 600;

}  // namespace

Mender::Mender(Tables given, std::optional<u32> fresh_states, const Settings& settings,
               const kernels::Workers& workers, std::function<void()> check)
    : given_(std::move(given)),
      fresh_states_(fresh_states),
      settings_(settings),
      workers_(workers),
      check_(std::move(check)),
      random_(settings.seed),
      tables_(given_) {}

Tables Mender::starting_point(const Episodes& episodes) {
  if (!fresh_states_) return given_;
  std::vector<std::size_t> seen(given_.symbols);
  for (std::size_t i = 0; i < episodes.size(); ++i) {
    for (const IndexedStep& step : episodes[i].subspan(given_.shows_at_reset ? 0 : 1))
      ++seen[step.observation];
  }
  std::vector<u32> commonest(given_.symbols);
  std::iota(commonest.begin(), commonest.end(), 0);
  std::ranges::stable_sort(commonest, std::greater(), [&](u32 symbol) { return seen[symbol]; });
  return random_tables(given_, *fresh_states_, commonest, random_);
}

bool Mender::mend(const Episodes& episodes, u32 symbols, bool in_earnest) {
  given_.symbols = tables_.symbols = symbols;
  const bool is_first = tables_.rows.empty();
  if (is_first) tables_ = starting_point(episodes);
  Estimator estimator(episodes, 1, workers_, check_);
  const Prices prices(given_, episodes.size(), settings_.alpha);
  Fit fit = estimator.counted(tables_);
  const double work = std::max(kWorkOfARound, kLeastPasses * estimator.work_of_a_pass()) *
                      (in_earnest ? kEarnestFactor : 1);
  const Climb::Limits limits{work, settings_.max_states, settings_.max_bytes, in_earnest};
  Climb climb(estimator, prices, limits);
  fit = climb.run(std::move(fit), [&](const Tables& tables) { tables_ = tables; });
  leads_ = climb.leads();

  // An early guess, from few episodes, may have led to a worse summit than they now point to.
  const bool is_in_doubt = fresh_states_ || climb.has_grown() || in_earnest ||
                           kPassesToStartOver * estimator.work_of_a_pass() < work / 10;
  if (!is_in_doubt || fit.tables.free_rows() == 0) return climb.has_grown();
  const auto stride =
      static_cast<std::size_t>(std::ceil(kPassesToStartOver * estimator.work_of_a_pass() / work));
  Estimator sampler(episodes, stride, workers_, check_);
  const Prices sample_prices(given_, sampler.size(), settings_.alpha);
  Climb second(sampler, sample_prices, limits);
  Fit other = second.run(sampler.counted(starting_point(episodes)), [](const Tables&) {});
  constexpr int kPassesToCatchUp = 10;
  if (stride > 1) {
    other = estimator.improved(estimator.counted(std::move(other.tables)), kPassesToCatchUp,
                               fit.log_likelihood);
  }
  if (prices.score(other) < prices.score(fit) + 1) return climb.has_grown() || is_first;
  tables_ = std::move(other.tables);
  leads_ = second.leads();
  return true;
}

}  // namespace tracegap::refining
