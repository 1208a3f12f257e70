target_sources(warppack PRIVATE
  column.cpp
  compress.cpp
  decompress.cpp
  executor.cpp
)
if(WARPPACK_HAS_CUDA)
  target_sources(warppack PRIVATE launch.cu)
else()
  target_sources(warppack PRIVATE absent.cpp)
endif()
