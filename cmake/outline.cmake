# Finds what a model file uses. protoc-c, which the build needs anyway and which runs on the host, prints it as text.

# Traits decide only which fast paths are built, never what runs. Where no model is given to tell, all are assumed.
#   float16, bfloat16   the types that rewrites.inc names
#   conversions         a Cast, or a type that kernels do not compute in
#   dense_windows       a convolution that Winograd's method may suit
#   wide_windows        a depthwise convolution whose kernel may be wider than 3
#   planes              work on images that are not channels-last; no model gets it, as few have much of that
#   large_products      weights that the crossed product may suit
#   matrix_products     a MatMul or the like, or float64
#   named_activations   an activation that is given as an attribute
set(all_traits float16 bfloat16 conversions dense_windows wide_windows planes large_products matrix_products
    named_activations)

# The fields that matter, as in `op_type: "Conv" name: "group" i: 1 name: "strides" ints: 2 ints: 2 `.
function(read_fields path variable)
  set(printed ${generated}/outline.txt)
  execute_process(COMMAND ${ORUN_PROTOC_C} --proto_path=${PROJECT_SOURCE_DIR}/proto --decode=onnx.ModelProto onnx.proto
                  INPUT_FILE "${path}" OUTPUT_FILE ${printed} ERROR_QUIET RESULT_VARIABLE failed)
  file(STRINGS ${printed} fields REGEX "^(graph {| *(op_type|name|i|ints|dims|data_type|elem_type): [A-Za-z0-9_\"-]+)$")
  file(REMOVE ${printed})
  if(failed OR NOT "graph {" IN_LIST fields)
    message(FATAL_ERROR "ORUN_OPERATORS has the file ${path}, which is not an ONNX model")
  endif()
  string(REGEX REPLACE "; *" " " fields "${fields};")
  set(${variable} "${fields}" PARENT_SCOPE)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
endfunction()

# Winograd's method needs one group, a stride of 1, and weights with a window and several input channels.
function(outline_windows fields variable)
  set(above_1 "([2-9]|[1-9][0-9]+) ")
  set(above_3 "([4-9]|[1-9][0-9]+) ")
  string(REPLACE "op_type: " ";" nodes "${fields}")
  list(FILTER nodes INCLUDE REGEX "^\"[A-Za-z]*Conv")
  list(FILTER nodes EXCLUDE REGEX "^\"Conv\".*\"kernel_shape\" (ints: 1 )+([^i]|$)")
  set(dense ${nodes})
  list(FILTER dense EXCLUDE REGEX "^\"Conv\".*\"(group\" i|strides\" (ints: 1 )*ints): ${above_1}")
  list(FILTER nodes EXCLUDE REGEX "^\"Conv\".*\"kernel_shape\" (ints: [123] )+([^i]|$)")
  set(traits "")
  if(dense AND fields MATCHES "dims: [0-9]+ dims: ${above_3}(dims: 1 )*dims: ${above_1}(dims: [0-9]+ )*data_type")
    list(APPEND traits dense_windows)
  endif()
  if(nodes)
    list(APPEND traits wide_windows)
  endif()
  set(${variable} ${traits} PARENT_SCOPE)
endfunction()

# Sets the variable to the model's operators, in lower case, and its traits.
function(outline_model path variable)
  read_fields("${path}" fields)
  string(REGEX MATCHALL "op_type: \"[A-Za-z0-9_]+" found "${fields}")
  string(REPLACE "op_type: \"" "" found "${found}")
  string(TOLOWER "${found}" found)

  set(type "(_type:|name: \"(to|[a-z_]*type)\" i:)") # followed by an orun_type
  if(fields MATCHES "${type} 10 ")
    list(APPEND found float16)
  endif()
  if(fields MATCHES "${type} 16 ")
    list(APPEND found bfloat16)
  endif()
  if(fields MATCHES "${type} ([2-5]|[1-9][0-9]) " OR found MATCHES "cast|quantize")
    list(APPEND found conversions)
  endif()

  if(fields MATCHES "${type} 11 " OR found MATCHES "matmul|gemm|einsum|attention")
    list(APPEND found matrix_products)
  endif()

  if(fields MATCHES "name: \"activation")
    list(APPEND found named_activations)
  endif()
  set(above_31 "(3[2-9]|[4-9][0-9]) ")
  set(above_64 "(6[5-9]|[7-9][0-9]|[1-9][0-9][0-9]+) ")
  if(fields MATCHES "dims: ${above_64}dims|dims: [0-9]+ dims: (${above_64}|${above_31}dims: [2-9])")
    list(APPEND found large_products)
  endif()
  outline_windows("${fields}" traits)
  list(APPEND found ${traits})
  list(REMOVE_DUPLICATES found)
  set(${variable} ${found} PARENT_SCOPE)
endfunction()
