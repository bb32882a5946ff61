add_executable(store_test store_test.cc)
target_link_libraries(store_test PRIVATE cairn_store GTest::gmock GTest::gtest_main)
add_test(NAME store_test COMMAND store_test)
