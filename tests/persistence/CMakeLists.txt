add_executable(persistence_test persistence_test.cc)
target_link_libraries(persistence_test PRIVATE cairn_persistence cairn_io_sim GTest::gmock GTest::gtest_main)
add_test(NAME persistence_test COMMAND persistence_test)
