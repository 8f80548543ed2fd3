#include "host/methods/refit/causes.hpp"

namespace tracegap::refit {
namespace {

using live::RowLayout;
using live::TransitionView;

class FittedSimulator final : public NumericSimulator {
 public:
  // The first fit starts from the weights of a model of both sides, and the second is free of them.
  FittedSimulator(std::vector<SharedPair> pairs, const transitions::Features& features)
      : pairs_(std::move(pairs)),
        features_(features.fitted_to(pairs_, 1, false).fitted_to(pairs_, 1, false)) {}

  [[nodiscard]] Description describe() const override {
    return {.name = "the smooth model",
            .actions = Symbols(layout().listed_actions.size()),
            .batch = 1024,
            .fields = {{.shape = {width()}}},
            .action_ranges = layout().action_ranges};
  }
  void seed(std::uint64_t /*seed*/) override {}
  std::span<const double> observed_numbers(std::size_t episode) override {
    return std::span(numbers_).subspan(episode * width(), width());
  }

  void reset(std::span<Sighting> sightings) override {
    numbers_.clear();
    for (std::size_t i = 0; i < sightings.size(); ++i) {
      const double* row = pairs_[resets_++ % pairs_.size()]->sides[0][0].after;
      numbers_.insert(numbers_.end(), row + layout().first_quantity(), row + layout().width());
    }
  }
  void restore(std::span<const double> observations, std::span<Sighting> /*sightings*/) override {
    numbers_.assign(observations.begin(), observations.end());
  }

  void step(std::span<const std::uint32_t> actions, std::span<Sighting> sightings) override {
    step_continuous(std::vector<double>(actions.begin(), actions.end()), sightings);
  }
  // The residual of a step that changes nothing is minus the change that the model expects.
  void step_continuous(std::span<const double> actions, std::span<Sighting> sightings) override {
    const std::size_t row_width = layout().width();
    std::vector<double> rows(sightings.size() * TransitionView::kRows * row_width);
    std::vector<TransitionView> steps;
    for (std::size_t i = 0; i < sightings.size(); ++i) {
      double* earlier = &rows[i * TransitionView::kRows * row_width];
      double* after = earlier + 2 * row_width;
      for (double* row : {earlier + row_width, after})
        std::ranges::copy(observed_numbers(i), row + layout().first_quantity());
      after[RowLayout::kStep] = 1;
      std::copy_n(&actions[i * layout().action_width()], layout().action_width(),
                  after + RowLayout::kAction);
      steps.emplace_back(earlier, row_width);
    }
    const transitions::CellTable table = features_.describe(steps, std::nullopt);
    for (std::size_t i = 0; i < sightings.size(); ++i) {
      const auto expected = [&](std::size_t field) {
        const u32 column = features_.columns().fields[field].residual;
        return column == transitions::Columns::kAbsent ? NAN : -table[i][column];
      };
      for (std::size_t k = 0; k < width(); ++k)
        numbers_[i * width() + k] += std::isnan(expected(k)) ? 0 : expected(k);
      sightings[i].reward = expected(width());
    }
  }

 private:
  [[nodiscard]] const RowLayout& layout() const { return features_.layout(); }
  [[nodiscard]] std::size_t width() const { return layout().quantities.size(); }

  std::vector<SharedPair> pairs_;
  transitions::Features features_;
  std::vector<double> numbers_;
  std::size_t resets_ = 0;
};

}  // namespace

std::shared_ptr<Simulator> fitted_simulator(std::vector<SharedPair> pairs,
                                            const transitions::Features& features) {
  return std::make_shared<FittedSimulator>(std::move(pairs), features);
}

}  // namespace tracegap::refit
