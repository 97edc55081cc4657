# What find_package(onnxrun) reads, once installed. The static library brings its dependencies along.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(PkgConfig)
pkg_check_modules(PROTOBUF_C REQUIRED QUIET IMPORTED_TARGET libprotobuf-c)
include(${CMAKE_CURRENT_LIST_DIR}/onnxrun-targets.cmake)
