find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NB_SUPPRESS_WARNINGS
  bindings/files.cpp bindings/frames.cpp bindings/memory.cpp bindings/module.cpp bindings/tables.cpp)
target_link_libraries(_core PRIVATE warppack)
warppack_export_only(_core PyInit__core)
warppack_set_flags(_core)

install(TARGETS _core DESTINATION warppack COMPONENT python)
install(TARGETS warppack-cli DESTINATION warppack/bin COMPONENT python)
if(TARGET warppack-hdf5)
  install(TARGETS warppack-hdf5 DESTINATION warppack/hdf5_plugin COMPONENT python)
endif()
