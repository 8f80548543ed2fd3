#pragma once

#include <functional>
#include <memory>

#include "host/methods/sources/model_pair.hpp"
#include "host/methods/tree/settings.hpp"
#include "kernels/paper_episode.hpp"
#include "kernels/workers.hpp"

namespace tracegap::paper {

struct RunsSettings : TreeSettings {
  /// Of the pair, and as many of the first system against itself.
  u32 runs;
};

/// Makes a back end that runs this episode on the pair's systems.
using OpenBackend =
    std::function<std::unique_ptr<kernels::Backend>(ModelPair&, const kernels::PaperEpisode&)>;

/// `compare` by the paper's method. Fills in all of the result but its device and time.
Comparison compare_runs(AlignedPair models, const RunsSettings& settings,
                        const kernels::Workers& workers, const OpenBackend& open);

}  // namespace tracegap::paper
