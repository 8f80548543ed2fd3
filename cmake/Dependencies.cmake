# Boost, CLI11, Eigen, nlohmann/json and Random123 are headers only, so a program that uses the
# installed library needs none of them.
set(missing "")
find_package(Boost QUIET CONFIG)
foreach(package Boost CLI11 Eigen3 fmt hwy nlohmann_json pugixml Threads ZLIB)
  if(NOT ${package}_FOUND)
    find_package(${package} QUIET)
  endif()
  if(NOT ${package}_FOUND)
    list(APPEND missing ${package})
  endif()
endforeach()
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h)
if(NOT RANDOM123_INCLUDE_DIR)
  list(APPEND missing Random123)
endif()
# Its CMake package would bring OpenMP's flags with it. Only its C API is used.
find_path(XGBOOST_INCLUDE_DIR xgboost/c_api.h)
find_library(XGBOOST_LIBRARY xgboost)
if(NOT XGBOOST_INCLUDE_DIR OR NOT XGBOOST_LIBRARY)
  list(APPEND missing XGBoost)
endif()

if(missing)
  list(JOIN missing ", " missing)
  message(FATAL_ERROR "These libraries were not found: ${missing}. "
                      "On Debian or Ubuntu, scripts/install-packages installs them.")
endif()
