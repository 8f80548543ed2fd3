#include "host/methods/transitions/xgboost_api.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "tracegap/error.hpp"

namespace tracegap::transitions {
namespace {

void* open_xgboost() {
  for (const char* file : {TRACEGAP_XGBOOST_FILES}) {
    if (void* library = dlopen(file, RTLD_NOW | RTLD_LOCAL)) return library;
  }
  throw Error(
      fmt::format("the critic of transitions needs XGBoost ({}). Install libxgboost0, or "
                  "use `method=conditioned`.",
                  dlerror()));
}

}  // namespace

void* xgboost_function(const char* name) {
  static void* const library = open_xgboost();
  if (void* function = dlsym(library, name)) return function;
  throw Error(fmt::format("this XGBoost has no {}. Build tracegap again with it.", name));
}

}  // namespace tracegap::transitions
