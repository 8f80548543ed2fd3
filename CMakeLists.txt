cmake_minimum_required(VERSION 3.25)
file(STRINGS pyproject.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS pyproject.toml)
project(tracegap VERSION ${version} DESCRIPTION "diff for stochastic systems" LANGUAGES NONE)
include(cmake/Missing.cmake)
enable_language(CXX)

set(TRACEGAP_CUDA AUTO CACHE STRING "Build the CUDA back end: ON, OFF, or AUTO for where nvcc is found")
set(TRACEGAP_MPI AUTO CACHE STRING "Let batches run under MPI: ON, OFF, or AUTO for where it is found")
option(TRACEGAP_PYTHON "Build the Python package" OFF)
option(TRACEGAP_FUZZ "Build the fuzz targets, with clang" OFF)
option(TRACEGAP_TESTS "Build the tests" OFF)
option(TRACEGAP_BENCHMARKS "Build the benchmarks" OFF)
set(TRACEGAP_SANITIZE OFF CACHE STRING "ON for ASan and UBSan, or THREAD for ThreadSanitizer")
option(TRACEGAP_UNITY "Compile each folder as one unit, which is quicker from scratch" ON)
option(TRACEGAP_WERROR "Treat warnings and register spills as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

include(GNUInstallDirs)
include(cmake/Cuda.cmake)
include(cmake/Flags.cmake)
include(cmake/Unity.cmake)

include(cmake/Dependencies.cmake)

# What the project's own targets need in order to include its inner headers.
add_library(tracegap_inner INTERFACE)
target_include_directories(tracegap_inner INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(tracegap_inner SYSTEM INTERFACE
  ${DATE_INCLUDE_DIR} ${RANDOM123_INCLUDE_DIR} ${XGBOOST_INCLUDE_DIR})
target_link_libraries(tracegap_inner INTERFACE
  absl::flat_hash_set Boost::headers Eigen3::Eigen fmt::fmt nlohmann_json::nlohmann_json)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} host/*.cpp kernels/*.cpp)
list(FILTER library_sources EXCLUDE REGEX "^host/cli/|/no_cuda\\.cpp$")
add_library(tracegap_library STATIC ${library_sources})
tracegap_compile_by_folder(tracegap_library ${library_sources})
add_library(tracegap::tracegap ALIAS tracegap_library)
set_target_properties(tracegap_library PROPERTIES OUTPUT_NAME tracegap EXPORT_NAME tracegap)
target_compile_features(tracegap_library PUBLIC cxx_std_20)
target_include_directories(tracegap_library PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(tracegap_library PRIVATE
  $<BUILD_INTERFACE:tracegap_inner> absl::flat_hash_set fmt::fmt hwy::hwy hwy::hwy_contrib pugixml::pugixml
  Threads::Threads ${CMAKE_DL_LIBS} ZLIB::ZLIB EXPAT::EXPAT ${ARCHIVE_LIBRARY} ${CSV_LIBRARY} ${UTF8PROC_LIBRARY})
set_source_files_properties(host/methods/transitions/boosted_trees.cpp PROPERTIES
  COMPILE_DEFINITIONS TRACEGAP_XGBOOST_FILES=${XGBOOST_FILES} SKIP_UNITY_BUILD_INCLUSION ON)
# GCC sees unset seconds in the date library, under a format that is never used here.
set_source_files_properties(host/io/logs/times.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized> SKIP_UNITY_BUILD_INCLUSION ON)
# Vectors are kept in structs here, which needs their size to be known when compiling. The
# file's scalar loops are scalar on purpose.
set_source_files_properties(kernels/cpu/dealer.cpp kernels/cpu/dense_rows.cpp kernels/cpu/wavefront.cpp
  PROPERTIES COMPILE_DEFINITIONS
  "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)"
  COMPILE_OPTIONS -fno-tree-vectorize SKIP_UNITY_BUILD_INCLUSION ON)

# These are objects of their own, so that the tests can link others in their place.
file(GLOB cuda_sources CONFIGURE_DEPENDS kernels/cuda/*.cu)
if(TRACEGAP_HAS_CUDA)
  target_sources(tracegap_library PRIVATE ${cuda_sources})
  target_link_libraries(tracegap_library PRIVATE CUDA::cudart_static)
else()
  target_sources(tracegap_library PRIVATE kernels/cuda/no_cuda.cpp)
endif()

# The commands, which the program and the Python package share.
file(GLOB_RECURSE command_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} host/cli/*.cpp)
list(REMOVE_ITEM command_sources host/cli/main.cpp)
add_library(tracegap_commands STATIC ${command_sources})
tracegap_compile_by_folder(tracegap_commands ${command_sources})
# They only read arguments and call the library.
target_compile_options(tracegap_commands PRIVATE -O1)
target_compile_definitions(tracegap_commands PRIVATE TRACEGAP_VERSION="${PROJECT_VERSION}")
target_link_libraries(tracegap_commands PUBLIC tracegap_library tracegap_inner PRIVATE CLI11::CLI11)

if(TRACEGAP_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  if(TRACEGAP_MPI STREQUAL "AUTO")
    find_package(MPI QUIET COMPONENTS CXX)
  else()
    find_package(MPI REQUIRED COMPONENTS CXX)
  endif()
endif()
if(MPI_CXX_FOUND)
  message(STATUS "tracegap: building with MPI")
  target_compile_definitions(tracegap_commands PRIVATE TRACEGAP_HAS_MPI)
  target_link_libraries(tracegap_commands PRIVATE MPI::MPI_CXX)
endif()

add_executable(tracegap host/cli/main.cpp)
target_link_libraries(tracegap PRIVATE tracegap_commands)

if(TRACEGAP_PYTHON)
  add_subdirectory(python)
endif()
if(NOT SKBUILD)
  include(cmake/Install.cmake)
endif()

if(TRACEGAP_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(TRACEGAP_FUZZ)
  add_executable(tracegap_fuzz tests/fuzz/main.cpp tests/fuzz/targets.cpp)
  target_link_libraries(tracegap_fuzz PRIVATE tracegap_library tracegap_inner -fsanitize=fuzzer)
endif()
if(TRACEGAP_BENCHMARKS)
  add_subdirectory(bench)
endif()
