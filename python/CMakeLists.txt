# The package onnxrun. It is laid out in this folder of the build tree, so that it can be tested without a wheel.
if(NOT SKBUILD)
  set(Python_EXECUTABLE ${ORUN_PYTHON})
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)

file(GLOB sources CONFIGURE_DEPENDS src/*.c)
add_library(onnxrun_python MODULE ${sources})
set_target_properties(onnxrun_python PROPERTIES PREFIX "" OUTPUT_NAME _core SUFFIX .abi3.so C_VISIBILITY_PRESET hidden
                                                LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/onnxrun)
target_compile_definitions(onnxrun_python PRIVATE Py_LIMITED_API=0x030A0000) # one wheel for Python 3.10 and later
# With the archive of protobuf-c that tools/ finds, a wheel needs only the C library.
target_link_libraries(onnxrun_python PRIVATE onnxrun::onnxrun ${PROTOBUF_C_LIBRARY} Python::Module Python::NumPy)
target_link_options(onnxrun_python PRIVATE LINKER:--gc-sections,--as-needed,--exclude-libs,ALL)

if(SKBUILD)
  install(TARGETS onnxrun_python DESTINATION onnxrun COMPONENT python)
  install(TARGETS onnx-run DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
  return()
endif()

file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} onnxrun/*)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/onnxrun)
foreach(file ${files})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${CMAKE_CURRENT_BINARY_DIR}/${file} SYMBOLIC)
endforeach()

if(ORUN_BUILD_TESTS)
  add_test(NAME python COMMAND ${ORUN_PYTHON} -m pytest python/tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(python PROPERTIES ENVIRONMENT PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR})
endif()
