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
# With so little memory that nearly every value is on disk, and on the other I/O back end.
add_test(NAME compat.compare-cold
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/compare --subject ${server} --seeds 3
    --subject-args "--maxmemory 600kb --segment-min-size 256kb --checkpoint-min-log-size 1mb")
add_test(NAME compat.compare-epoll
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/compare --subject ${server} --seeds 1
    --subject-args "--io-backend epoll --threads 3 --maxmemory 600kb")
set(comparisons compat.compare compat.compare-cold compat.compare-epoll)
set_tests_properties(${comparisons} PROPERTIES SKIP_RETURN_CODE 77)

# The server exits without freeing its keys, which the leak checker cannot reach through tagged pointers.
# Leaks are checked by the suites that run a server in their own process and destroy it.
set_tests_properties(compat.hiredis compat.replay ${comparisons}
  PROPERTIES TIMEOUT 600 ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
