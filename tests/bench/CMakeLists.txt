add_executable(bench_test driver_test.cc reply_scanner_test.cc workload_test.cc)
target_link_libraries(bench_test PRIVATE cairn_load GTest::gtest_main Threads::Threads)
add_test(NAME bench_test COMMAND bench_test)
