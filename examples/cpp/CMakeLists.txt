cmake_minimum_required(VERSION 3.25)
project(tracegap_examples LANGUAGES CXX)

find_package(tracegap REQUIRED)
foreach(program compare_tigers compare_springs)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE tracegap::tracegap)
endforeach()
