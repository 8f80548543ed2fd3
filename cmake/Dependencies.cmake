# Boost, CLI11, date, Eigen, nlohmann/json and Random123 are headers only, so a program that uses the
# installed library needs none of them.
set(missing "")
find_package(Boost QUIET CONFIG)
foreach(package absl Boost CLI11 Eigen3 EXPAT fmt hwy nlohmann_json pugixml Threads ZLIB)
  if(NOT ${package}_FOUND)
    find_package(${package} QUIET)
  endif()
  if(NOT ${package}_FOUND)
    list(APPEND missing ${package})
  endif()
endforeach()
find_path(DATE_INCLUDE_DIR date/date.h)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h)
find_path(XGBOOST_INCLUDE_DIR xgboost/c_api.h)
# Only its tar reader is linked in. The shared library would load libxml2 and ICU at every start, and
# add 36 MB to the wheel.
find_library(ARCHIVE_LIBRARY libarchive.a)
find_library(CSV_LIBRARY csv)
find_library(UTF8PROC_LIBRARY utf8proc)
find_library(XGBOOST_LIBRARY xgboost)
foreach(path DATE_INCLUDE_DIR RANDOM123_INCLUDE_DIR XGBOOST_INCLUDE_DIR
             ARCHIVE_LIBRARY CSV_LIBRARY UTF8PROC_LIBRARY XGBOOST_LIBRARY)
  if(NOT ${path})
    string(REGEX MATCH "^[^_]+" library ${path})
    list(APPEND missing ${library})
  endif()
endforeach()

if(missing)
  list(JOIN missing ", " missing)
  message(FATAL_ERROR "These libraries were not found: ${missing}. "
                      "On Debian or Ubuntu, scripts/install-packages installs them.")
endif()
include(${CMAKE_CURRENT_LIST_DIR}/XGBoost.cmake)
