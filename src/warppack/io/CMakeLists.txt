target_sources(warppack PRIVATE
  file.cpp
  lz4_frame.cpp
  pieces.cpp
  record_reader.cpp
  region_reader.cpp
  table_scan.cpp
  wpk_reader.cpp
  wpk_records.cpp
  wpk_tables.cpp
  wpk_writer.cpp
)
