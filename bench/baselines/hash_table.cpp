// The paper's method as plain C++ on one thread: four free-running processes, Equation 2 as the
// reward, and sample means for the visited histories in a hash table. Prints the steps that it
// drew.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <exception>
#include <random>
#include <string>
#include <unordered_map>
#include <vector>

#include "tracegap/tracegap.hpp"

namespace {

constexpr int kHorizon = 10;
constexpr double kGamma = 0.95;
constexpr double kExploration = 0.1;

using Random = std::mt19937_64;

class Simulator {
 public:
  explicit Simulator(const tracegap::Model& model) : actions_(model.actions().size()) {
    const std::vector<double> start = model.start();
    start_ = {start.begin(), start.end()};
    for (std::size_t row = 0; row < start.size() * actions_; ++row) {
      std::vector<double> weights;
      for (const auto& outcome :
           outcomes_.emplace_back(model.outcomes(row / actions_, row % actions_))) {
        weights.push_back(outcome.probability);
      }
      choices_.emplace_back(weights.begin(), weights.end());
    }
  }

  std::size_t start(Random& random) { return start_(random); }

  /// Moves `state`, and returns the observation.
  std::size_t step(std::size_t& state, std::size_t action, Random& random) {
    const std::size_t row = state * actions_ + action;
    const tracegap::Outcome& outcome = outcomes_[row][choices_[row](random)];
    state = outcome.next_state;
    return outcome.observation;
  }

 private:
  std::size_t actions_;
  std::discrete_distribution<std::size_t> start_;
  std::vector<std::vector<tracegap::Outcome>> outcomes_;
  std::vector<std::discrete_distribution<std::size_t>> choices_;
};

struct Mean {
  double value = 0;
  double samples = 0;
};

class PaperMethod {
 public:
  PaperMethod(const tracegap::Model& first, const tracegap::Model& second)
      : systems_{Simulator(first), Simulator(second)}, actions_(first.actions().size()) {}

  /// Returns the steps drawn.
  std::uint64_t run_episode() {
    std::array<std::size_t, 4> states{};
    for (std::size_t i = 0; i < 4; ++i) states[i] = systems_[i / 2].start(random_);
    path_.clear();
    std::uint64_t history = 0;
    for (bool alive = true; alive && path_.size() < kHorizon;) {
      std::vector<Mean>& means = table_.try_emplace(history, actions_).first->second;
      const std::size_t action = explore_(random_) ? random_() % actions_ : best(means);
      std::array<std::size_t, 4> seen{};
      for (std::size_t i = 0; i < 4; ++i)
        seen[i] = systems_[i / 2].step(states[i], action, random_);
      const auto differ = [&](std::size_t a, std::size_t b) {
        return seen[a] != seen[b] ? 1.0 : 0.0;
      };
      path_.push_back({&means, action, 2 * differ(0, 2) - differ(0, 1) - differ(2, 3)});
      alive = seen[0] == seen[2];
      history = (history + seen[0] * actions_ + action + 1) * 0x9e3779b97f4a7c15;
    }
    double future = 0;
    for (auto visit = path_.rbegin(); visit != path_.rend(); ++visit) {
      std::vector<Mean>& means = *visit->means;
      Mean& mean = means[visit->action];
      mean.value += (visit->reward + kGamma * future - mean.value) / ++mean.samples;
      future = means[best(means)].value;
    }
    return 4 * path_.size();
  }

 private:
  struct Visit {
    std::vector<Mean>* means;
    std::size_t action;
    double reward;
  };

  static std::size_t best(const std::vector<Mean>& means) {
    return static_cast<std::size_t>(std::ranges::max_element(means, {}, &Mean::value) -
                                    means.begin());
  }

  std::array<Simulator, 2> systems_;
  std::size_t actions_;
  Random random_;
  std::bernoulli_distribution explore_{kExploration};
  std::unordered_map<std::uint64_t, std::vector<Mean>> table_;
  std::vector<Visit> path_;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw tracegap::Error("usage: hash_table_baseline FIRST SECOND EPISODES");
  PaperMethod method(tracegap::read_model(argv[1]), tracegap::read_model(argv[2]));
  std::uint64_t steps = 0;
  for (auto left = std::stoll(argv[3]); left > 0; --left) steps += method.run_episode();
  fmt::print("{{\"process_steps\": {}}}\n", steps);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
