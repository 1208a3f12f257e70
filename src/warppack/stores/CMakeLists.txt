target_sources(warppack PRIVATE
  chunk_batch.cpp
  chunk_layout.cpp
  chunk_placement.cpp
  chunk_reader.cpp
  chunk_sources.cpp
)
