add_library(tilegate_editing STATIC EXCLUDE_FROM_ALL
  difference.cpp policy_editor.cpp render.cpp safe_file.cpp shell_command.cpp snapshot.cpp tree.cpp
  versions.cpp)
target_link_libraries(tilegate_editing PUBLIC tilegate_admin)
tilegate_strict(tilegate_editing)
