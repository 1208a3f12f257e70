# Makes the target warppack::<name> if <name>.h and lib<name> are installed.
function(warppack_find_library name)
  find_path(WARPPACK_${name}_INCLUDE ${name}.h)
  find_library(WARPPACK_${name}_LIBRARY ${name})
  if(WARPPACK_${name}_INCLUDE AND WARPPACK_${name}_LIBRARY AND NOT TARGET warppack::${name})
    add_library(warppack::${name} UNKNOWN IMPORTED GLOBAL)
    set_target_properties(warppack::${name} PROPERTIES
      IMPORTED_LOCATION ${WARPPACK_${name}_LIBRARY}
      INTERFACE_INCLUDE_DIRECTORIES ${WARPPACK_${name}_INCLUDE})
  endif()
endfunction()
