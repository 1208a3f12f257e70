# The flags of warppack's own targets. None of them reaches a user's, except the sanitizers' runtime.
function(warppack_set_flags target)
  # Floats must round as written. Nothing reads their exception flags, which keep GCC from
  # vectorising loops with conditions.
  set(cxx -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -ffp-contract=off -fno-trapping-math)
  set(cuda -std=c++20 --fmad=false -Xcompiler=-Wall,-Wextra)
  if(WARPPACK_WERROR)
    list(APPEND cxx -Werror)
    list(APPEND cuda --Werror=all-warnings)
  endif()
  if(WARPPACK_SANITIZE)
    list(APPEND cxx -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
    target_link_options(${target} PUBLIC -fsanitize=address,undefined)
  endif()
  if(WARPPACK_FUZZ)
    list(APPEND cxx -fsanitize=fuzzer-no-link)
  endif()
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANG_AND_ID:C,GNU,Clang,AppleClang>:${cxx}>"
    "$<$<COMPILE_LANG_AND_ID:CXX,GNU,Clang,AppleClang>:${cxx}>"
    "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:${cuda}>")
endfunction()

# Hides a shared library's other symbols, so that its C++ and its CUDA runtime meet nobody else's.
# A third argument names the version of those that it exports.
function(warppack_export_only target pattern)
  if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
    set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}.exports)
    file(CONFIGURE OUTPUT ${script} CONTENT "${ARGN} { global: ${pattern}; local: *; };\n")
    target_link_options(${target} PRIVATE LINKER:--version-script=${script})
    set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${script})
  endif()
endfunction()
