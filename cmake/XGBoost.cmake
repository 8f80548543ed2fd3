# XGBoost is loaded when it is first used, so this only works out the names to try.
execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${XGBOOST_LIBRARY} OUTPUT_VARIABLE xgboost_headers)
cmake_path(GET XGBOOST_LIBRARY FILENAME xgboost_name)
if(xgboost_headers MATCHES "SONAME +([^\n]+)")
  set(xgboost_name ${CMAKE_MATCH_1})
endif()
cmake_path(REPLACE_FILENAME XGBOOST_LIBRARY ${xgboost_name} OUTPUT_VARIABLE XGBOOST_RUNTIME)
if(SKBUILD)
  # PyPI's, beside the package. To dlopen, $ORIGIN is the folder of the module that calls it.
  set(XGBOOST_FILES "\"$ORIGIN/../xgboost/lib/libxgboost.so\"")
else()
  set(XGBOOST_FILES "\"${XGBOOST_RUNTIME}\",\"${xgboost_name}\"")
endif()
