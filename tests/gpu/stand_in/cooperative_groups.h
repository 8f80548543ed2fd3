// Takes the place of the toolkit's header.
#pragma once

#include "tests/gpu/stand_in/grid.hpp"

namespace cooperative_groups {

struct grid_group {
  void sync(tracegap::stand_in::Where where = tracegap::stand_in::Where::current()) const {
    tracegap::stand_in::wait_at(tracegap::stand_in::Scope::kGrid, where);
  }
};

inline grid_group this_grid() {
  return {};
}

}  // namespace cooperative_groups
