// Hands rows out, to this process's lanes and to other ranks, as they come free.
#pragma once

#include <functional>

#include "host/tools/batch/result_lines.hpp"
#include "host/tools/batch/task.hpp"

namespace tracegap::batching {

/// Every rank makes its own plan. Only rank 0 gets the results.
BatchResult run_plan(const std::function<BatchPlan()>& make_bare_plan, const BatchOptions& options,
                     FinishRow finish_row);

}  // namespace tracegap::batching
