target_sources(warppack PRIVATE
  file.cpp
  lz4_frame.cpp
  pieces.cpp
  wpk_reader.cpp
  wpk_records.cpp
  wpk_writer.cpp
)
