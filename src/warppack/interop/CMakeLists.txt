target_sources(warppack PRIVATE
  arrow_export.cpp
  arrow_import.cpp
  arrow_schema.cpp
  arrow_views.cpp
  chunk_stores.cpp
)
