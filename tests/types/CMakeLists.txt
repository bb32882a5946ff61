add_executable(types_test byte_kernels_test.cc cursor_table_test.cc)
target_link_libraries(types_test PRIVATE cairn_types GTest::gtest_main Threads::Threads)
add_test(NAME types_test COMMAND types_test)
