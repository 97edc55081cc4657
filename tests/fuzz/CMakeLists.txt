# Each target is a program. Its main is libFuzzer's with ORUN_LIBFUZZER, and otherwise that of replay.c.
add_library(fuzz_support STATIC support.c)
target_include_directories(fuzz_support PUBLIC ${PROJECT_SOURCE_DIR}/include)
if(ORUN_LIBFUZZER)
  target_link_options(fuzz_support INTERFACE -fsanitize=fuzzer)
  set_property(SOURCE ${PROJECT_SOURCE_DIR}/src/base/memory.c ${PROJECT_SOURCE_DIR}/src/lower/place.c
               DIRECTORY ${PROJECT_SOURCE_DIR} APPEND PROPERTY COMPILE_DEFINITIONS OBJECTS_APART)
  # Fully checked, the unrolled kernels take most of the build, and their counters most of each execution.
  # UndefinedBehaviorSanitizer still sees their source, in the portable copy.
  list(FILTER object_targets EXCLUDE REGEX "_(objects|scalar)$")
  foreach(target ${object_targets})
    target_compile_options(${target} PRIVATE -fno-sanitize=undefined -fno-sanitize-address-use-after-scope
                                             -fsanitize-address-outline-instrumentation)
  endforeach()
else()
  target_sources(fuzz_support PRIVATE replay.c)
endif()

add_library(fuzz_mutator STATIC mutator.c tensors.c)
target_link_libraries(fuzz_mutator PUBLIC fuzz_support onnxrun_open)
foreach(target load run value fact)
  add_executable(fuzz_${target} ${target}.c)
  target_link_libraries(fuzz_${target} PRIVATE fuzz_mutator)
endforeach()

add_executable(fuzz_file file.c $<FILTER:$<TARGET_OBJECTS:onnx-run>,EXCLUDE,/main[.]c>)
target_include_directories(fuzz_file PRIVATE ${PROJECT_SOURCE_DIR}/tools/onnx-run)
get_target_property(libraries onnx-run LINK_LIBRARIES)
target_link_libraries(fuzz_file PRIVATE fuzz_support ${libraries})
