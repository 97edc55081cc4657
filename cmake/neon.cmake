# The vector kernels for Arm. The compiler is asked, because a 32-bit system may run on a 64-bit kernel.
include(CheckSymbolExists)
check_symbol_exists(__aarch64__ "" IS_AARCH64)
check_symbol_exists(__ARM_PCS_VFP "" IS_ARM_HARD_FLOAT)
string(COMPARE EQUAL ${CMAKE_SYSTEM_NAME} Linux can_ask_cpu)

if(IS_AARCH64)
  # With more registers in use, GCC can hide more latency from the cores that run in order.
  add_vector_objects(neon neon "${vector_sources}" $<$<C_COMPILER_ID:GNU>:-frename-registers>)
  target_compile_definitions(onnxrun_internal INTERFACE HAVE_NEON)
  if(can_ask_cpu)
    add_vector_objects(neon_dots neon "${dots_sources}" -march=armv8.2-a+dotprod)
    target_compile_definitions(onnxrun_internal INTERFACE HAVE_NEON_DOTS)
  endif()
elseif(IS_ARM_HARD_FLOAT AND can_ask_cpu)
  add_vector_objects(neon neon "${vector_sources}" -march=armv7-a -mfpu=neon)
  target_compile_definitions(onnxrun_internal INTERFACE HAVE_NEON)
endif()
