target_sources(warppack PRIVATE
  arrow_export.cpp
  arrow_import.cpp
)
