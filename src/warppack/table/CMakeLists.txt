target_sources(warppack PRIVATE
  column.cpp
  compress.cpp
  decompress.cpp
)
