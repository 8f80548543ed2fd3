// Lines of progress for each kind of run.
#pragma once

#include <functional>

#include "host/cli/commands/command.hpp"
#include "tracegap/batch.hpp"
#include "tracegap/refine.hpp"

namespace tracegap::commands {

/// The same options, reporting to the front end, which must outlive them.
CompareOptions watched(CompareOptions options, Frontend& frontend);
ExactOptions watched(ExactOptions options, Frontend& frontend);
DiffOptions watched(DiffOptions options, Frontend& frontend);
BatchOptions watched(BatchOptions options, Frontend& frontend);
RefineOptions watched(RefineOptions options, Frontend& frontend);

/// For a run that has no result so far: it throws `Error` when asked to stop.
std::function<void()> stop_on_request(Frontend& frontend);

}  // namespace tracegap::commands
