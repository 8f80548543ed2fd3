execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB native_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} native/*.cpp)
if(SKBUILD_SABI_VERSION)
  # Linked in, nanobind has the stable ABI only from Python 3.12, and is slower with it.
  set(split_mode BACKEND_MODULE nanobind_backend)
endif()
nanobind_add_module(_core NB_SUPPRESS_WARNINGS ${native_sources} ${split_mode})
tracegap_compile_by_folder(_core ${native_sources})
target_link_libraries(_core PRIVATE tracegap_commands)
if(NOT split_mode)
  target_compile_options(nanobind-static PRIVATE -w)
endif()

# The types of the keywords and of the engine's classes come from their declarations.
set(package ${CMAKE_CURRENT_BINARY_DIR}/tracegap)
file(MAKE_DIRECTORY ${package})
set(writer ${CMAKE_CURRENT_SOURCE_DIR}/write_types.py)
set_property(TARGET _core APPEND PROPERTY LINK_DEPENDS ${writer})
add_custom_command(TARGET _core POST_BUILD
  COMMAND ${Python_EXECUTABLE} ${writer} $<TARGET_FILE:_core> ${package})

if(SKBUILD)
  install(TARGETS _core DESTINATION tracegap)
  install(FILES ${package}/options.py ${package}/_core.pyi DESTINATION tracegap)
  # Libraries that were found outside the loader's path, as in a Conda environment.
  set_target_properties(_core PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
else()
  # So that the package can be imported from this folder of the build.
  set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
  file(GLOB modules CONFIGURE_DEPENDS tracegap/*)
  foreach(module IN LISTS modules)
    cmake_path(GET module FILENAME name)
    file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
  endforeach()
endif()
