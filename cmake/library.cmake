# libonnxrun, static and shared, from one set of objects.
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

get_property(can_share GLOBAL PROPERTY TARGET_SUPPORTS_SHARED_LIBS)

# What the library's sources, and the tests that look inside it, compile with.
add_library(onnxrun_internal INTERFACE)
target_include_directories(onnxrun_internal INTERFACE include src ${PROJECT_SOURCE_DIR})
target_include_directories(onnxrun_internal SYSTEM INTERFACE ${generated})
target_compile_definitions(onnxrun_internal INTERFACE ORUN_VERSION="${PROJECT_VERSION}")
# Results must not depend on what a compiler chooses to fuse.
target_compile_options(onnxrun_internal INTERFACE -ffp-contract=off -fno-math-errno -fvisibility=hidden
                                                  $<$<BOOL:${can_share}>:-fPIC> -ffunction-sections -fdata-sections)
if(CMAKE_SYSTEM_NAME STREQUAL Generic)
  # With GCC's own <stdint.h>, newlib's <inttypes.h> has PRId64 only after this header.
  target_compile_options(onnxrun_internal INTERFACE "SHELL:-include stdio.h")
endif()
# Unwind tables are 8% of the file. RelWithDebInfo has them, for debuggers and profilers.
target_compile_options(onnxrun_internal INTERFACE
                       "$<$<CONFIG:Release,MinSizeRel>:-fno-asynchronous-unwind-tables;-fno-unwind-tables>")
include(${CMAKE_CURRENT_LIST_DIR}/protobuf.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/selection.cmake)
set(dependencies ${protobuf_library} m)
set(other_system _posix)
if(NOT ORUN_BARE)
  list(APPEND dependencies Threads::Threads ${CMAKE_DL_LIBS})
  set(other_system _bare)
endif()
target_link_libraries(onnxrun_internal INTERFACE ${dependencies})

file(GLOB sources CONFIGURE_DEPENDS src/*/*.c ops/*.c ops/*/*.c)
list(FILTER sources EXCLUDE REGEX "${other_system}\\.c$")
list(FILTER sources EXCLUDE REGEX "/src/(codegen/[^/]*|api/compile\\.c)$") # see codegen.cmake
add_library(onnxrun_objects OBJECT ${sources} ${protobuf_sources})
target_link_libraries(onnxrun_objects PRIVATE onnxrun_internal)
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # Planning copies many structs of a few hundred bytes, for which GCC's inline `rep movs` is slow to start.
  target_compile_options(onnxrun_objects PRIVATE -mstringop-strategy=libcall)
endif()
set(trimming "")
set(objects $<TARGET_OBJECTS:onnxrun_objects>)
set(object_targets onnxrun_objects)
include(${CMAKE_CURRENT_LIST_DIR}/optional.cmake)

