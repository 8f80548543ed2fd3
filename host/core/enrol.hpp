#pragma once

/// Adds to a list what a function in another file makes, so that a plug-in needs no header. Use it
/// in the function's own namespace.
#define TRACEGAP_ENROL(list, make)            \
  {                                           \
    extern decltype(list)::value_type make(); \
    (list).push_back(make());                 \
  }
