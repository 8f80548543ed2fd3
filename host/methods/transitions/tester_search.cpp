#include "host/methods/transitions/tester_search.hpp"

#include <bit>
#include <numeric>

#include "host/core/hashing.hpp"

namespace tracegap::transitions {
namespace {

/// A pair is one bet however long it is, so short ones find a plain difference soonest.
constexpr u32 kShortEpisode = 64;
/// Of the steps that the suspects leave.
constexpr std::array<double, 3> kPurposeShares{0.15, 0.25, 0.6};
/// How soon a purpose's cost follows its latest pairs.
constexpr double kCostMemory = 0.05;
constexpr double kLongestHold = 64;
/// Feedback costs a product for each weight at each step.
constexpr std::size_t kMostWeights = 8192;
/// Sparse feedback reads about so many numbers.
constexpr double kSparseInputs = 1.5;
constexpr double kMostGain = 8;
/// Feedback on a number that varies by less would make a difference in rounding into one in
/// actions.
constexpr double kLeastNoisesToSteerBy = 10;
/// Cells that collide in the hash only count as one.
constexpr std::size_t kCellsInAFamily = 1 << 13;
/// The rarest of so many cells is chosen.
constexpr int kTournament = 12;
/// A step is put in cells for only so many quantities, in turn.
constexpr std::size_t kQuantitiesAStep = 4;
/// The cells are laid out once the spreads rest on so many transitions.
constexpr double kTransitionsForScales = 100;
/// A cell takes a new tester at least this often, so those that reach it reliably win out.
constexpr u32 kMostEpisodesPerTester = 8;

/// So many bits of bins to each doubling of the distance from the centre, and even ones near it.
u64 bin_of(float cell, const Features::Scale& scale, int bits) {
  const float distance = (cell - scale.centre) * scale.per_unit;
  return std::bit_cast<u32>(std::copysign(1 + std::abs(distance), distance)) >> (23 - bits);
}

}  // namespace

TesterSearch::TesterSearch(live::RowLayout layout, u64 seed)
    : layout_(std::move(layout)),
      random_(seed),
      feedback_rows_(layout_.action_ranges.empty() ? layout_.listed_actions.size()
                                                   : layout_.action_ranges.size()) {
  if (!layout_.takes_feedback || layout_.listed_actions.size() == 1 ||
      feedback_rows_ * (layout_.quantities.size() + 1) > kMostWeights) {
    feedback_rows_ = 0;
  }
  mean_steps_.fill(kShortEpisode);
  for (Cells& family : cells_) family.by_hash.resize(kCellsInAFamily);
}

void TesterSearch::suspect(std::vector<std::shared_ptr<const Tester>> testers, double share) {
  suspects_ = std::move(testers);
  suspect_share_ = suspects_.empty() ? 0 : share;
}

void TesterSearch::note_cost(Purpose purpose, u64 steps) {
  mean_steps_[purpose] += kCostMemory * (static_cast<double>(steps + 1) - mean_steps_[purpose]);
}

TesterSearch::Purpose TesterSearch::draw_purpose() {
  std::array<double, kPurposes> weights{};
  for (std::size_t i = 0; i < kPurposes; ++i) {
    weights[i] = (i == kSuspect ? suspect_share_ : (1 - suspect_share_) * kPurposeShares[i]) /
                 mean_steps_[i];
  }
  double left = uniform() * std::reduce(weights.begin(), weights.end());
  for (const Purpose purpose : {kSuspect, kNovel, kFresh}) {
    left -= weights[purpose];
    if (left < 0) return purpose;
  }
  return kShort;
}

Tester::Phase TesterSearch::random_phase() {
  const auto seed = static_cast<u32>(random_());
  return {0, seed, static_cast<float>(chance(0.5) ? 1 : 1 / log_uniform(1.5, kLongestHold)), 1};
}

std::vector<float> TesterSearch::random_feedback() {
  const std::size_t inputs = spreads_.size();
  const double density = chance(0.5) ? 1 : kSparseInputs / static_cast<double>(inputs);
  const double gain = log_uniform(1, kMostGain) / std::sqrt(density * static_cast<double>(inputs));
  // 0 is often a natural place, as upright or at rest.
  const bool is_centred = chance(0.5);
  const double bias = chance(0.5) ? 0 : gain / 2;
  std::vector<bool> is_read(inputs);
  for (std::size_t i = 0; i < inputs; ++i) is_read[i] = chance(density);
  is_read[random_() % inputs] = true;
  std::vector<float> weights;
  for (std::size_t row = 0; row < feedback_rows_; ++row) {
    double constant = bias * bell();
    for (std::size_t i = 0; i < inputs; ++i) {
      const double deviation = spreads_[i].deviation();
      const double weight =
          is_read[i] && deviation > least_deviations_[i] ? gain * bell() / deviation : 0;
      weights.push_back(static_cast<float>(weight));
      if (is_centred) constant -= weight * spreads_[i].mean();
    }
    weights.push_back(as_cell(constant));
  }
  return weights;
}

Tester TesterSearch::fresh(u32 length) {
  Tester tester{length, {random_phase()}};
  if (feedback_rows_ > 0 && !spreads_.empty() && chance(0.5)) {
    tester.weights = random_feedback();
    tester.phases[0].random = chance(0.5) ? 0 : static_cast<float>(log_uniform(0.02, 0.5));
  }
  return tester;
}

void TesterSearch::shake(Tester& tester) {
  const double size = log_uniform(0.05, 0.7);
  const std::vector<float> other = random_feedback();
  for (std::size_t i = 0; i < other.size(); ++i) {
    tester.weights[i] = as_cell(tester.weights[i] * (1 + size * bell()) + size * size * other[i]);
  }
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
  Cells* family = nullptr;
  for (std::size_t i = 0, filled = 0; i < kFamilies; ++i) {
    if (!cells_[i].reached.empty() && random_() % ++filled == 0) family = &cells_[i];
  }
  if (family == nullptr) return nullptr;
  Cell* rarest = nullptr;
  for (int i = 0; i < kTournament; ++i) {
    Cell& cell = family->by_hash[family->reached[random_() % family->reached.size()]];
    if (rarest == nullptr || cell.uses < rarest->uses) rarest = &cell;
  }
  ++rarest->uses;
  return rarest;
}

Tester TesterSearch::novel(u32 longest) {
  const Cell* cell = rare_cell();
  if (cell == nullptr) return fresh(longest);
  Tester tester = *cell->tester;
  const double further = log_uniform(8, std::max(4.0 * longest, 8.0));
  tester.length = static_cast<u32>(std::min<double>(1.25 * cell->step + further, longest));
  if (!tester.weights.empty() && chance(0.6)) {
    if (chance(0.6)) shake(tester);
    for (Tester::Phase& phase : tester.phases) phase.seed = static_cast<u32>(random_());
  } else if (chance(0.8)) {
    branch(tester, cell->step);
  }
  return tester;
}

TesterSearch::Drawn TesterSearch::draw(u32 longest) {
  const Purpose purpose = draw_purpose();
  Tester tester;
  if (purpose == kSuspect) {
    // The shorter of two, as it bets sooner.
    const Tester& one = *suspects_[random_() % suspects_.size()];
    const Tester& other = *suspects_[random_() % suspects_.size()];
    tester = one.length <= other.length ? one : other;
    if (chance(0.25))
      tester.length = static_cast<u32>(std::ceil(tester.length * (0.5 + uniform() / 2)));
    tester.length = std::min(tester.length, longest);
    if (chance(0.25)) tester.phases.back().seed = static_cast<u32>(random_());
  } else {
    tester = purpose == kNovel
                 ? novel(longest)
                 : fresh(purpose == kShort ? std::min(kShortEpisode, longest) : longest);
  }
  const double expected = std::min(mean_steps_[purpose], 2.0 * tester.length);
  return {std::move(tester), purpose, expected};
}

void TesterSearch::reach(Family family, u64 key, u32 step,
                         const std::shared_ptr<const Tester>& tester) {
  const auto place = static_cast<u32>(hashed(key, family) % kCellsInAFamily);
  Cell& cell = cells_[family].by_hash[place];
  if (std::exchange(cell.last_episode, episodes_) == episodes_) return;
  if (cell.uses++ == 0) cells_[family].reached.push_back(place);
  if (cell.uses > 1 && hashed(episodes_, place) % std::min(cell.uses, kMostEpisodesPerTester) != 0)
    return;
  cell.tester = tester;
  cell.step = step;
}

void TesterSearch::note_episode(const Described& pairs, std::size_t pair, u32 side,
                                const Features& features) {
  const Columns& columns = features.columns();
  const std::shared_ptr<const Tester>& tester = pairs.pairs[pair]->tester;
  const std::size_t quantities = columns.observed();
  ++episodes_;
  for (u32 index = pairs.begin(pair, side) + 1; index < pairs.end(pair, side); ++index) {
    const float* row = pairs.table[index];
    const Transition& transition = pairs.transitions[index];
    const u32 step = transition.step();
    const auto bin = [&](std::size_t quantity, int bits) {
      const u32 column = columns.fields[quantity].value;
      return u64{quantity} << 32 | bin_of(row[column], cell_scales_[quantity], bits);
    };
    for (std::size_t i = 0; i < std::min(quantities, kQuantitiesAStep); ++i)
      reach(kValue, bin((step * kQuantitiesAStep + i) % quantities, 3), step, tester);
    if (quantities > 1) {
      const std::size_t one = step % std::min(quantities, 2 * kQuantitiesAStep);
      reach(kTwoValues, hashed(bin(one, 1), bin((one + 1 + step / 8 % 2) % quantities, 1)), step,
            tester);
    }
    reach(kTime, bin_of(row[Columns::kStep], {0, 1}, 2), step, tester);
    if (layout_.has_identities)
      reach(kSymbol, std::bit_cast<u64>(transition.after[RowLayout::kIdentity]), step, tester);
    const auto reward = static_cast<float>(transition.after[RowLayout::kReward]);
    reach(kOutcome, hashed(bin_of(reward + 0.0F, {0, 4}, 1), static_cast<u64>(transition.ending())),
          step, tester);
    if (!features.is_surprising(row)) continue;
    for (const Columns::Shown& field : columns.fields) {
      if (field.residual == Columns::kAbsent) continue;
      // By its sign and its power of 16.
      reach(kOutcome, u64{field.residual} << 32 | std::bit_cast<u32>(row[field.residual]) >> 25,
            step, tester);
    }
  }
}

void TesterSearch::note_cells(const Described& pairs, const Features& features) {
  const Columns& columns = features.columns();
  spreads_.resize(columns.observed());
  least_deviations_.resize(columns.observed());
  for (std::size_t pair = 0; pair < pairs.pairs.size(); ++pair) {
    if (!pairs.pairs[pair]->tester) continue;
    // Neighbouring steps are much alike, so once the scales are set a few are enough.
    const u32 stride = cell_scales_.empty() ? 1 : 16;
    for (u32 row = pairs.begin(pair, 0) + stride; row < pairs.end(pair, 1); row += stride) {
      for (u32 i = 0; i < columns.observed(); ++i) {
        const float cell = pairs.table[row][columns.fields[i].value];
        if (is_ordinary(cell)) spreads_[i].add(cell);
      }
    }
    if (cell_scales_.empty() &&
        std::ranges::max(spreads_, {}, &Spread::count).count() >= kTransitionsForScales) {
      for (u32 i = 0; i < columns.observed(); ++i) {
        // What has not yet varied is cut by its own units.
        const double deviation = spreads_[i].deviation();
        const bool has_varied =
            deviation > Features::kMostNoise * features.noise(i, spreads_[i].mean()) + kLeastSpread;
        cell_scales_.push_back({as_cell(spreads_[i].mean() + (has_varied ? 0 : 1.0 / 16)),
                                has_varied ? as_cell(1 / deviation) : 1});
      }
    }
    for (u32 side = 0; side < 2 && !cell_scales_.empty(); ++side)
      note_episode(pairs, pair, side, features);
  }
  for (u32 i = 0; i < columns.observed(); ++i)
    least_deviations_[i] =
        kLeastNoisesToSteerBy * features.noise(i, spreads_[i].mean()) + kLeastSpread;
}

}  // namespace tracegap::transitions
