include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tracegap)
install(TARGETS tracegap)
install(TARGETS tracegap_library EXPORT tracegapTargets)
install(DIRECTORY include/tracegap TYPE INCLUDE)
install(EXPORT tracegapTargets NAMESPACE tracegap:: DESTINATION ${package_dir})

configure_package_config_file(cmake/tracegapConfig.cmake.in tracegapConfig.cmake
  INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(tracegapConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES
  ${PROJECT_BINARY_DIR}/tracegapConfig.cmake
  ${PROJECT_BINARY_DIR}/tracegapConfigVersion.cmake
  DESTINATION ${package_dir})
