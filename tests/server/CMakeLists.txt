file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(server_test ${sources})
target_link_libraries(server_test PRIVATE cairn_test_support cairn_repair GTest::gtest_main)
add_test(NAME server_test COMMAND server_test)
