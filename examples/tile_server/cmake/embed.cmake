# embed_files(header TABLE prefix files...)
#
# Appends to the variable `header` a C++ array TABLE of {name, content}, where a name is the prefix
# and the file's name. It runs while configuring, so that linters find the header before a build.
function(embed_files header table prefix)
  set(rows "")
  foreach(path IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH path)
    cmake_path(GET path FILENAME name)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(SIZE ${path} size)
    file(READ ${path} bytes HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
    string(APPEND rows "{\"${prefix}${name}\", {\"${bytes}\", ${size}}},\n")
  endforeach()
  set(${header} "${${header}}inline constexpr File ${table}[] = {\n${rows}};\n" PARENT_SCOPE)
endfunction()
