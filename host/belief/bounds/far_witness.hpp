#pragma once

#include <functional>
#include <optional>

#include "host/belief/bounds/best_tests.hpp"

namespace tracegap {

/// For where the proof has given up. The shortest way to a far row that was changed may get there
/// with too little of the belief to show it, so this draws directed traces on longer ways. Gives
/// the trace of at most `steps` with the widest gap in its last step, which is still to be
/// confirmed.
std::optional<std::vector<IndexedStep>> far_witness(const Predictors& systems,
                                                    const Scoring& scoring, u32 steps,
                                                    u64 max_bytes,
                                                    const std::function<bool()>& keep_going);

}  // namespace tracegap
