// Linked just after the kernels, so their shared variables come before this mark.
#include "tests/gpu/stand_in/grid.hpp"

thread_local char tracegap::stand_in::after_shared_variables;