# Plain loops are worth the compiler's vectorizer.
file(GLOB loops CONFIGURE_DEPENDS src/kernels/*.c ops/*/*_kernel.c src/kernels/vector/convert.c
     src/kernels/vector/integer.c src/kernels/vector/plain.c src/kernels/vector/*wide.c)
set_source_files_properties(${loops} PROPERTIES COMPILE_OPTIONS
                            "-ftree-vectorize;$<$<C_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>")

# Their rows are long, and a second loop of half vectors for the end of each would be a third of the code.
file(GLOB long_rows CONFIGURE_DEPENDS ops/elementwise/*_kernel.c src/kernels/vector/convert.c src/kernels/vector/plain.c)
set_property(SOURCE ${long_rows} APPEND PROPERTY COMPILE_OPTIONS $<$<C_COMPILER_ID:GNU>:--param=vect-epilogues-nomask=0>)

# A loop of a few instructions takes half as long again if it crosses a cache line.
file(GLOB tight_loops CONFIGURE_DEPENDS ops/elementwise/*_kernel.c)
set_property(SOURCE ${tight_loops} APPEND PROPERTY COMPILE_OPTIONS $<$<C_COMPILER_ID:GNU>:-falign-loops=64>)

# These do so little with each vector that the loop itself would set their pace.
set_property(SOURCE ops/elementwise/logic_kernel.c ops/shape/range_kernel.c APPEND PROPERTY COMPILE_OPTIONS
             "$<$<AND:$<C_COMPILER_ID:GNU>,$<CONFIG:Release>>:-funroll-loops;--param=max-unroll-times=4>")

# Nothing reads its exception flags, and GCC would keep them at the cost of its vectors.
set_property(SOURCE src/kernels/vector/plain.c APPEND PROPERTY COMPILE_OPTIONS -fno-trapping-math)

# Optimized for size, code that passes views around takes 40% less room and 8% more time. That suits whatever a
# model has few nodes of.
file(GLOB seldom CONFIGURE_DEPENDS
     ops/image/*.c ops/ml/*.c ops/narrow/*.c ops/quantize/*.c ops/recurrent/*.c ops/signal/*.c
     ops/attention/causal_conv.c ops/attention/flex.c ops/attention/linear.c ops/attention/multi_head.c
     ops/attention/projected.c
     ops/control/body_rule.c ops/linear/einsum*.c ops/linear/grouped.c ops/movement/blocks.c ops/movement/pad*.c
     ops/index/one_hot.c ops/index/scatter.c ops/index/time_axis.c ops/movement/bits.c ops/movement/diagonal.c
     ops/movement/tile.c ops/search/top_k.c
     ops/normalize/[bms]*_normalization.c ops/normalize/loss.c ops/normalize/lrn.c
     ops/window/col2im.c ops/window/conv_gather.c ops/window/conv_transpose*.c ops/window/deform_conv.c
     ops/window/lp_pool.c ops/window/max_unpool.c ops/window/planes.c
     src/api/build.c src/api/compose.c src/api/custom.c src/api/facts.c src/api/graph.c src/api/save.c
     src/build/*.c src/codegen/*.c src/format/encode*.c src/format/external.c src/format/foreign.c src/format/remarks.c
     src/graph/*_text.c src/infer/explain.c src/infer/rows.c
     src/optimize/*_bytes.c src/optimize/keep_narrow.c src/optimize/recognize_*.c src/optimize/share_heads.c)
list(FILTER seldom EXCLUDE REGEX "_kernel.c$")
set_source_files_properties(${seldom} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)

# GCC interleaves independent chains of arithmetic only when asked.
set_source_files_properties(src/kernels/vector/chain.c PROPERTIES COMPILE_OPTIONS
                            "$<$<C_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")

# The wide types have no primitive for a multiply-add.
set_source_files_properties(src/kernels/vector/unpacked.c PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)

include(${CMAKE_CURRENT_LIST_DIR}/vectors.cmake)
if(NOT HAS_EVERYTHING)
  include(${CMAKE_CURRENT_LIST_DIR}/trimming.cmake)
endif()

# With every internal function still linkable, for the tests.
add_library(onnxrun_open STATIC EXCLUDE_FROM_ALL ${objects})
target_link_libraries(onnxrun_open INTERFACE onnxrun_internal)

# An archive ignores visibility. So link the objects into one, and make all but orun_* local in it.
function(add_archive name)
  cmake_parse_arguments(link "" "" OPTIONS ${ARGN})
  set(merged ${generated}/${name}.o)
  add_custom_command(
    OUTPUT ${merged}
    COMMAND ${CMAKE_LINKER} -r --unique ${link_OPTIONS} -o ${merged} ${link_UNPARSED_ARGUMENTS}
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=orun_* ${merged}
    DEPENDS ${object_targets} ${link_UNPARSED_ARGUMENTS}
    COMMAND_EXPAND_LISTS VERBATIM)
  add_library(${name} STATIC ${merged})
endfunction()
add_archive(onnxrun ${objects} OPTIONS ${trimming})
add_library(onnxrun::onnxrun ALIAS onnxrun)
set(libraries onnxrun)

if(can_share)
  if(HAS_EVERYTHING)
    add_library(onnxrun_shared SHARED ${objects})
  else()
    add_library(onnxrun_shared SHARED ${generated}/onnxrun.o)
    add_dependencies(onnxrun_shared onnxrun)
    target_link_options(onnxrun_shared PRIVATE LINKER:-Bsymbolic-functions,-z,noseparate-code)
  endif()
  include(CheckLinkerFlag)
  check_linker_flag(C LINKER:--fatal-warnings,-z,pack-relative-relocs ORUN_CAN_PACK_RELOCATIONS) # 5% of the file
  target_link_options(onnxrun_shared PRIVATE LINKER:--gc-sections
                                             $<$<BOOL:${ORUN_CAN_PACK_RELOCATIONS}>:-Wl,-z,pack-relative-relocs>)
  set(abi_version ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}) # before 1.0, a minor version may break the ABI
  set_target_properties(onnxrun_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${abi_version})
  add_library(onnxrun::onnxrun_shared ALIAS onnxrun_shared)
  list(APPEND libraries onnxrun_shared)
endif()

foreach(library ${libraries})
  set_target_properties(${library} PROPERTIES OUTPUT_NAME onnxrun LINKER_LANGUAGE C)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE ${dependencies})
endforeach()
