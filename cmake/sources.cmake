# Reads C for the scripts that work out what a build needs.

# The text of a source, with $ for each semicolon, and without the other characters that matter to CMake's lists.
function(read_source path variable)
  file(READ ${path} text)
  string(REGEX REPLACE "[][\\\\]" " " text "${text}")
  string(REPLACE ";" "$" text "${text}")
  set(${variable} "${text}" PARENT_SCOPE)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
endfunction()
