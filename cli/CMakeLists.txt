# All but the command line, so that the fuzzers can call the commands.
add_library(warppack-commands STATIC
  bench.cpp
  bounds.cpp
  chunks.cpp
  comparison.cpp
  compress.cpp
  compress_folder.cpp
  container_headers.cpp
  decompress.cpp
  device.cpp
  estimate.cpp
  file_kinds.cpp
  folder_listing.cpp
  folder_manifest.cpp
  folders.cpp
  foreign_files.cpp
  inputs.cpp
  inspect.cpp
  lz4_files.cpp
  named_output.cpp
  options.cpp
  output_folder.cpp
  parts.cpp
  piped_model.cpp
  progress.cpp
  region.cpp
  restore.cpp
  restore_folder.cpp
  safetensors_output.cpp
  salvage_tables.cpp
  tensor_list.cpp
  verify.cpp
)
target_include_directories(warppack-commands PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(warppack-commands PUBLIC warppack PRIVATE nlohmann_json::nlohmann_json
  warppack::xxhash)
warppack_set_flags(warppack-commands)

add_executable(warppack-cli command_line.cpp main.cpp)
set_target_properties(warppack-cli PROPERTIES OUTPUT_NAME warppack)
target_compile_definitions(warppack-cli PRIVATE WARPPACK_VERSION="${PROJECT_VERSION}")
target_link_libraries(warppack-cli PRIVATE warppack-commands CLI11::CLI11)
warppack_set_flags(warppack-cli)
