// From a model to tables, and back.
#pragma once

#include <vector>

#include "host/systems/model/model_data.hpp"
#include "host/systems/model/outcome_table.hpp"
#include "host/tools/refine/tables.hpp"
#include "tracegap/refine.hpp"

namespace tracegap::refining {

/// A model with no states gives tables with none, which are only a shape.
Tables tables_of(const ModelData& model, bool shows_at_reset, OutcomeTable& vocabulary);

/// The given model, with the free rows of the tables. It keeps all else, digit for digit.
Model model_of(const Tables& tables, const ModelData& given, const OutcomeTable& vocabulary);

/// The largest first. `model` is the one that the tables made.
std::vector<Refinement::Change> largest_changes(const Tables& tables, const Tables& given,
                                                const Model& model, const OutcomeTable& vocabulary);

}  // namespace tracegap::refining
