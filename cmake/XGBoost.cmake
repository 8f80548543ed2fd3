# XGBoost's own CMake package would bring OpenMP's flags with it. Only its C API is used. The
# installed package includes this too, so that it looks for the library on the user's machine.
find_library(XGBOOST_LIBRARY xgboost)
if(XGBOOST_LIBRARY AND NOT TARGET tracegap::xgboost)
  add_library(tracegap::xgboost UNKNOWN IMPORTED)
  set_target_properties(tracegap::xgboost PROPERTIES IMPORTED_LOCATION ${XGBOOST_LIBRARY})
endif()
