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

add_test(NAME pytest COMMAND ${ORUN_PYTHON} -m pytest WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(pytest PROPERTIES ENVIRONMENT ORUN_BINARY=$<TARGET_FILE:onnx-run>)
