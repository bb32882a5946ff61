add_executable(concurrency_test concurrency_test.cc linearizability.cc linearizability_test.cc live_server.cc search_test.cc)
target_link_libraries(concurrency_test PRIVATE cairn_test_support GTest::gmock GTest::gtest_main)
add_test(NAME concurrency_test COMMAND concurrency_test)
set_tests_properties(concurrency_test PROPERTIES LABELS concurrent TIMEOUT 600)
