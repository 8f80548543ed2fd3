find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NB_STATIC NB_SUPPRESS_WARNINGS native/module.cpp native/adapted.cpp)
tracegap_compile_by_folder(_core native/module.cpp native/adapted.cpp)
target_link_libraries(_core PRIVATE tracegap_commands)
target_compile_options(nanobind-static PRIVATE -w)

if(SKBUILD)
  install(TARGETS _core DESTINATION tracegap)
else()
  # So that the package can be imported from this folder of the build.
  set(package ${CMAKE_CURRENT_BINARY_DIR}/tracegap)
  set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
  file(MAKE_DIRECTORY ${package})
  file(GLOB modules CONFIGURE_DEPENDS tracegap/*)
  foreach(module IN LISTS modules)
    cmake_path(GET module FILENAME name)
    file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
  endforeach()
endif()
