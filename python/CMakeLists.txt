find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB native_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} native/*.cpp)
nanobind_add_module(_core NB_STATIC NB_SUPPRESS_WARNINGS ${native_sources})
tracegap_compile_by_folder(_core ${native_sources})
target_link_libraries(_core PRIVATE tracegap_commands)
target_compile_options(nanobind-static PRIVATE -w)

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
  find_program(PATCHELF patchelf REQUIRED)
  install(CODE "set(patchelf \"${PATCHELF}\")")
  install(CODE "set(module \"\${CMAKE_INSTALL_PREFIX}/tracegap/$<TARGET_FILE_NAME:_core>\")")
  install(CODE "set(built_module \"$<TARGET_FILE:_core>\")")
  install(CODE "set(loaded_late \"${XGBOOST_RUNTIME}\")")
  install(SCRIPT ${PROJECT_SOURCE_DIR}/cmake/BundleLibraries.cmake)
else()
  # So that the package can be imported from this folder of the build.
  set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
  file(GLOB modules CONFIGURE_DEPENDS tracegap/*)
  foreach(module IN LISTS modules)
    cmake_path(GET module FILENAME name)
    file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
  endforeach()
endif()
