cmake_minimum_required(VERSION 3.25)
project(tracegap VERSION 0.1.0 DESCRIPTION "diff for stochastic systems" LANGUAGES CXX)

set(TRACEGAP_CUDA AUTO CACHE STRING "Build the CUDA back end: ON, OFF, or AUTO for where nvcc is found")
option(TRACEGAP_TESTS "Build the tests" OFF)
option(TRACEGAP_BENCHMARKS "Build the benchmarks" OFF)
option(TRACEGAP_SANITIZE "Build with ASan and UBSan" OFF)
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

find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(TBB REQUIRED)
# Headers only, so a program that uses the installed library needs none of these.
find_package(Boost REQUIRED CONFIG)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)

# What the project's own targets need in order to include its inner headers.
add_library(tracegap_inner INTERFACE)
target_include_directories(tracegap_inner INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(tracegap_inner SYSTEM INTERFACE ${RANDOM123_INCLUDE_DIR})
target_link_libraries(tracegap_inner INTERFACE fmt::fmt Boost::headers nlohmann_json::nlohmann_json)

add_library(tracegap_library STATIC
  host/estimate/estimator.cpp
  host/estimate/evaluation.cpp
  host/estimate/evidence.cpp
  host/estimate/findings.cpp
  host/estimate/gaps.cpp
  host/estimate/growth.cpp
  host/estimate/learner.cpp
  host/estimate/replies.cpp
  host/estimate/scouts.cpp
  host/estimate/steering.cpp
  host/estimate/tree.cpp
  host/formats/cassandra_builder.cpp
  host/formats/cassandra_lexer.cpp
  host/formats/cassandra_parser.cpp
  host/formats/files.cpp
  host/formats/policy_json.cpp
  host/formats/read_model.cpp
  host/formats/rule_table.cpp
  host/model/alias_table.cpp
  host/model/align.cpp
  host/model/dynamics.cpp
  host/model/model.cpp
  host/model/names.cpp
  host/model/sampling_table.cpp
  host/model/symbol_match.cpp
  host/run/backend_trials.cpp
  host/run/compare.cpp
  host/run/devices.cpp
  host/run/model_pair.cpp
  host/run/parity.cpp
  host/run/random_dynamics.cpp
  host/run/selftest.cpp
  kernels/counts.cpp
  kernels/cpu/novel_log.cpp
  kernels/cpu/plain_backend.cpp
  kernels/cpu/vector_backend.cpp
  kernels/cpu/wavefront.cpp
  kernels/paged_array.cpp
  kernels/workers.cpp)
add_library(tracegap::tracegap ALIAS tracegap_library)
set_target_properties(tracegap_library PROPERTIES OUTPUT_NAME tracegap EXPORT_NAME tracegap)
target_compile_features(tracegap_library PUBLIC cxx_std_20)
target_include_directories(tracegap_library PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(tracegap_library PRIVATE
  $<BUILD_INTERFACE:tracegap_inner> fmt::fmt hwy::hwy hwy::hwy_contrib TBB::tbb)
# Vectors are kept in structs here, which needs their size to be known when compiling. The
# file's scalar loops are scalar on purpose.
set_source_files_properties(kernels/cpu/wavefront.cpp PROPERTIES COMPILE_DEFINITIONS
  "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)"
  COMPILE_OPTIONS -fno-tree-vectorize)

if(TRACEGAP_HAS_CUDA)
  target_sources(tracegap_library PRIVATE kernels/cuda/cuda_backend.cu)
  target_link_libraries(tracegap_library PRIVATE CUDA::cudart_static)
else()
  target_sources(tracegap_library PRIVATE kernels/cuda/no_cuda.cpp)
endif()

add_executable(tracegap
  host/cli/arguments.cpp
  host/cli/json_output.cpp
  host/cli/main.cpp
  host/cli/option_values.cpp
  host/cli/text_output.cpp
  host/cli/watch.cpp)
target_compile_definitions(tracegap PRIVATE TRACEGAP_VERSION="${PROJECT_VERSION}")
target_link_libraries(tracegap PRIVATE tracegap_library tracegap_inner CLI11::CLI11)

include(cmake/Install.cmake)

if(TRACEGAP_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(TRACEGAP_BENCHMARKS)
  add_subdirectory(bench)
endif()
