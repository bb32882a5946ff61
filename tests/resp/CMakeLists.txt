add_executable(resp_test resp_test.cc)
target_link_libraries(resp_test PRIVATE cairn_resp GTest::gmock GTest::gtest_main)
add_test(NAME resp_test COMMAND resp_test)
