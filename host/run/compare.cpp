#include "tracegap/compare.hpp"

#include <fmt/format.h>

#include <chrono>
#include <utility>

#include "host/estimate/estimator.hpp"
#include "host/model/limits.hpp"
#include "host/run/devices.hpp"
#include "host/run/model_pair.hpp"
#include "tracegap/error.hpp"

namespace tracegap {
namespace {

void validate(const CompareOptions& options) {
  // Far past any real run, and low enough that sums of counts stay exact in a double.
  constexpr u64 kMostEpisodes = 1'000'000'000'000'000;
  constexpr u64 kLeastMemory = u64{1} << 20;
  const auto require = [](bool holds, const std::string& message) {
    if (!holds) throw Error(message);
  };
  require(
      options.horizon >= 1 && options.horizon <= limits::kHorizon,
      fmt::format("--horizon must be from 1 to {}, not {}.", limits::kHorizon, options.horizon));
  require(options.gamma > 0 && options.gamma <= 1,
          fmt::format("--gamma must be above 0 and at most 1, not {}.", options.gamma));
  require(options.alpha >= 1e-300 && options.alpha < 1,
          fmt::format("--alpha must be between 0 and 1, such as 0.01, not {}.", options.alpha));
  require(options.episodes >= 1 && options.episodes <= kMostEpisodes,
          fmt::format("--episodes must be from 1 to 1e15, not {}.", options.episodes));
  require(
      options.max_memory >= kLeastMemory,
      fmt::format("--max-memory must be at least 1M, not {} bytes. Add a unit, as in 512M or 2G.",
                  options.max_memory));
}

}  // namespace

Comparison compare(const Model& first, const Model& second, const CompareOptions& options) {
  const auto began = std::chrono::steady_clock::now();
  validate(options);
  AlignedPair aligned = align(first, second, options.matching);
  const std::vector<std::string> notes = std::move(aligned.notes);

  const kernels::Workers workers(options.threads);
  ModelPair pair(std::move(aligned), options.seed);
  ChosenDevice chosen =
      choose_device(pair.systems(), static_cast<u32>(pair.actions().size()),
                    static_cast<u32>(pair.observations().size()), options, workers);
  pair.use(std::move(chosen.backend));

  Comparison result = estimate::run_estimator(pair, options, workers);
  result.notes.insert(result.notes.begin(), notes.begin(), notes.end());
  result.device = chosen.device;
  result.device_detail = std::move(chosen.detail);
  result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
  return result;
}

}  // namespace tracegap
