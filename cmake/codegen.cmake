# The library as onnx-run links it: with the code generator, and the text of the kernels that it writes out.
file(GLOB_RECURSE embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     ${PROJECT_SOURCE_DIR}/src/kernels/*.[ch] ${PROJECT_SOURCE_DIR}/ops/*_kernel.[ch]
     ${PROJECT_SOURCE_DIR}/src/codegen/support/*)
list(REMOVE_ITEM embedded src/kernels/vector/isa.c) # it must follow the groups that it gathers
list(APPEND embedded include/onnxrun/types.h src/kernels/vector/isa.c)
add_custom_command(
  OUTPUT ${generated}/embedded_files.c
  COMMAND ${CMAKE_COMMAND} "-DFILES=${embedded}" -DOUTPUT=${generated}/embedded_files.c
          -P ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
  DEPENDS ${embedded} ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} VERBATIM)

file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/codegen/*.c)
add_library(onnxrun_codegen OBJECT EXCLUDE_FROM_ALL ${sources} src/api/compile.c ${generated}/embedded_files.c)
target_link_libraries(onnxrun_codegen PRIVATE onnxrun_internal)

add_archive(onnxrun_compiler ${objects} $<TARGET_OBJECTS:onnxrun_codegen>)
add_dependencies(onnxrun_compiler onnxrun_codegen)
set_target_properties(onnxrun_compiler PROPERTIES EXCLUDE_FROM_ALL ON LINKER_LANGUAGE C)
target_include_directories(onnxrun_compiler INTERFACE include src)
target_link_libraries(onnxrun_compiler PRIVATE ${dependencies})
