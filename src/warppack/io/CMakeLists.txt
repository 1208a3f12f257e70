target_sources(warppack PRIVATE
  array_file.cpp
  base_files.cpp
  checkpoint_manifest.cpp
  containers.cpp
  fetch.cpp
  file.cpp
  lz4_frame.cpp
  moved_records.cpp
  npy.cpp
  output_file.cpp
  pieces.cpp
  positioned_writer.cpp
  record_reader.cpp
  record_stream.cpp
  region_reader.cpp
  safetensors.cpp
  table_scan.cpp
  wpk_catalog.cpp
  wpk_compressing.cpp
  wpk_directory.cpp
  wpk_fingerprint.cpp
  wpk_reader.cpp
  wpk_records.cpp
  wpk_tables.cpp
  wpk_writer.cpp
)
target_link_libraries(warppack PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
