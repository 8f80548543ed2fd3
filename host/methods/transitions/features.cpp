#include "host/methods/transitions/features.hpp"

#include <utility>

#include "host/core/hashing.hpp"
#include "host/methods/transitions/statistics.hpp"

namespace tracegap::transitions {
namespace {

/// Of the transitions, about this share are surprising in some field.
constexpr double kSurprisingShare = 0.02;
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

}  // namespace

/// The sum of four uniform draws. It is bounded, yet has no sharp edge for a tiny shift to show at.
class Features::Noise {
 public:
  explicit Noise(std::optional<u64> seed) : seed_(seed.value_or(0)), unit_(seed ? kUnit : 0) {}

  /// With deviation 1.
  double draw() {
    const u64 word = hashed(seed_, ++drawn_);
    const u64 sum = (word & 0xffff) + (word >> 16 & 0xffff) + (word >> 32 & 0xffff) + (word >> 48);
    return (static_cast<int>(sum) - 2 * 0xffff) * unit_;
  }

 private:
  static constexpr double kUnit = 1.7320508 / 0xffff;

  u64 seed_;
  double unit_;
  u64 drawn_ = 0;
};

Features::Features(live::RowLayout layout, live::Tolerance tolerance)
    : layout_(std::move(layout)),
      tolerance_(tolerance),
      columns_(layout_),
      model_(layout_),
      blurs_(columns_.fields.size(), 1),
      scales_(columns_.all.size()) {}

Features Features::blurred(u32 field, double factor) const {
  Features next = *this;
  next.blurs_[field] *= factor;
  return next;
}

Features Features::fitted_to(std::span<const Transition> sample,
                             std::span<const float> labels) const {
  std::vector<Transition> of_first;
  for (std::size_t i = 0; i < sample.size(); ++i) {
    if (labels.empty() || labels[i] == 1) of_first.push_back(sample[i]);
  }
  Features next = *this;
  next.model_ = SmoothModel(layout_, tolerance_, sample, of_first, model_);
  const Table table = next.describe(sample, 0);
  const auto ordinary_cells = [&](u32 column) {
    std::vector<double> cells;
    for (std::size_t i = 0; i < table.size(); ++i) {
      if (sample[i].step() > 0 && is_ordinary(table[i][column])) cells.push_back(table[i][column]);
    }
    return cells;
  };
  const auto per_unit = [](double deviation) {
    return deviation > kLeastSpread ? static_cast<float>(1 / deviation) : 0;
  };
  for (u32 column = 0; column < table.width(); ++column) {
    Spread spread;
    for (const double cell : ordinary_cells(column)) spread.add(cell);
    next.scales_[column] = {static_cast<float>(spread.mean()), per_unit(spread.deviation())};
  }
  next.surprises_.clear();
  const auto modelled = static_cast<double>(SmoothModel::targets_in(layout_).size());
  for (const Columns::Shown& field : columns_.fields) {
    if (field.residual == Columns::kAbsent) continue;
    const std::vector<double> sizes = ordinary_cells(field.residual_size);
    next.scales_[field.residual] = {0, per_unit(quantile(sizes, 0.5) / kMedianOfNormal)};
    next.surprises_.emplace_back(field.residual_size,
                                 quantile(sizes, 1 - kSurprisingShare / modelled));
  }
  return next;
}

double Features::tolerance(u32 field, double size) const {
  const live::Quantity& quantity = columns_.fields[field].quantity;
  if (quantity.kind != Kind::kReal) return 0;
  return tolerance_.absolute * quantity.terms +
         (is_ordinary(size) ? tolerance_.relative * std::abs(size) : 0);
}

float Features::exact_cell(u32 field, double value) const {
  return as_cell(nearly_whole(value, noise(field, value)).value_or(value));
}

bool Features::is_surprising(const float* row) const {
  return std::ranges::any_of(
      surprises_, [&](const auto& limit) { return std::abs(row[limit.first]) > limit.second; });
}

void Features::fill_row(const Transition& transition, const double* residuals, Noise& noise,
                        float* row) const {
  const u32 step = transition.step();
  row[Columns::kStep] = static_cast<float>(step);
  for (std::size_t i = 0; i < layout_.action_width(); ++i) {
    const ActionRange* range = layout_.action_ranges.empty() ? nullptr : &layout_.action_ranges[i];
    const auto action_in = [&](const double* from) {
      const double action = from[RowLayout::kAction + i];
      if (range == nullptr || range->is_whole) return as_cell(action);
      return as_cell(action + kActionNoise * (range->high - range->low) * noise.draw());
    };
    row[Columns::kFirstAction + i] = action_in(transition.after);
    if (columns_.previous_action != Columns::kAbsent)
      row[columns_.previous_action + i] = action_in(transition.before);
  }
  for (u32 index = 0; index < columns_.fields.size(); ++index) {
    const Columns::Shown& field = columns_.fields[index];
    const bool is_observed = field.before != Columns::kAbsent;
    const double value = transition.after[field.place];
    const double before = is_observed ? transition.before[field.place] : 0;
    const double size = this->noise(index, std::max(std::abs(value), std::abs(before)));
    const double error = size > 0 ? size * noise.draw() : 0;
    const std::optional<double> whole = nearly_whole(value, size);
    const std::optional<double> whole_before = nearly_whole(before, size);
    row[field.value] = as_cell(whole.value_or(value + error));
    if (field.change != Columns::kAbsent)
      row[field.change] =
          as_cell(whole && whole_before ? *whole - *whole_before : value - before + error);
    if (field.residual != Columns::kAbsent) {
      row[field.residual] = as_cell(*residuals++ + error);
      row[field.residual_size] = std::abs(row[field.residual]);
    }
    if (!is_observed) continue;
    row[field.before] = as_cell(whole_before ? *whole_before : before + size * noise.draw());
    if (field.last_change == Columns::kAbsent || step < 2) continue;
    const double earlier = transition.earlier[field.place];
    const double change = field.quantity.kind == Kind::kName ? earlier : before - earlier;
    const double reach = std::max(size, this->noise(index, earlier));
    const std::optional<double> whole_change =
        whole_before ? nearly_whole(change, reach) : std::nullopt;
    row[field.last_change] = as_cell(whole_change ? *whole_change : change + reach * noise.draw());
  }
}

Table Features::describe(std::span<const Transition> transitions, std::optional<u64> seed) const {
  Table table(transitions.size(), columns_.all.size());
  const std::vector<double> residuals = model_.residuals(transitions);
  const std::size_t modelled = residuals.size() / std::max<std::size_t>(transitions.size(), 1);
  Noise noise(seed);
  for (std::size_t i = 0; i < transitions.size(); ++i)
    fill_row(transitions[i], residuals.data() + i * modelled, noise, table[i]);
  return table;
}

Described Features::describe(std::vector<SharedPair> pairs, u64 seed) const {
  Described described{std::move(pairs)};
  for (const SharedPair& pair : described.pairs) {
    for (const live::Episode& episode : pair->sides) {
      for (std::size_t i = 0; i < episode.transitions(); ++i)
        described.transitions.push_back(episode[i]);
      described.starts.push_back(static_cast<u32>(described.transitions.size()));
    }
  }
  described.table = describe(described.transitions, seed);
  return described;
}

}  // namespace tracegap::transitions
