# Sets TRACEGAP_HAS_CUDA, and enables the language if so.
set(TRACEGAP_HAS_CUDA OFF)
if(TRACEGAP_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
      # Plain 90 adds PTX, which later GPUs compile when they load it.
      set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
    endif()
    enable_language(CUDA)
    if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12)
      # Otherwise CMake 3.25.1 marks nvToolsExt as deprecated, and fails since CUDA 13 has none.
      set(CMAKE_MINIMUM_REQUIRED_VERSION 3.24)
      find_package(CUDAToolkit REQUIRED)
      set(TRACEGAP_HAS_CUDA ON)
    endif()
  endif()
endif()

if(TRACEGAP_HAS_CUDA)
  # CMake 3.25.1 does not know nvcc's flag for C++20.
  add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>)
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
  message(STATUS "tracegap: building with CUDA ${CMAKE_CUDA_COMPILER_VERSION}")
elseif(TRACEGAP_CUDA AND NOT TRACEGAP_CUDA STREQUAL "AUTO")
  message(FATAL_ERROR "TRACEGAP_CUDA is ON, but no nvcc of version 12 or later was found. "
                      "Put one on the PATH, or pass -DTRACEGAP_CUDA=OFF.")
else()
  message(STATUS "tracegap: building for the CPU alone")
endif()
