# onnx-run and the examples, which see only the public API.
pkg_check_modules(JANSSON REQUIRED jansson>=2.13)
pkg_check_modules(STB REQUIRED stb)
# Archives where the system has them, since each shared library adds to the start-up of every command.
find_library(JANSSON_LIBRARY NAMES libjansson.a jansson HINTS ${JANSSON_LIBRARY_DIRS} REQUIRED)
if(protobuf_package)
  find_library(PROTOBUF_C_LIBRARY NAMES libprotobuf-c.a protobuf-c HINTS ${PROTOBUF_C_LIBRARY_DIRS} REQUIRED)
endif()
find_library(STB_LIBRARY NAMES libstb.a stb HINTS ${STB_LIBRARY_DIRS} REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS onnx-run/*.c)
add_executable(onnx-run ${sources})
target_include_directories(onnx-run SYSTEM PRIVATE ${JANSSON_INCLUDE_DIRS} ${STB_INCLUDE_DIRS})
target_link_libraries(onnx-run PRIVATE onnxrun_compiler ${PROTOBUF_C_LIBRARY} ${JANSSON_LIBRARY} ${STB_LIBRARY} m)
target_link_options(onnx-run PRIVATE LINKER:--gc-sections,--as-needed)
install(TARGETS onnx-run)

if(NOT HAS_EVERYTHING)
  return() # the examples use more of the API than such a library has
endif()
file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.c)
foreach(source ${examples})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE onnxrun::onnxrun)
endforeach()
