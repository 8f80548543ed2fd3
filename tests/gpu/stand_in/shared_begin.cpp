// Linked just before the kernels, so their shared variables come after this mark.
#include "tests/gpu/stand_in/grid.hpp"

thread_local char tracegap::stand_in::before_shared_variables;
