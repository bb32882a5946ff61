if(NOT CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  message(FATAL_ERROR "CAIRN_FUZZ needs clang")
endif()

add_executable(request_fuzzer request_fuzzer.cc)
target_link_libraries(request_fuzzer PRIVATE cairn_resp -fsanitize=fuzzer)

add_executable(rdb_fuzzer rdb_fuzzer.cc)
target_link_libraries(rdb_fuzzer PRIVATE cairn_rdb -fsanitize=fuzzer)
