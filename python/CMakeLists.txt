find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
  ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS
  bindings/batches.cpp bindings/files.cpp bindings/frames.cpp bindings/loading.cpp
  bindings/memory.cpp bindings/module.cpp bindings/paths.cpp bindings/progress.cpp
  bindings/queued.cpp bindings/ranks.cpp bindings/stores.cpp bindings/tables.cpp)
target_link_libraries(_core PRIVATE warppack-comm)
if(WARPPACK_HAS_CUDA)
  target_compile_definitions(_core PRIVATE WARPPACK_HAS_CUDA)
endif()
set(modules _core)

if(WARPPACK_HAS_CODEGEN)
  nanobind_add_module(_codegen STABLE_ABI NB_SUPPRESS_WARNINGS bindings/codegen.cpp)
  target_link_libraries(_codegen PRIVATE warppack-codegen)
  # NVRTC and nvJitLink may come from NVIDIA's wheels, or from the toolkit that built this.
  set(nvidia $ORIGIN/../nvidia)
  set_property(TARGET _codegen PROPERTY INSTALL_RPATH ${nvidia}/cu${CUDAToolkit_VERSION_MAJOR}/lib
    ${nvidia}/cuda_nvrtc/lib ${nvidia}/nvjitlink/lib ${CUDAToolkit_LIBRARY_DIR})
  list(APPEND modules _codegen)
endif()

# `root` leads from `folder` back to the package.
function(warppack_install_in_package target folder root)
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH $ORIGIN/${root}/lib)
  install(TARGETS ${target} RUNTIME_DEPENDENCY_SET carried
    RUNTIME DESTINATION ${folder} COMPONENT python
    LIBRARY DESTINATION ${folder} COMPONENT python NAMELINK_SKIP)
endfunction()

foreach(module IN LISTS modules)
  warppack_export_only(${module} PyInit_${module})
  warppack_set_flags(${module})
  warppack_install_in_package(${module} warppack .)
endforeach()
warppack_install_in_package(warppack-cli warppack/bin ..)
if(BUILD_SHARED_LIBS)
  warppack_install_in_package(warppack warppack/lib ..)
endif()
if(TARGET warppack-hdf5)
  warppack_install_in_package(warppack-hdf5 warppack/hdf5_plugin ..)
endif()

# A wheel goes to machines that lack these. `make wheel` leaves them to auditwheel, which also
# renames them, but which pip does not run. Both count on the system for zlib.
install(RUNTIME_DEPENDENCY_SET carried DESTINATION warppack/lib COMPONENT python-libraries
  PRE_INCLUDE_REGEXES "^lib(blosc|hwy|lz4|snappy|xxhash|zstd)\\." PRE_EXCLUDE_REGEXES ".")

if(NOT SKBUILD)
  return()
endif()
# The notices of what the wheel has built in or carries.
set(licenses ${SKBUILD_METADATA_DIR}/licenses)
foreach(package libblosc libcli11 libhwy liblz4 libsnappy libtomlplusplus libxxhash libzstd
    nlohmann-json3 zlib1g)
  install(FILES /usr/share/doc/${package}-dev/copyright DESTINATION ${licenses}/${package}
    COMPONENT python OPTIONAL)
endforeach()
file(GLOB notice ${nanobind_DIR}/../../nanobind-*.dist-info/licenses/LICENSE)
install(FILES ${notice} DESTINATION ${licenses}/nanobind COMPONENT python)
