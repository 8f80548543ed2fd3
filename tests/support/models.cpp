#include "tests/support/models.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

namespace tracegap::test {
namespace {

using Vector = std::vector<double>;

double sum(const Vector& vector) {
  return std::accumulate(vector.begin(), vector.end(), 0.0);
}

/// Uneven, and with some zeros.
Vector random_row(int size, std::mt19937_64& random) {
  Vector row(size);
  for (double& entry : row) entry = std::pow(static_cast<double>(random() % 5), 3);
  row[random() % size] += 1;
  const double total = sum(row);
  for (double& entry : row) entry /= total;
  return row;
}

/// By observation, the unnormalised belief that follows it.
std::vector<Vector> successors(const Model& model, const Vector& belief, std::size_t action) {
  std::vector<Vector> next(model.observations().size(), Vector(belief.size()));
  const double total = sum(belief);
  for (std::size_t state = 0; state < belief.size(); ++state) {
    for (const Outcome& outcome : model.outcomes(state, action)) {
      next[outcome.observation][outcome.next_state] += belief[state] / total * outcome.probability;
    }
  }
  return next;
}

double value(const Model& first, const Model& second, const Vector& belief1, const Vector& belief2,
             int steps, double gamma) {
  double best = 0;
  for (std::size_t action = 0; steps > 0 && action < first.actions().size(); ++action) {
    const auto next1 = successors(first, belief1, action);
    const auto next2 = successors(second, belief2, action);
    double total = 0;
    for (std::size_t seen = 0; seen < next1.size(); ++seen) {
      const double p1 = sum(next1[seen]);
      const double p2 = sum(next2[seen]);
      total += (p1 - p2) * (p1 - p2);
      if (p1 * p2 > 0) {
        total += gamma * p1 * p2 * value(first, second, next1[seen], next2[seen], steps - 1, gamma);
      }
    }
    best = std::max(best, total);
  }
  return best;
}

}  // namespace

Model example(const std::string& name) {
  return read_model("examples/" + name + ".pomdp");
}

Model DenseModel::parsed() const {
  std::string text =
      fmt::format("states: {}\nactions: {}\nobservations: {}\nstart: {}\n", start.size(),
                  transitions.size(), emissions[0][0].size(), fmt::join(start, " "));
  for (std::size_t action = 0; action < transitions.size(); ++action) {
    for (std::size_t state = 0; state < start.size(); ++state) {
      text += fmt::format("T: {0} : {1}\n{2}\nO: {0} : {1}\n{3}\n", action, state,
                          fmt::join(transitions[action][state], " "),
                          fmt::join(emissions[action][state], " "));
    }
  }
  return parse_model(text);
}

DenseModel random_model(int states, int actions, int observations, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  DenseModel model{random_row(states, random), std::vector<DenseModel::Matrix>(actions),
                   std::vector<DenseModel::Matrix>(actions)};
  for (int row = 0; row < actions * states; ++row) {
    model.transitions[row / states].push_back(random_row(states, random));
    model.emissions[row / states].push_back(random_row(observations, random));
  }
  return model;
}

DenseModel with_split_state(DenseModel model) {
  const auto split = [](Vector& row) {
    row.push_back(0.3 * row[0]);
    row[0] *= 0.7;
  };
  split(model.start);
  for (DenseModel::Matrix& matrix : model.transitions) {
    for (Vector& row : matrix) split(row);
    matrix.push_back(matrix[0]);
  }
  for (DenseModel::Matrix& matrix : model.emissions) matrix.push_back(matrix[0]);
  return model;
}

DenseModel mixed(DenseModel model, const DenseModel& other, double share) {
  const auto mix = [&](Vector& row, const Vector& with) {
    for (std::size_t i = 0; i < row.size(); ++i) row[i] += share * (with[i] - row[i]);
  };
  for (std::size_t action = 0; action < model.transitions.size(); ++action) {
    for (std::size_t state = 0; state < model.start.size(); ++state) {
      mix(model.transitions[action][state], other.transitions[action][state]);
      mix(model.emissions[action][state], other.emissions[action][state]);
    }
  }
  return model;
}

Model fuse(int length, int actions, double bang) {
  std::string text = fmt::format(
      "states: {}\nactions: {}\nobservations: tick bang\nstart: 0\nO: * : * : tick 1\n"
      "O: * : {} {} {}\n",
      length + 2, actions, length, 1 - bang, bang);
  for (int state = 0; state < length + 2; ++state) {
    text += fmt::format("T: * : {} : {} 1\n", state, std::min(state + 1, length + 1));
  }
  return parse_model(text);
}

double exact_divergence(const Model& first, const Model& second, int horizon, double gamma) {
  return value(first, second, first.start(), second.start(), horizon, gamma);
}

int binomial_ceiling(int trials, double probability) {
  double at_most = 0;
  for (int count = 0;; ++count) {
    at_most += std::exp(std::lgamma(trials + 1) - std::lgamma(count + 1) -
                        std::lgamma(trials - count + 1) + count * std::log(probability) +
                        (trials - count) * std::log1p(-probability));
    if (at_most > 1 - 1e-6) return count;
  }
}

}  // namespace tracegap::test
