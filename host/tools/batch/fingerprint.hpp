// Tells whether a stored result is still the answer to a row.
#pragma once

#include <string>

#include "host/core/options.hpp"
#include "host/tools/batch/task.hpp"

namespace tracegap::batching {

/// Those that bear on the answer and are not at their defaults, as text. So a new option leaves
/// the fingerprints of stored rows as they were.
template <class Group>
std::string changed_options(Group group, const std::vector<std::string_view>& except = {}) {
  Group defaults;
  const Options before = without(options_of(defaults), except);
  const Options after = without(options_of(group), except);
  std::string changes;
  for (std::size_t i = 0; i < after.size(); ++i) {
    if (after[i].declaration().affects_answer && after[i].text() != before[i].text())
      changes += ' ' + after[i].name() + '=' + after[i].text();
  }
  return changes;
}

/// Reads every file once.
void add_fingerprints(BatchPlan& plan);

}  // namespace tracegap::batching
