target_sources(warppack PRIVATE
  builder.cpp compressor.cpp connections.cpp fitting.cpp save_toml.cpp stage_types.cpp trees.cpp)

if(WARPPACK_TOML)
  # Only toml++'s headers are used, so that neither programs nor the installed package need it.
  get_target_property(toml_headers tomlplusplus::tomlplusplus INTERFACE_INCLUDE_DIRECTORIES)
  target_include_directories(warppack SYSTEM PRIVATE ${toml_headers})
  target_sources(warppack PRIVATE load_toml.cpp)
else()
  target_sources(warppack PRIVATE load_toml_absent.cpp)
endif()
