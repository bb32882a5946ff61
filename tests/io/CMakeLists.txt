add_executable(io_test io_test.cc)
target_link_libraries(io_test PRIVATE cairn_io GTest::gmock GTest::gtest_main)
add_test(NAME io_test COMMAND io_test)
