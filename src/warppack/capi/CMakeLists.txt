add_library(warppack-c SHARED arrays.cpp batches.cpp boundary.cpp)
add_library(warppack::c ALIAS warppack-c)
target_link_libraries(warppack-c PRIVATE warppack)
target_include_directories(warppack-c INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(warppack-c PROPERTIES EXPORT_NAME c SOVERSION 1 WINDOWS_EXPORT_ALL_SYMBOLS ON
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
warppack_export_only(warppack-c "warppack_*")
warppack_set_flags(warppack-c)
