# For a build with ORUN_OPERATORS: has the linker drop all that running the chosen operators cannot reach.

# The API that stays. The rest is for inspecting, building and saving models, and for files of values.
foreach(header core custom facts model operators)
  read_source(${PROJECT_SOURCE_DIR}/include/onnxrun/${header}.h text)
  string(REGEX MATCHALL "\nORUN_API [^(]*" declarations "${text}")
  list(TRANSFORM declarations REPLACE ".*[ *\n](orun_[a-z0-9_]+)$" "--undefined=\\1")
  list(APPEND trimming ${declarations})
endforeach()
list(APPEND trimming --gc-sections)

# All but the kernels is optimized for size. So are the portable kernels, where they are only for the oldest CPUs.
set(small ${sources})
list(FILTER small EXCLUDE REGEX "_kernel\\.c$|/src/kernels/[^/]+$")
set_source_files_properties(${small} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
if(TARGET onnxrun_avx2 OR IS_AARCH64)
  target_compile_options(onnxrun_scalar PRIVATE $<$<CONFIG:Release>:-Os>)
  target_compile_definitions(onnxrun_scalar PRIVATE ROLLS=false)
endif()

# An instruction set's table points at every group of vector kernels, which would keep them all. So a first link
# without the tables shows which sources stay, and the tables then list only the groups that those use.
set(table ${generated}/reached.h)
set(plain_objects $<TARGET_OBJECTS:onnxrun_objects>)
add_custom_command(
  OUTPUT ${table}
  COMMAND ${CMAKE_LINKER} -r ${trimming} -o ${generated}/reached.o ${plain_objects}
  COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DROOT=${PROJECT_SOURCE_DIR} -DREACHED=${generated}/reached.o
          "-DOBJECTS=$<JOIN:${plain_objects},|>" "-DCHOSEN=$<JOIN:${chosen},|>" -DOUTPUT=${table}
          -P ${CMAKE_CURRENT_LIST_DIR}/reached.cmake
  DEPENDS onnxrun_objects ${plain_objects} ${CMAKE_CURRENT_LIST_DIR}/reached.cmake
  COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(onnxrun_reached DEPENDS ${table})
foreach(target ${object_targets})
  if(NOT target STREQUAL onnxrun_objects)
    add_dependencies(${target} onnxrun_reached)
  endif()
endforeach()
set(vector ${PROJECT_SOURCE_DIR}/src/kernels/vector)
set_property(SOURCE ${vector}/chain.c ${vector}/isa.c ${vector}/plain.c
             APPEND PROPERTY COMPILE_OPTIONS -include ${table})
set_property(SOURCE ${vector}/plain.c APPEND PROPERTY COMPILE_DEFINITIONS REACHED=REACHED_PLAIN_ROWS)
if(NOT HAS_WIDE_WINDOWS)
  set_property(SOURCE ${vector}/rolling.c APPEND PROPERTY COMPILE_DEFINITIONS WIDEST_CHOSEN=3)
endif()
