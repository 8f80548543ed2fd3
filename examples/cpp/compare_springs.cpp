// Two simulators of a mass on a spring, with real observations and a continuous action.
#include <array>
#include <exception>
#include <iostream>
#include <random>
#include <tracegap/tracegap.hpp>

class Spring final : public tracegap::NumericSimulator {
 public:
  explicit Spring(double stiffness) : stiffness_(stiffness) {}

  [[nodiscard]] Description describe() const override {
    return {
        .name = "spring", .actions = {}, .fields = {{.shape = {2}}}, .action_ranges = {{-1, 1}}};
  }
  void seed(std::uint64_t seed) override { random_.seed(seed); }
  void reset(std::span<tracegap::Sighting> shown) override {
    state_ = {std::uniform_real_distribution(-1.0, 1.0)(random_), 0};
    steps_ = 0;
    shown[0] = {};
  }
  void step_continuous(std::span<const double> force,
                       std::span<tracegap::Sighting> shown) override {
    auto& [position, speed] = state_;
    speed += 0.1 * (force[0] - stiffness_ * position);
    position += 0.1 * speed;
    shown[0] = {.ending = ++steps_ == 50 ? tracegap::Ending::kTruncated : tracegap::Ending::kNone};
  }
  std::span<const double> observed_numbers(std::size_t /*episode*/) override { return state_; }

 private:
  double stiffness_;
  std::array<double, 2> state_{};
  int steps_ = 0;
  std::mt19937_64 random_;
};

int main() try {
  const tracegap::Comparison result =
      tracegap::compare(std::make_shared<Spring>(1), std::make_shared<Spring>(1.01),
                        {.early_stop = true, .steps = 100'000});
  if (result.finding) std::cout << result.finding->rule.field << " differs\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
