// A linear PSR's predictions, and what is done with those that are not probabilities.
#include <Eigen/Core>
#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <unordered_map>

#include "host/systems/model/predictor.hpp"

namespace tracegap {
namespace {

using Dense = Eigen::VectorXd;

/// A prediction this far below the largest of its terms is what rounding left of 0.
constexpr double kRoundingFloor = 1e-13;
/// A state that passes this has run away. Below it, no product with a PSR's numbers overflows.
constexpr double kLargestState = 1e100;

double dot(const Dense& state, std::span<const Weighted> weights) {
  double sum = 0;
  for (const auto& [index, weight] : weights) sum += state[index] * weight;
  return sum;
}

double total_size(const Dense& vector) {
  return vector.lpNorm<1>();
}

double largest_size(std::span<const Weighted> entries) {
  double largest = 0;
  for (const Weighted& entry : entries) largest = std::max(largest, std::abs(entry.weight));
  return largest;
}

/// An update's matrix, in the form that is quickest to multiply by.
class Multiplier {
 public:
  Multiplier(const Update& update, u32 size) : entries_(update.matrix) {
    if (3 * entries_.size() >= std::size_t{size} * size) transposed_.setZero(size, size);
    for (const auto& [row, column, value] : entries_) {
      if (transposed_.size() > 0) transposed_(column, row) += value;
      largest_in_column_.push_back({column, std::abs(value)});
    }
    std::ranges::sort(largest_in_column_, [](const Weighted& a, const Weighted& b) {
      return std::tie(a.index, b.weight) < std::tie(b.index, a.weight);
    });
    const auto smaller = std::ranges::unique(largest_in_column_, {}, &Weighted::index);
    largest_in_column_ = {largest_in_column_.begin(), smaller.begin()};
    largest_in_column_.shrink_to_fit();
  }

  void after(const Dense& state, Dense& product) const {
    product.setZero(state.size());
    if (transposed_.size() > 0) {
      product.noalias() += transposed_ * state;
      return;
    }
    for (const auto& [row, column, value] : entries_) product[column] += state[row] * value;
  }

  [[nodiscard]] Dense before(const Dense& suffix) const {
    if (transposed_.size() > 0) return transposed_.transpose() * suffix;
    Dense product = Dense::Zero(suffix.size());
    for (const auto& [row, column, value] : entries_) product[row] += value * suffix[column];
    return product;
  }

  [[nodiscard]] BeliefView largest_in_column() const { return largest_in_column_; }

 private:
  std::span<const MatrixEntry> entries_;
  /// Empty if the matrix is mostly zeros.
  Eigen::MatrixXd transposed_;
  std::vector<Weighted> largest_in_column_;
};

class PsrPredictor final : public Predictor {
 public:
  explicit PsrPredictor(const LinearDynamics& dynamics) : dynamics_(dynamics) {
    for (const std::vector<Update>& updates : dynamics.updates) {
      for (const Update& update : updates) multipliers_.try_emplace(&update, update, dimension());
    }
  }

  [[nodiscard]] u32 dimension() const override { return dynamics_.states; }
  [[nodiscard]] BeliefView start() const override { return dynamics_.start; }

  void predict(BeliefView belief, u32 action, std::vector<Weighted>& chances) const override {
    thread_local std::vector<Weighted> raw;
    unclipped(dense(belief), action, raw);
    double total = 0;
    for (const Weighted& entry : raw) total += std::clamp(entry.weight, 0.0, 1.0);
    chances.clear();
    double moved = 0;
    for (const auto& [observation, weight] : raw) {
      const double chance = total > 0 ? std::clamp(weight, 0.0, 1.0) / total : 0;
      if (chance > 0) chances.push_back({observation, chance});
      moved = std::max(moved, std::abs(chance - weight));
    }
    if (total == 0) {
      const std::vector<Update>& updates = dynamics_.updates[action];
      const double even = 1 / static_cast<double>(updates.size());
      for (const Update& update : updates) chances.push_back({update.observation, even});
      moved += even;
    }
    for (double most = clipped_; moved > most && !clipped_.compare_exchange_weak(most, moved);) {
    }
  }

