set(TRACEGAP_UNOPTIMIZED "" CACHE STRING "Folders whose units are compiled at -O0, to save build time")

# Compiles each folder's sources as one unit. Most of a small file's build time goes on the headers
# that its neighbours include too. So names in unnamed namespaces must differ within a folder.
function(tracegap_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${TRACEGAP_UNITY} UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(ABSOLUTE_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(REPLACE / _ group ${folder})
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    if(folder IN_LIST TRACEGAP_UNOPTIMIZED)
      set_source_files_properties(
        ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.dir/Unity/unity_${group}_cxx.cxx
        PROPERTIES COMPILE_OPTIONS -O0)
    endif()
  endforeach()
endfunction()
