#include "host/methods/transitions/features.hpp"

#include <numbers>
#include <utility>

#include "host/methods/transitions/statistics.hpp"

namespace tracegap::transitions {
namespace {

/// The median size of a normal variable, in deviations.
constexpr double kMedianOfNormal = 0.6745;
/// Testers work in single precision, so a continuous action gets noise of this share of its range.
constexpr double kActionNoise = 1e-5;
/// Noise of up to this size is small beside the gap between whole numbers.
constexpr double kMostNoiseAmongWholes = 0.05;

/// Floats often hold counts and flags. Rounding hides their precision as well as noise does, and
/// leaves them exact. With no noise, a number stays as it is.
std::optional<double> nearly_whole(double value, double noise) {
  if (noise == 0) return value;
  // Adding this rounds a double, with no call to the library.
  constexpr double kRounder = 0x1.8p52;
  const double whole = value + kRounder - kRounder;
  const bool is_near = noise < kMostNoiseAmongWholes && std::abs(value - whole) <= 2 * noise;
  return is_near ? std::optional(whole) : std::nullopt;
}

/// The sum of four uniform draws, with deviation 1. It is bounded, yet has no sharp edge for a tiny
/// shift to show at.
double bell_of(u64 word) {
  const u64 sum = (word & 0xffff) + (word >> 16 & 0xffff) + (word >> 32 & 0xffff) + (word >> 48);
  return (static_cast<int>(sum) - 2 * 0xffff) * (std::numbers::sqrt3 / 0xffff);
}

}  // namespace

std::vector<SharedPair> shared(std::vector<EpisodePair> pairs) {
  std::vector<SharedPair> all;
  all.reserve(pairs.size());
  for (EpisodePair& pair : pairs) all.push_back(std::make_shared<EpisodePair>(std::move(pair)));
  return all;
}

Features::Features(live::RowLayout layout, live::Tolerance tolerance)
    : layout_(std::move(layout)),
      tolerance_(tolerance),
      columns_(layout_),
      model_(layout_),
      blurs_(columns_.fields.size(), 1),
      scales_(columns_.all.size()) {}

Features Features::fitted_to(const std::vector<SharedPair>& pairs, u32 sides,
                             bool may_look_back) const {
  u64 total = 1;
  for (const SharedPair& pair : pairs) total += pair->transitions() * sides / 2;
  std::vector<TransitionView> sample;
  std::size_t of_first = 0;
  for (u32 side = 0, drawn = 0; side < sides; ++side) {
    for (const SharedPair& pair : pairs) {
      for (std::size_t step = 1; step < pair->sides[side].transitions(); ++step) {
        if (hashed(0, ++drawn) % total < kStepsToFit) sample.push_back(pair->sides[side][step]);
      }
    }
    if (of_first == 0) of_first = sample.size();
  }
  Features next = *this;
  next.model_ = model_.refitted(layout_, tolerance_, sample,
                                std::span(sample).first(may_look_back ? of_first : 0));
  const CellTable table = next.describe(sample, 0);
  std::vector<Spread> spreads(table.width());
  for (std::size_t i = 0; i < table.size(); ++i) {
    for (u32 column = 0; column < table.width(); ++column) {
      if (is_ordinary(table[i][column])) spreads[column].add(table[i][column]);
    }
  }
  const auto per_unit = [](double deviation) {
    return deviation > kLeastSpread ? static_cast<float>(1 / deviation) : 0;
  };
  for (u32 column = 0; column < table.width(); ++column) {
    const Spread& spread = spreads[column];
    next.scales_[column] = {static_cast<float>(spread.mean()), per_unit(spread.deviation())};
  }
  for (const Columns::Outcome& field : columns_.fields) {
    if (field.residual == Columns::kAbsent) continue;
    std::vector<double> sizes;
    for (std::size_t i = 0; i < table.size(); ++i) {
      if (const float size = table[i][field.residual_size]; is_ordinary(size))
        sizes.push_back(size);
    }
    next.scales_[field.residual] = {0, per_unit(quantile(sizes, 0.5) / kMedianOfNormal)};
  }
  return next;
}

Features Features::by_reference() const {
  Features next = *this;
  next.is_by_reference_ = true;
  return next;
}

double Features::tolerance(u32 field, double size) const {
  const live::Quantity& quantity = columns_.fields[field].quantity;
  if (quantity.kind != Kind::kReal) return 0;
  return tolerance_.absolute * quantity.terms +
         (is_ordinary(size) ? tolerance_.relative * std::abs(size) : 0);
}

void Features::fill_row(const TransitionView& transition, const double* residuals,
                        std::optional<u64> seed, float* row) const {
  u64 drawn = 0;
  const auto draw = [&] { return seed ? bell_of(hashed(*seed, ++drawn)) : 0; };
  const u32 step = transition.step();
  row[Columns::kStep] = static_cast<float>(step);
  for (std::size_t i = 0; i < layout_.action_width(); ++i) {
    const ActionRange* range = layout_.action_ranges.empty() ? nullptr : &layout_.action_ranges[i];
    const auto action_in = [&](const double* from) {
      const double action = from[RowLayout::kAction + i];
      if (range == nullptr || range->is_whole) return as_cell(action);
      return as_cell(action + kActionNoise * (range->high - range->low) * draw());
    };
    row[Columns::kFirstAction + i] = action_in(transition.after);
    if (columns_.previous_action != Columns::kAbsent)
      row[columns_.previous_action + i] = action_in(transition.before);
  }
  for (u32 index = 0; index < columns_.fields.size(); ++index) {
    const Columns::Outcome& field = columns_.fields[index];
    const bool is_observed = field.before != Columns::kAbsent;
    const double value = transition.after[field.place];
    const double before = is_observed ? transition.before[field.place] : 0;
    const double size = noise(index, std::max(std::abs(value), std::abs(before)));
    const double error = size > 0 ? size * draw() : 0;
    const std::optional<double> whole = nearly_whole(value, size);
    const std::optional<double> whole_before = nearly_whole(before, size);
    row[field.value] = as_cell(whole.value_or(value + error));
    if (field.change != Columns::kAbsent)
      row[field.change] =
          as_cell(whole && whole_before ? *whole - *whole_before : value - before + error);
    if (field.residual != Columns::kAbsent) {
      // A reference has already excused what the tolerance explains.
      row[field.residual] = as_cell(!is_by_reference_              ? *residuals++ + error
                                    : transition.misses != nullptr ? transition.misses[index]
                                                                   : 0);
      row[field.residual_size] = std::abs(row[field.residual]);
    }
    if (!is_observed) continue;
    row[field.before] = as_cell(whole_before ? *whole_before : before + size * draw());
    if (field.last_change == Columns::kAbsent || step < 2) continue;
    const double earlier = transition.earlier[field.place];
    const double change = field.quantity.kind == Kind::kName ? earlier : before - earlier;
    const double reach = std::max(size, noise(index, earlier));
    const std::optional<double> whole_change =
        whole_before ? nearly_whole(change, reach) : std::nullopt;
    row[field.last_change] = as_cell(whole_change ? *whole_change : change + reach * draw());
  }
}

CellTable Features::describe(std::span<const TransitionView> transitions,
                             std::optional<u64> seed) const {
  CellTable table(transitions.size(), columns_.all.size());
  const std::vector<double> residuals = model_.residuals(transitions);
  for (std::size_t i = 0; i < transitions.size(); ++i) {
    fill_row(transitions[i], residuals.data() + i * model_.size(),
             seed ? std::optional(hashed(*seed, i)) : std::nullopt, table[i]);
  }
  return table;
}

PairTable Features::describe(std::vector<SharedPair> pairs, u64 seed) const {
  PairTable all{std::move(pairs)};
  for (u32 i = 0; i < 2 * all.pairs.size(); ++i) {
    const live::Episode& episode = all.pairs[i / 2]->sides[i % 2];
    for (std::size_t step = 0; step < episode.transitions(); ++step)
      all.transitions.push_back(episode[step]);
    all.episodes.resize(all.transitions.size(), i);
    all.starts.push_back(static_cast<u32>(all.transitions.size()));
  }
  all.table = describe(all.transitions, seed);
  return all;
}

bool Features::is_outlier(const float* row) const {
  constexpr float kRobustDeviations = 4;
  return std::ranges::any_of(columns().fields, [&](const Columns::Outcome& field) {
    return field.residual != Columns::kAbsent &&
           row[field.residual_size] * scale(field.residual).per_unit > kRobustDeviations;
  });
}

}  // namespace tracegap::transitions
