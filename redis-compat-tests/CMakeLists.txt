if(TARGET cairn-server)
  find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
  set(server $<TARGET_FILE:cairn-server>)

  add_executable(hiredis_test hiredis_test.cc)
  target_link_libraries(hiredis_test PRIVATE GTest::gtest PkgConfig::hiredis)
  add_test(NAME compat.hiredis COMMAND hiredis_test ${server})

  add_test(NAME compat.replay
    COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/replay --subject ${server})

  # Skipped unless CAIRN_REDIS_SERVER names a Redis 8.8 when the tests run.
  add_test(NAME compat.compare
    COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/compare --subject ${server} --seeds 4)
  set_tests_properties(compat.compare PROPERTIES SKIP_RETURN_CODE 77)

  set_tests_properties(compat.hiredis compat.replay compat.compare PROPERTIES TIMEOUT 600)
endif()
