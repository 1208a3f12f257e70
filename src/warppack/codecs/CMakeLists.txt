# The codecs. Each is a folder here with codec.hpp, device.cuh, and its CPU code in *.cpp.
set(codecs
  store
  ans
  float_split
  lz4
  lz
)

foreach(codec IN LISTS codecs)
  file(GLOB sources CONFIGURE_DEPENDS ${codec}/*.cpp)
  target_sources(warppack PRIVATE ${sources})
  string(APPEND host_includes "#include \"warppack/codecs/${codec}/codec.hpp\"\n")
  string(APPEND device_includes "#include \"warppack/codecs/${codec}/device.cuh\"\n")
  string(APPEND entries " X(${codec})")
endforeach()

set(generated ${WARPPACK_GENERATED_DIR}/warppack/codecs)
file(CONFIGURE OUTPUT ${generated}/list.hpp CONTENT
  "#pragma once\n${host_includes}#define WARPPACK_FOR_EACH_CODEC(X)${entries}\n")
file(CONFIGURE OUTPUT ${generated}/list.cuh CONTENT
  "#pragma once\n#include \"warppack/codecs/list.hpp\"\n${device_includes}")
target_sources(warppack PRIVATE registry.cpp)
