# onnx-run and the examples, which see only the public API.
pkg_check_modules(JANSSON REQUIRED jansson>=2.13)
# Archives where the system has them, since each shared library adds to the start-up of every command.
find_library(JANSSON_LIBRARY NAMES libjansson.a jansson HINTS ${JANSSON_LIBRARY_DIRS} REQUIRED)
if(protobuf_package)
  find_library(PROTOBUF_C_LIBRARY NAMES libprotobuf-c.a protobuf-c HINTS ${ORUN_PROTOBUF_C_LIBRARY_DIRS} REQUIRED)
endif()

file(GLOB sources CONFIGURE_DEPENDS onnx-run/*.c onnx-run/formats/*.c)
add_executable(onnx-run ${sources} ${PROJECT_SOURCE_DIR}/src/base/decimal.c)
target_include_directories(onnx-run PRIVATE onnx-run)
target_include_directories(onnx-run SYSTEM PRIVATE ${JANSSON_INCLUDE_DIRS})
target_link_libraries(onnx-run PRIVATE onnxrun_compiler ${PROTOBUF_C_LIBRARY} ${JANSSON_LIBRARY} m)
include(formats.cmake)
target_link_options(onnx-run PRIVATE LINKER:--gc-sections,--as-needed
                                     $<$<BOOL:${ORUN_CAN_PACK_RELOCATIONS}>:-Wl,-z,pack-relative-relocs>)
install(TARGETS onnx-run)

# The command writes its own man page and completions, so a build for another machine has none.
macro(install_generated kind name folder)
  set(file ${CMAKE_CURRENT_BINARY_DIR}/${name})
  add_custom_command(TARGET onnx-run POST_BUILD COMMAND onnx-run generate ${kind} > ${file} BYPRODUCTS ${file})
  install(FILES ${file} DESTINATION ${folder})
endmacro()
if(NOT CMAKE_CROSSCOMPILING)
  install_generated(man onnx-run.1 ${CMAKE_INSTALL_MANDIR}/man1)
  install_generated(bash onnx-run.bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  install_generated(zsh _onnx-run ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
  install_generated(fish onnx-run.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
endif()

if(NOT HAS_EVERYTHING)
  return() # the examples use more of the API than such a library has
endif()
file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.c)
foreach(source ${examples})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE onnxrun::onnxrun)
endforeach()
