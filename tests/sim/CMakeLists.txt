add_subdirectory(crash)

add_executable(cairn-sim main.cc)
target_link_libraries(cairn-sim PRIVATE cairn_crash -lgflags)

add_executable(crash_test crash_test.cc)
target_link_libraries(crash_test PRIVATE cairn_crash GTest::gtest_main)
add_test(NAME crash_test COMMAND crash_test)

add_executable(replication_test replication_test.cc)
target_link_libraries(replication_test PRIVATE cairn_crash GTest::gtest_main)
add_test(NAME replication_test COMMAND replication_test)
