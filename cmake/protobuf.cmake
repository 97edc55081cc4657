# protobuf-c: the host's compiler, and the target's runtime, as a package or else built into the library.
set(ORUN_PROTOBUF_C_SOURCE "" CACHE PATH "The sources of protobuf-c, for a target that has no package of it")
find_program(ORUN_PROTOC_C protoc-c REQUIRED NO_CMAKE_FIND_ROOT_PATH)

set(protobuf_sources ${generated}/onnx.pb-c.c)
add_custom_command(
  OUTPUT ${generated}/onnx.pb-c.c ${generated}/onnx.pb-c.h
  COMMAND ${ORUN_PROTOC_C} --proto_path=${PROJECT_SOURCE_DIR}/proto --c_out=${generated} onnx.proto
  DEPENDS proto/onnx.proto)

if(ORUN_PROTOBUF_C_SOURCE)
  set(runtime ${ORUN_PROTOBUF_C_SOURCE}/protobuf-c/protobuf-c.c)
  if(NOT EXISTS ${runtime})
    message(FATAL_ERROR "ORUN_PROTOBUF_C_SOURCE must be the top of protobuf-c's sources, but there is no ${runtime}")
  endif()
  list(APPEND protobuf_sources ${runtime})
  set_source_files_properties(${runtime} PROPERTIES COMPILE_OPTIONS -w)
  target_include_directories(onnxrun_internal SYSTEM INTERFACE ${ORUN_PROTOBUF_C_SOURCE})
else()
  pkg_check_modules(ORUN_PROTOBUF_C IMPORTED_TARGET libprotobuf-c)
  if(NOT ORUN_PROTOBUF_C_FOUND)
    message(FATAL_ERROR "Install libprotobuf-c for the target, or set ORUN_PROTOBUF_C_SOURCE to its sources")
  endif()
  set(protobuf_package libprotobuf-c)
  set(protobuf_library PkgConfig::ORUN_PROTOBUF_C)
endif()
