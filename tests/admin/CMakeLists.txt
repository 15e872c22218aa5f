if(TILEGATE_BUILDS_CLI)
  tilegate_test(admin_test SOURCES admin_test.cpp LIBRARIES tilegate_admin)
endif()
