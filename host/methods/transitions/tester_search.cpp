#include "host/methods/transitions/tester_search.hpp"

#include <bit>
#include <numeric>

#include "host/core/heuristic.hpp"

namespace tracegap::transitions {
namespace {

Heuristic short_testers{"critic", "short-testers"};
Heuristic shortening{"critic", "shortening"};
Heuristic varying_focus{"critic", "focus-variation"};
Heuristic held_actions{"testers", "held-actions"};
Heuristic feedback{"testers", "feedback"};
Heuristic sparse_feedback{"testers", "sparse-feedback"};
Heuristic mutation{"testers", "mutation"};
Heuristic branching{"testers", "branching"};
std::array<Heuristic, 5> cell_families{{{"testers", "value-cells"},
                                        {"testers", "two-value-cells"},
                                        {"testers", "time-cells"},
                                        {"testers", "outcome-cells"},
                                        {"testers", "symbol-cells"}}};

/// A pair is one bet however long it is, so short ones find a plain difference soonest.
constexpr u32 kShortEpisode = 64;
/// Of the steps that the focus leaves.
constexpr std::array<double, 3> kPurposeShares{0.15, 0.25, 0.6};
/// How soon a purpose's cost follows its latest pairs.
constexpr double kCostMemory = 0.05;
constexpr double kLongestHold = 64;
/// Feedback costs a product for each weight at each step.
constexpr std::size_t kMostWeights = 8192;
/// Sparse feedback reads about so many numbers.
constexpr double kSparseInputs = 1.5;
constexpr double kMostGain = 8;
/// Feedback on a number that varies by less would turn a difference in rounding into one in
/// actions.
constexpr double kLeastNoisesToSteerBy = 10;
/// Cells that collide in the hash only count as one.
constexpr std::size_t kCellsInAFamily = 1 << 13;
/// The rarest of so many cells is chosen.
constexpr int kTournament = 12;
/// A step is put in cells for only so many quantities, in turn.
constexpr std::size_t kQuantitiesAStep = 4;
/// The cells are laid out once the scales rest on so many transitions.
constexpr double kTransitionsForScales = 100;
/// A cell takes a new tester at least this often, so those that reach it reliably win out.
constexpr u32 kMostEpisodesPerTester = 8;

/// Neighbouring steps are much alike. So after so many transitions, when most cells are known, only
/// one in so many is put in cells, besides those that end an episode or bring another reward.
constexpr u64 kTransitionsReadWhole = 1'000'000;
constexpr u32 kLateStride = 5;

/// So many bits of bins to each doubling of the distance, and even ones near 0.
u64 bin_of(float distance, int bits) {
  return std::bit_cast<u32>(std::copysign(1 + std::abs(distance), distance)) >> (23 - bits);
}

}  // namespace

TesterSearch::TesterSearch(live::RowLayout layout, u64 seed)
    : layout_(std::move(layout)),
      random_(seed),
      feedback_rows_(std::max(layout_.listed_actions.size(), layout_.action_ranges.size())) {
  if (!feedback || !layout_.takes_feedback || layout_.listed_actions.size() == 1 ||
      feedback_rows_ * (layout_.quantities.size() + 1) > kMostWeights) {
    feedback_rows_ = 0;
  }
  mean_steps_.fill(kShortEpisode);
  cells_.fill(std::vector<Cell>(kCellsInAFamily));
}

void TesterSearch::focus(std::vector<Tester> testers, double share) {
  focus_ = std::move(testers);
  focus_share_ = focus_.empty() ? 0 : share;
}

void TesterSearch::note_cost(Purpose purpose, u64 steps) {
  mean_steps_[purpose] += kCostMemory * (static_cast<double>(steps + 1) - mean_steps_[purpose]);
}

Tester::Phase TesterSearch::random_phase() {
  const auto seed = static_cast<u32>(random_());
  const double hold = held_actions && chance(0.5) ? log_uniform(1.5, kLongestHold) : 1;
  return {0, seed, static_cast<float>(1 / hold), 1};
}

std::vector<float> TesterSearch::random_feedback() {
  const auto inputs = static_cast<double>(scales_.size());
  const double density = sparse_feedback && chance(0.5) ? kSparseInputs / inputs : 1;
  const double gain = log_uniform(1, kMostGain) / std::sqrt(density * inputs);
  // 0 is often a natural place, as upright or at rest.
  const bool is_centred = chance(0.5);
  const double bias = chance(0.5) ? 0 : gain / 2;
  std::vector<bool> is_read(scales_.size());
  std::generate(is_read.begin(), is_read.end(), [&] { return chance(density); });
  is_read[random_() % is_read.size()] = true;
  std::vector<float> weights;
  for (std::size_t row = 0; row < feedback_rows_; ++row) {
    double constant = bias * bell();
    for (std::size_t i = 0; i < scales_.size(); ++i) {
      weights.push_back(is_read[i] ? as_cell(gain * bell() * scales_[i].per_unit) : 0);
      if (is_centred) constant -= weights.back() * scales_[i].centre;
    }
    weights.push_back(as_cell(constant));
  }
  return weights;
}

Tester TesterSearch::fresh(u32 length) {
  Tester tester{length, {random_phase()}};
  if (feedback_rows_ > 0 && !scales_.empty() && chance(0.5)) {
    tester.weights = random_feedback();
    tester.phases[0].random = chance(0.5) ? 0 : static_cast<float>(log_uniform(0.02, 0.5));
  }
  return tester;
}

// It acts as before up to about the step, and then does something else.
void TesterSearch::branch(Tester& tester, u32 step) {
  const auto from = static_cast<u32>(step * (chance(0.5) ? 1 : 0.5 + uniform() / 2));
  std::vector<Tester::Phase>& phases = tester.phases;
  while (phases.size() == Tester::kMostPhases ||
         (phases.size() > 1 && phases[phases.size() - 2].until >= from)) {
    phases.pop_back();
  }
  phases.back().until = from;
  phases.push_back(random_phase());
  if (!tester.weights.empty() && chance(0.5)) phases.back().random = static_cast<float>(uniform());
}

TesterSearch::Cell* TesterSearch::rare_cell() {
  std::size_t family = 0;
  for (std::size_t i = 0, filled = 0; i < kFamilies; ++i) {
    if (!reached_[i].empty() && random_() % ++filled == 0) family = i;
  }
  Cell* rarest = nullptr;
  for (int i = 0; i < kTournament && !reached_[family].empty(); ++i) {
    Cell& cell = cells_[family][reached_[family][random_() % reached_[family].size()]];
    if (rarest == nullptr || cell.uses < rarest->uses) rarest = &cell;
  }
  return rarest;
}

Tester TesterSearch::novel(u32 longest) {
  Cell* cell = rare_cell();
  if (cell == nullptr) return fresh(longest);
  ++cell->uses;
  Tester tester = *cell->tester;
  const double further = log_uniform(8, std::max(4.0 * longest, 8.0));
  tester.length = static_cast<u32>(std::min<double>(1.25 * cell->step + further, longest));
  if (!tester.weights.empty() && chance(0.6)) {
    const double size = mutation && chance(0.6) ? log_uniform(0.05, 0.7) : 0;
    const std::vector<float> other = random_feedback();
    for (std::size_t i = 0; i < other.size(); ++i)
      tester.weights[i] = as_cell(tester.weights[i] * (1 + size * bell()) + size * size * other[i]);
    for (Tester::Phase& phase : tester.phases) phase.seed = static_cast<u32>(random_());
  } else if (branching && chance(0.8)) {
    branch(tester, cell->step);
  }
  return tester;
}

TesterSearch::Drawn TesterSearch::draw(u32 longest) {
  // The shares are of steps, so a purpose with long episodes is drawn less often.
  std::array<double, kPurposes> ends{};
  for (std::size_t i = 0; i < kPurposes; ++i)
    ends[i] =
        (i == kFocused ? focus_share_ : (1 - focus_share_) * kPurposeShares[i]) / mean_steps_[i];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  const auto purpose =
      static_cast<Purpose>(std::ranges::lower_bound(ends, uniform() * ends.back()) - ends.begin());
  Tester tester = purpose == kFocused ? focus_[random_() % focus_.size()]
                  : purpose == kNovel
                      ? novel(longest)
                      : fresh(purpose == kShort && short_testers ? kShortEpisode : longest);
  // A shorter pair is a bet for fewer steps.
  if (purpose == kFocused && varying_focus) {
    const Tester& other = focus_[random_() % focus_.size()];
    if (other.length < tester.length) tester = other;
    if (chance(0.25)) tester.phases.back().seed = static_cast<u32>(random_());
  }
  if (purpose == kFocused && shortening && chance(0.25))
    tester.length = static_cast<u32>(std::ceil(tester.length * (0.5 + uniform() / 2)));
  tester.length = std::min(tester.length, longest);
  const double expected = std::min(mean_steps_[purpose], 2.0 * tester.length);
  return {std::move(tester), purpose, expected};
}

void TesterSearch::reach(Family family, u64 key, u32 step, const SharedTester& tester) {
  const auto place = static_cast<u32>(hashed(key, family) % kCellsInAFamily);
  Cell& cell = cells_[family][place];
  if (!cell_families[family] || std::exchange(cell.last_episode, episodes_) == episodes_) return;
  if (cell.uses++ == 0) reached_[family].push_back(place);
  if (hashed(episodes_, place) % std::min(cell.uses, kMostEpisodesPerTester) != 0) return;
  cell.tester = tester;
  cell.step = step;
}

void TesterSearch::update_scales(const PairTable& pairs, const Features& features) {
  const Columns& columns = features.columns();
  sums_.resize(columns.observed());
  scales_.resize(columns.observed());
  // Neighbouring steps are much alike, so once the cells are laid out a few are enough.
  const u32 stride = cell_scales_.empty() ? 1 : 16;
  bool has_enough = false;
  for (u32 i = 0; i < scales_.size(); ++i) {
    auto& [count, sum, squares] = sums_[i];
    for (u32 row = stride; row < pairs.table.size(); row += stride) {
      const float cell = pairs.table[row][columns.fields[i].value];
      if (!is_ordinary(cell) || !pairs.pairs[pairs.pair_index(row)]->tester) continue;
      ++count;
      sum += cell;
      squares += double{cell} * cell;
    }
    const double mean = sum / std::max(count, 1.0);
    const double deviation = std::sqrt(std::max(squares / std::max(count, 1.0) - mean * mean, 0.0));
    const bool varies =
        deviation > kLeastNoisesToSteerBy * features.noise(i, mean) + 1e-7 * std::abs(mean);
    scales_[i] = {as_cell(mean), varies ? as_cell(1 / deviation) : 0};
    has_enough = has_enough || count >= kTransitionsForScales;
  }
  if (!cell_scales_.empty() || !has_enough) return;
  // What has not yet varied is cut by its own units.
  for (const Features::Scale& scale : scales_)
    cell_scales_.push_back(scale.per_unit > 0 ? scale : Features::Scale{scale.centre + 0.0625F, 1});
}

void TesterSearch::note_cells(const PairTable& pairs, const Features& features) {
  update_scales(pairs, features);
  const Columns& columns = features.columns();
  const std::size_t quantities = cell_scales_.size();
  for (u32 index = 0; index < pairs.table.size(); ++index) {
    const TransitionView& transition = pairs.transitions[index];
    const SharedTester& tester = pairs.pairs[pairs.pair_index(index)]->tester;
    const u32 step = transition.step();
    if (step == 0) ++episodes_;
    if (step == 0 || !tester) continue;
    const auto outcome_in = [](const double* shown) {
      return bin_of(4 * static_cast<float>(shown[RowLayout::kReward]) + 0.0F, 1);
    };
    const u64 outcome = outcome_in(transition.after);
    ++transitions_;
    if (transitions_ > kTransitionsReadWhole && transitions_ % kLateStride != 0 &&
        transition.ending() == Ending::kNone && outcome == outcome_in(transition.before)) {
      continue;
    }
    const float* row = pairs.table[index];
    const auto bin = [&](std::size_t quantity, int bits) {
      const auto [centre, per_unit] = cell_scales_[quantity];
      return u64{quantity} << 32 |
             bin_of((row[columns.fields[quantity].value] - centre) * per_unit, bits);
    };
    for (std::size_t i = 0; i < std::min(quantities, kQuantitiesAStep); ++i)
      reach(kValue, bin((step * kQuantitiesAStep + i) % quantities, 3), step, tester);
    if (quantities > 1) {
      const std::size_t one = step % std::min(quantities, 2 * kQuantitiesAStep);
      reach(kTwoValues, hashed(bin(one, 1), bin((one + 1 + step / 8 % 2) % quantities, 1)), step,
            tester);
    }
    reach(kTime, bin_of(static_cast<float>(step), 2), step, tester);
    if (layout_.has_identities)
      reach(kSymbol, std::bit_cast<u64>(transition.after[RowLayout::kIdentity]), step, tester);
    reach(kOutcome, hashed(outcome, static_cast<u64>(transition.ending())), step, tester);
    if (!features.is_outlier(row)) continue;
    for (const Columns::Outcome& field : columns.fields) {
      if (field.residual == Columns::kAbsent) continue;
      // By its sign and its power of 16.
      reach(kOutcome, u64{field.residual} << 32 | std::bit_cast<u32>(row[field.residual]) >> 25,
            step, tester);
    }
  }
}

}  // namespace tracegap::transitions
