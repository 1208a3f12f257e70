add_library(warppack-codegen STATIC codegen.cpp compiler.cpp descriptor.cpp loaded_cubin.cpp)
add_library(warppack::codegen ALIAS warppack-codegen)
target_link_libraries(warppack-codegen
  PUBLIC warppack
  PRIVATE warppack::nvrtc warppack::nvJitLink CUDA::cudart_static)
set_target_properties(warppack-codegen PROPERTIES POSITION_INDEPENDENT_CODE ON EXPORT_NAME codegen)
warppack_set_flags(warppack-codegen)
string(REPLACE . , version ${PROJECT_VERSION})
set_source_files_properties(codegen.cpp PROPERTIES
  COMPILE_DEFINITIONS WARPPACK_VERSION_NUMBERS=${version})

# The library carries the device headers and the fatbin, so that it needs no file at run time.
set(source_root ${PROJECT_SOURCE_DIR}/src)
warppack_embed_headers(${WARPPACK_GENERATED_DIR}/warppack/codegen/device_headers.inc
   ${source_root} warppack/device/linkable.cuh)

set(fatbin ${CMAKE_CURRENT_BINARY_DIR}/universal.fatbin)
if(CMAKE_CUDA_HOST_COMPILER)
  set(host_compiler -ccbin=${CMAKE_CUDA_HOST_COMPILER})
endif()
add_custom_command(OUTPUT ${fatbin}
  COMMAND ${CMAKE_CUDA_COMPILER} ${host_compiler} -std=c++20 -I${source_root} -fatbin -rdc=true
    -gencode=arch=compute_75,code=lto_75 ${CMAKE_CURRENT_SOURCE_DIR}/universal.cu -o ${fatbin}
  DEPENDS universal.cu ../batch/terms.hpp VERBATIM)
add_custom_command(OUTPUT ${fatbin}.cpp
  COMMAND ${CMAKE_COMMAND} -DINPUT=${fatbin} -DOUTPUT=${fatbin}.cpp
    -P ${CMAKE_CURRENT_SOURCE_DIR}/embed-fatbin.cmake
  DEPENDS ${fatbin} embed-fatbin.cmake VERBATIM)
target_sources(warppack-codegen PRIVATE ${fatbin}.cpp)
set_source_files_properties(${fatbin}.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
