# Installs the library, with what find_package and pkg-config read, and describes the packages that CPack makes.
install(TARGETS ${libraries} EXPORT onnxrun INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/onnxrun TYPE INCLUDE)
install(FILES LICENSE TYPE DOC RENAME copyright)

include(CMakePackageConfigHelpers)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/onnxrun)
write_basic_package_version_file(${generated}/onnxrun-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT onnxrun NAMESPACE onnxrun:: FILE onnxrun-targets.cmake DESTINATION ${package})
configure_file(cmake/onnxrun-config.cmake.in ${generated}/onnxrun-config.cmake @ONLY)
install(FILES ${generated}/onnxrun-config.cmake ${generated}/onnxrun-config-version.cmake DESTINATION ${package})

# Its paths start from the file's own folder, so they hold under any prefix.
file(RELATIVE_PATH path_to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM CMAKE_DL_LIBS PREPEND -l OUTPUT_VARIABLE dl_flags)
configure_file(cmake/onnxrun.pc.in ${generated}/onnxrun.pc @ONLY)
install(FILES ${generated}/onnxrun.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The onnx-run authors")
set(CPACK_PACKAGE_DESCRIPTION "The onnx-run command, and libonnxrun with its headers.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libprotobuf-c-dev, pkg-config") # which both ways of finding the library ask for
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libpcre2-8-0, libutf8proc2 | libutf8proc3, liblept5 | libleptonica6, \
libexif12, libnetpbm11, libsndfile1, libsoxr0, libzip4 | libzip5")

set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME onnxrun-${PROJECT_VERSION})
string(REGEX REPLACE "[][+.*()^$?|]" "\\\\\\0" root "${PROJECT_SOURCE_DIR}")
set(CPACK_SOURCE_IGNORE_FILES "^${root}/(build|dist|\\.git|\\.venv|\\.[a-z_]*cache)(/|$)" "/__pycache__(/|$)")
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
