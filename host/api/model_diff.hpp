#pragma once

#include "tracegap/diff.hpp"

namespace tracegap {

/// Settles the verdict by proof, narrows the value, and explains it. It aims to end in `seconds`.
Diff diff_models(const Model& first, const Model& second, const DiffOptions& options,
                 double seconds);

}  // namespace tracegap
