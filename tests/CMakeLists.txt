# Each test_*.c is a cmocka program that may look inside the library. pytest runs the rest through onnx-run.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB sources CONFIGURE_DEPENDS test_*.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE onnxrun_open PkgConfig::CMOCKA)
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

foreach(name run_builder run_case run_embedded)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE onnxrun_shared)
endforeach()

# add_wrapping(NAME FUNCTION...) is a program that comes between the library and those of its functions.
function(add_wrapping name)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE onnxrun_open)
  list(TRANSFORM ARGN PREPEND LINKER:--wrap=)
  target_link_options(${name} PRIVATE ${ARGN})
endfunction()

file(READ ${PROJECT_SOURCE_DIR}/src/optimize/rewrites.inc rewrites)
string(REGEX MATCHALL "REWRITE.[a-z_]+" rewrites "${rewrites}")
list(TRANSFORM rewrites REPLACE "REWRITE." rewrite_)
add_wrapping(run_optimized crossed_panels ${rewrites})
add_wrapping(run_stressed fsync list_make_room pool_allocate pool_copy pool_string pthread_create)
add_subdirectory(fuzz)

set(vector_targets ${object_targets})
list(FILTER vector_targets EXCLUDE REGEX "_objects$")
add_custom_target(vector_kernels DEPENDS ${vector_targets})
if(CMAKE_C_FLAGS MATCHES "-fsanitize=address,undefined")
  # In unrolled kernels these checks are half of the build and of the run. AddressSanitizer still sees each
  # access, and the portable copy of the same source keeps them all.
  list(REMOVE_ITEM vector_targets onnxrun_scalar)
  foreach(target ${vector_targets})
    target_compile_options(${target} PRIVATE -fno-sanitize=null,alignment,pointer-overflow,object-size
                                             -fno-sanitize-address-use-after-scope)
  endforeach()
endif()

add_test(NAME pytest COMMAND ${ORUN_PYTHON} -m pytest WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(pytest PROPERTIES ENVIRONMENT ORUN_BINARY=$<TARGET_FILE:onnx-run>)