  void advance(BeliefView belief, u32 action, u32 observation, Belief& next) const override {
    const Dense& state = dense(belief);
    const Update* update = find({action, observation});
    const double chance = update != nullptr ? dot(state, update->weights) : 0;
    if (chance > 0) apply(state, *update, chance, next);
    // Where the PSR has no state to go on from, it begins again.
    if (chance <= 0 || largest_size(next) > kLargestState) next = dynamics_.start;
  }

  void split(BeliefView belief, u32 action, Successors& successors) const override {
    auto& [chances, beliefs, entries, room] = successors;
    const Dense& state = dense(belief);
    unclipped(state, action, chances);
    entries = chances.size() * dynamics_.states;
    if (entries > room) return;
    if (beliefs.size() < chances.size()) beliefs.resize(chances.size());
    for (std::size_t i = 0; i < chances.size(); ++i) {
      apply(state, *find({action, chances[i].index}), chances[i].weight, beliefs[i]);
    }
  }

  [[nodiscard]] double sensitivity(std::span<const IndexedStep> trace,
                                   double error) const override {
    // Forward, each state is divided by its step's chance. Backward, so is each suffix's prediction
    // vector, which makes the two multiply to the last chance at every step.
    const Update* last = find(trace.back());
    if (last == nullptr) return 0;
    std::vector<double> sizes;
    std::vector<double> chances;
    Belief belief = dynamics_.start;
    for (const IndexedStep& step : trace.first(trace.size() - 1)) {
      const Dense& state = dense(belief);
      const Update* update = find(step);
      sizes.push_back(total_size(state));
      chances.push_back(update != nullptr ? dot(state, update->weights) : 0);
      if (chances.back() == 0) return std::numeric_limits<double>::infinity();
      apply(state, *update, chances.back(), belief);
    }
    double total = total_size(dense(belief)) * largest_size(last->weights);
    Dense suffix = dense(last->weights);
    for (std::size_t t = chances.size(); t-- > 0;) {
      const Multiplier& matrix = multipliers_.at(find(trace[t]));
      suffix /= chances[t];
      total += sizes[t] * dot(suffix.cwiseAbs(), matrix.largest_in_column());
      suffix = matrix.before(suffix);
    }
    return error * total;
  }

  [[nodiscard]] double largest_term(BeliefView belief, const IndexedStep& step) const override {
    return total_size(dense(belief)) * largest_size(find(step)->weights);
  }

  [[nodiscard]] double clipped() const override { return clipped_; }

 private:
  /// Valid until this thread's next call.
  [[nodiscard]] const Dense& dense(BeliefView belief) const {
    thread_local Dense state;
    state.setZero(dynamics_.states);
    for (const auto& [index, weight] : belief) state[index] = weight;
    return state;
  }

  [[nodiscard]] const Update* find(const IndexedStep& step) const {
    const std::vector<Update>& updates = dynamics_.updates[step.action];
    const auto found =
        std::ranges::lower_bound(updates, step.observation, {}, &Update::observation);
    return found != updates.end() && found->observation == step.observation ? &*found : nullptr;
  }

  void unclipped(const Dense& state, u32 action, std::vector<Weighted>& chances) const {
    chances.clear();
    const double floor = kRoundingFloor * total_size(state);
    for (const Update& update : dynamics_.updates[action]) {
      const double chance = dot(state, update.weights);
      if (std::abs(chance) > floor * largest_size(update.weights)) {
        chances.push_back({update.observation, chance});
      }
    }
  }

  void apply(const Dense& state, const Update& update, double chance, Belief& next) const {
    thread_local Dense product;
    multipliers_.at(&update).after(state, product);
    product /= chance;
    next.resize(dynamics_.states);
    std::size_t kept = 0;
    for (u32 i = 0; i < dynamics_.states; ++i) {
      next[kept] = {i, product[i]};
      if (product[i] != 0) ++kept;
    }
    next.resize(kept);
  }

  const LinearDynamics& dynamics_;
  std::unordered_map<const Update*, Multiplier> multipliers_;
  mutable std::atomic<double> clipped_ = 0;
};

}  // namespace

std::unique_ptr<Predictor> make_predictor(const LinearDynamics& dynamics) {
  return std::make_unique<PsrPredictor>(dynamics);
}

}  // namespace tracegap
