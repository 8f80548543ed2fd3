// The belief search's rate: beliefs MODEL... gives a row for each, against a perturbed copy.
#include <fmt/format.h>

#include <filesystem>

#include "host/belief/search/search.hpp"
#include "host/core/stopwatch.hpp"
#include "tracegap/perturb.hpp"

namespace tracegap::bench {
namespace {

constexpr u32 kHorizon = 10;
constexpr double kGamma = 0.95;
constexpr double kSearchSeconds = 2;
constexpr u64 kSearchBytes = u64{4} << 30;

/// Counts the histories that were valued, and not those that were passed through on the way.
double histories_a_second(const AlignedPair& pair, unsigned threads) {
  const kernels::Workers workers(threads);
  const Predictors systems = Predictors(pair).tabulated(kSearchBytes, workers);
  const belief::Subject subject{&systems,
                                belief::scorer_for(pair, belief::Objective::kDivergence, kGamma),
                                kHorizon + (pair.reset_step ? 1 : 0)};
  belief::BeliefSearch search({&subject, 1}, kSearchBytes, std::nullopt, workers);
  const Stopwatch stopwatch;
  const auto in_time = [&] { return stopwatch.seconds() < kSearchSeconds; };
  while (in_time() && search.can_go_on(0)) search.run_pass(in_time);
  return static_cast<double>(search.histories(0)) / stopwatch.seconds();
}

void print_row(const std::filesystem::path& path) {
  const Model model = read_model(path);
  const Model copy = perturb(model, {Perturbation::kSpreadObservations, 0.1}).model;
  const AlignedPair pair = align(model, copy, {.ignore_rewards = true});
  const double alone = histories_a_second(pair, 1);
  fmt::print("| {} | {:.1f} | {:.2f} |\n", path.stem().string(), alone / 1000,
             histories_a_second(pair, 2) / alone);
}

}  // namespace
}  // namespace tracegap::bench

int main(int argc, char** argv) {
  try {
    fmt::print("| Model | Thousand histories a second | Two threads / one |\n|---|---:|---:|\n");
    for (const char* path : std::span(argv, argc).subspan(1)) tracegap::bench::print_row(path);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
