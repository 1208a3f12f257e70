add_executable(warppack-cli
  bench.cpp
  bounds.cpp
  comparison.cpp
  compress.cpp
  decompress.cpp
  in_order.cpp
  inspect.cpp
  lz4_files.cpp
  main.cpp
  options.cpp
  parts.cpp
  progress.cpp
  region.cpp
  restore.cpp
  verify.cpp
  workbench.cpp
)
set_target_properties(warppack-cli PROPERTIES OUTPUT_NAME warppack)
target_compile_definitions(warppack-cli PRIVATE WARPPACK_VERSION="${PROJECT_VERSION}")
target_link_libraries(warppack-cli PRIVATE
  warppack-measure CLI11::CLI11 nlohmann_json::nlohmann_json Threads::Threads)
warppack_set_flags(warppack-cli)
