# The libraries that a few operators load when a model needs them. Only their headers take part in the build.

# The name that a program linked with a library would ask for, which has the major version that the headers describe.
function(name_to_load link result)
  file(REAL_PATH ${link} file)
  string(REGEX MATCH "[^/]+\\.so\\.[0-9]+|[^/]+$" file ${file})
  set(${result} ${file} PARENT_SCOPE)
endfunction()

function(add_optional_library option package purpose)
  pkg_check_modules(${option}_PACKAGE QUIET ${package})
  option(${option} "Support ${purpose}, through ${package}" ${${option}_PACKAGE_FOUND})
  if(NOT ${option} OR ORUN_BARE)
    message(STATUS "Building without ${purpose}")
    return()
  elseif(NOT ${option}_PACKAGE_FOUND)
    message(FATAL_ERROR "${option} is on, but pkg-config does not find ${package}")
  endif()
  list(GET ${option}_PACKAGE_LINK_LIBRARIES 0 link)
  name_to_load(${link} file)
  target_compile_definitions(onnxrun_objects PRIVATE ${option}="${file}")
  target_include_directories(onnxrun_objects SYSTEM PRIVATE ${${option}_PACKAGE_INCLUDE_DIRS})
endfunction()

add_optional_library(ORUN_PCRE2 libpcre2-8 "RegexFullMatch and Tokenizer")
add_optional_library(ORUN_UTF8PROC libutf8proc "changes of case in StringNormalizer")
add_optional_library(ORUN_LEPTONICA lept "ImageDecoder")
