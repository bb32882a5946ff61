add_executable(pages_test memory_test.cc packed_items_test.cc tree_test.cc)
target_link_libraries(pages_test PRIVATE cairn_pages GTest::gtest_main Threads::Threads)
add_test(NAME pages_test COMMAND pages_test)
