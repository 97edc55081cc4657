# A toolchain file for Linux on another CPU, with the GCC whose name starts with ORUN_TRIPLET.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ORUN_TRIPLET)
string(REGEX MATCH "^[^-]+" CMAKE_SYSTEM_PROCESSOR ${ORUN_TRIPLET})
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_C_COMPILER ${ORUN_TRIPLET}-gcc)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-${CMAKE_SYSTEM_PROCESSOR} -L /usr/${ORUN_TRIPLET})

# The host's libraries must not be found. Those under CMAKE_PREFIX_PATH still are.
set(ENV{PKG_CONFIG_LIBDIR} /usr/lib/${ORUN_TRIPLET}/pkgconfig:/usr/${ORUN_TRIPLET}/lib/pkgconfig)
