cmake_minimum_required(VERSION 3.25)
project(compare_tigers LANGUAGES CXX)

find_package(tracegap REQUIRED)
add_executable(compare_tigers compare_tigers.cpp)
target_link_libraries(compare_tigers PRIVATE tracegap::tracegap)
