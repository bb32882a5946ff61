file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(search_test ${sources})
target_link_libraries(search_test PRIVATE cairn_test_support GTest::gtest_main ${hwy_LINK_LIBRARIES})
add_test(NAME search_test COMMAND search_test)
