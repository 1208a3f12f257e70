# The manual's C++ is cut from its pages into snippets/, for the tests here and in comm/ to include.
# This happens while configuring, so that the linter finds the files before anything is built.
#
#   PAGE.inc            the includes of all the page's snippets
#   PAGE_N.inc          its Nth snippet, without includes
#   PAGE_N_text.inc     the same as a string
#   PAGE_N_output.inc   the next output block, as a string
#
# PAGE is guides_cuda for docs/guides/cuda.md.

function(write_snippet name text)
  file(CONFIGURE OUTPUT ${WARPPACK_GENERATED_DIR}/snippets/${name}.inc CONTENT "@text@\n" @ONLY)
endfunction()

function(write_used_snippet name text)
  if(NOT users_text MATCHES "snippets/${name}(_text)?\\.inc")
    message(SEND_ERROR "${page}: no test includes snippets/${name}.inc; see tests/docs")
  endif()
  write_snippet(${name} "${text}")
endfunction()

function(cut_snippets page)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${page})
  string(REGEX REPLACE "^docs/|\\.md$" "" stem ${page})
  string(MAKE_C_IDENTIFIER ${stem} stem)
  string(TOLOWER ${stem} stem)
  file(READ ${PROJECT_SOURCE_DIR}/${page} rest)
  set(number 0)
  set(includes "")
  set(printer "")
  while(rest MATCHES "```(cpp|output|python|sh)\n([^`]*)```(.*)")
    set(language "${CMAKE_MATCH_1}")
    set(text "${CMAKE_MATCH_2}")
    set(after "${CMAKE_MATCH_3}")
    if(language STREQUAL "cpp")
      math(EXPR number "${number} + 1")
      set(printer ${stem}_${number})
      string(REGEX MATCHALL "#include <[^>]+>" own_includes "${text}")
      list(APPEND includes ${own_includes})
      string(REGEX REPLACE "#include [^\n]+" "" text "${text}")
      write_used_snippet(${printer} "${text}")
      write_snippet(${printer}_text "R\"page(${text})page\"")
    elseif(language STREQUAL "output" AND printer)
      write_used_snippet(${printer}_output "R\"page(${text})page\"")
      set(printer "")
    elseif(NOT text MATCHES "cmake --build")
      # What follows is the output of this block, which python/tests checks.
      set(printer "")
    endif()
    set(rest "${after}")
  endwhile()
  if(number GREATER 0)
    list(JOIN includes "\n" includes)
    write_snippet(${stem} "${includes}")
  endif()
endfunction()

file(GLOB users CONFIGURE_DEPENDS *.cpp *.cu ../comm/manual.cpp)
set(users_text "")
foreach(user IN LISTS users)
  file(READ ${user} text)
  string(APPEND users_text "${text}")
endforeach()

file(GLOB_RECURSE pages CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  ${PROJECT_SOURCE_DIR}/docs/*.md)
foreach(page IN LISTS pages ITEMS README.md)
  cut_snippets(${page})
endforeach()

if(WARPPACK_HAS_CUDA)
  # A library of its own, since it must not find the fibers' headers.
  add_library(warppack-gpu-snippets OBJECT flow_snippets.cu gpu_snippets.cu kernel_snippets.cu)
  target_include_directories(warppack-gpu-snippets PRIVATE ..)
  target_link_libraries(warppack-gpu-snippets PRIVATE warppack GTest::gmock)
  if(WARPPACK_HAS_CODEGEN)
    target_compile_definitions(warppack-gpu-snippets PRIVATE WARPPACK_HAS_CODEGEN)
  endif()
  warppack_set_flags(warppack-gpu-snippets)
  target_sources(warppack-tests PRIVATE $<TARGET_OBJECTS:warppack-gpu-snippets>)
endif()
