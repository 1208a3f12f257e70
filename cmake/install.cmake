include(CMakePackageConfigHelpers)

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/warppack)
install(TARGETS warppack EXPORT warppack-targets)
install(EXPORT warppack-targets NAMESPACE warppack:: DESTINATION ${config_dir})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/src/warppack ${WARPPACK_GENERATED_DIR}/warppack
  TYPE INCLUDE FILES_MATCHING PATTERN "*.hpp" PATTERN "*.cuh" PATTERN "*.h")
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)
if(WARPPACK_HAS_CODEGEN)
  install(TARGETS warppack-codegen EXPORT warppack-codegen-targets)
  install(EXPORT warppack-codegen-targets NAMESPACE warppack:: DESTINATION ${config_dir})
endif()
if(TARGET warppack-comm)
  install(TARGETS warppack-comm EXPORT warppack-comm-targets)
  install(EXPORT warppack-comm-targets NAMESPACE warppack:: DESTINATION ${config_dir})
endif()
if(WARPPACK_CLI)
  install(TARGETS warppack-cli)
endif()

configure_package_config_file(${CMAKE_CURRENT_LIST_DIR}/warppack-config.cmake.in
  warppack-config.cmake INSTALL_DESTINATION ${config_dir})
write_basic_package_version_file(warppack-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/find-library.cmake ${PROJECT_BINARY_DIR}/warppack-config.cmake
  ${PROJECT_BINARY_DIR}/warppack-config-version.cmake DESTINATION ${config_dir})
