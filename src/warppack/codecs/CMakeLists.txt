# The codecs. Each is a folder here with codec.hpp, device.cuh, and its CPU code in *.cpp.
# A light one also has groups.hpp.
set(codecs
  store
  ans
  float_split
  lz4
  lz
  bitpack
  frame_of_reference
  delta
  zigzag
  dict
  rle
  constant
  sequence
  alp
  alp_rd
  zero_runs
  bitshuffle
  adm
  mans
  quantize
  lorenzo
  interpolate
  narrow
  planes
  bins
  lorenzo8
  byte_planes
  float_pack
  fsst
  cast
  mx
)

foreach(codec IN LISTS codecs)
  file(GLOB sources CONFIGURE_DEPENDS ${codec}/*.cpp)
  target_sources(warppack PRIVATE ${sources})
  string(APPEND host_includes "#include \"warppack/codecs/${codec}/codec.hpp\"\n")
  string(APPEND device_includes "#include \"warppack/codecs/${codec}/device.cuh\"\n")
  string(APPEND entries " X(${codec})")
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${codec}/groups.hpp)
    string(APPEND light_includes "#include \"warppack/codecs/${codec}/groups.hpp\"\n")
    string(APPEND light_entries " X(${codec})")
  endif()
endforeach()

set(generated ${WARPPACK_GENERATED_DIR}/warppack/codecs)
file(CONFIGURE OUTPUT ${generated}/list.hpp CONTENT
  "#pragma once\n${host_includes}#define WARPPACK_FOR_EACH_CODEC(X)${entries}\n")
file(CONFIGURE OUTPUT ${generated}/list.cuh CONTENT
  "#pragma once\n#include \"warppack/codecs/list.hpp\"\n${device_includes}")
file(CONFIGURE OUTPUT ${generated}/light_list.hpp CONTENT
  "#pragma once\n${light_includes}#define WARPPACK_FOR_EACH_LIGHT_CODEC(X)${light_entries}\n")
target_sources(warppack PRIVATE light/packing.cpp matching/estimate.cpp registry.cpp)
