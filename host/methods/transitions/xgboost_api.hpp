// XGBoost's C API, loaded when it is first called. Linked, it would add 2 ms to every start, and
// its OpenMP would hold the whole process to one core wherever OMP_PROC_BIND is set.
#pragma once

#include <xgboost/c_api.h>

namespace tracegap::transitions {

/// Throws `Error` if the library or the function is missing.
void* xgboost_function(const char* name);

/// It is called as the function is.
template <class Pointer>
struct LoadedLate {
  const char* name;

  operator Pointer() const { return reinterpret_cast<Pointer>(xgboost_function(name)); }
};

// NOLINTBEGIN(bugprone-macro-parentheses): it is a name that is being declared.
#define TRACEGAP_LOADED_LATE(name)                      \
  inline constexpr LoadedLate<decltype(&::name)> name { \
    #name                                               \
  }
// NOLINTEND(bugprone-macro-parentheses)
TRACEGAP_LOADED_LATE(XGBGetLastError);
TRACEGAP_LOADED_LATE(XGBSetGlobalConfig);
TRACEGAP_LOADED_LATE(XGBoosterCreate);
TRACEGAP_LOADED_LATE(XGBoosterDumpModelEx);
TRACEGAP_LOADED_LATE(XGBoosterFree);
TRACEGAP_LOADED_LATE(XGBoosterPredictFromDense);
TRACEGAP_LOADED_LATE(XGBoosterSetParam);
TRACEGAP_LOADED_LATE(XGBoosterUpdateOneIter);
TRACEGAP_LOADED_LATE(XGDMatrixCreateFromDense);
TRACEGAP_LOADED_LATE(XGDMatrixFree);
TRACEGAP_LOADED_LATE(XGDMatrixSetFloatInfo);
#undef TRACEGAP_LOADED_LATE

}  // namespace tracegap::transitions
