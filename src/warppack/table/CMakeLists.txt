target_sources(warppack PRIVATE
  assemble.cpp
  column.cpp
  compress.cpp
  decompress.cpp
  decompress_rows.cpp
  dictionary.cpp
  field.cpp
  join.cpp
  key_places.cpp
  keys.cpp
  layout.cpp
  row_queue.cpp
  row_test.cpp
  rows.cpp
  short_strings.cpp
  statistics.cpp
)
