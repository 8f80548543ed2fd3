find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS host/*.cpp kernels/*.cpp support/*.cpp)
add_executable(tracegap_tests ${test_sources} fuzz/targets.cpp)
tracegap_compile_by_folder(tracegap_tests ${test_sources})
target_link_libraries(tracegap_tests PRIVATE tracegap_library tracegap_inner GTest::gmock_main)
# The tests spend their time in the library, so optimising them would only slow the build.
target_compile_options(tracegap_tests PRIVATE -O0)

# The same library on a stand-in for CUDA, which runs the real kernel source on the host. The C++
# compiler builds each .cu file, and the library's own objects for them are left out of the link.
find_package(Boost REQUIRED CONFIG COMPONENTS context)
file(GLOB cuda_test_sources CONFIGURE_DEPENDS gpu/*.cu)
foreach(source IN LISTS cuda_sources cuda_test_sources)
  cmake_path(GET source FILENAME name)
  file(CONFIGURE OUTPUT Unity/${name}.cpp CONTENT "#include \"${source}\"\n")
  list(APPEND cuda_units ${CMAKE_CURRENT_BINARY_DIR}/Unity/${name}.cpp)
  if(source IN_LIST cuda_test_sources)
    set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/Unity/${name}.cpp PROPERTIES COMPILE_OPTIONS -O0)
  endif()
endforeach()
# The order matters: the first and the last mark where the kernels' shared variables lie.
add_library(tracegap_stand_in OBJECT gpu/stand_in/calls.cpp gpu/stand_in/grid.cpp
  gpu/stand_in/shared_begin.cpp ${cuda_units} gpu/stand_in/shared_end.cpp)
target_include_directories(tracegap_stand_in PRIVATE gpu/stand_in ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(tracegap_stand_in PRIVATE THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP)
target_link_libraries(tracegap_stand_in PRIVATE tracegap_inner Boost::context GTest::gmock)

file(GLOB gpu_test_sources CONFIGURE_DEPENDS gpu/*.cpp)
add_executable(tracegap_gpu_tests ${gpu_test_sources})
tracegap_compile_by_folder(tracegap_gpu_tests ${gpu_test_sources})
target_link_libraries(tracegap_gpu_tests PRIVATE
  tracegap_stand_in tracegap_library tracegap_inner GTest::gmock_main)
target_compile_options(tracegap_gpu_tests PRIVATE -O0)

# Tests with the label `full` are too slow for every change. `scripts/test --full` runs them.
set(full_suites "Full*:*/Full*")
foreach(program tracegap_tests tracegap_gpu_tests)
  gtest_discover_tests(${program} TEST_FILTER "-${full_suites}"
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
  gtest_discover_tests(${program} TEST_FILTER "${full_suites}" PROPERTIES LABELS full
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endforeach()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
set(environment TRACEGAP=$<TARGET_FILE:tracegap> PYTHONPATH=${PROJECT_BINARY_DIR}/python
  PYTHONPYCACHEPREFIX=${PROJECT_BINARY_DIR}/pycache)
if(TRACEGAP_SANITIZE)
  # By default a finding exits with 1, which a test would take for "different".
  list(APPEND environment TRACEGAP_SANITIZED=1 ASAN_OPTIONS=exitcode=66 UBSAN_OPTIONS=exitcode=66)
endif()

function(add_pytest name marks path)
  add_test(NAME ${name} COMMAND ${Python_EXECUTABLE} -m pytest -q -rs -p no:cacheprovider -m ${marks}
    ${CMAKE_CURRENT_SOURCE_DIR}/${path})
  # The cost starts these long ones first. pytest exits with 5 if no test has the marks.
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" COST 10 SKIP_RETURN_CODE 5
    SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped(, [0-9]+ deselected)? in " ${ARGN})
endfunction()

file(GLOB suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.py)
add_pytest(cli.full full cli LABELS full)
if(TRACEGAP_PYTHON)
  add_pytest(python.full full python LABELS full)
else()
  list(FILTER suites EXCLUDE REGEX "python")
endif()
foreach(suite IN LISTS suites)
  string(REGEX REPLACE "/test_(.*)\\.py$" ".\\1" name ${suite})
  add_pytest(${name} "not full" ${suite})
endforeach()

add_executable(released_program released/program.cpp)
target_link_libraries(released_program PRIVATE tracegap::tracegap)
target_compile_options(released_program PRIVATE -O0 -Wno-deprecated-declarations)
add_test(NAME released.cpp_program COMMAND released_program
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/released/files)
add_test(NAME released.shell_program COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/released/program.sh)
set_tests_properties(released.shell_program PROPERTIES ENVIRONMENT "${environment}")

add_test(NAME install.find_package
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/check ${PROJECT_BINARY_DIR} ${CMAKE_CXX_COMPILER})
# These would take too long, or not link, with sanitizers.
set_tests_properties(cli.cases install.find_package PROPERTIES DISABLED ${TRACEGAP_SANITIZE})
