find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
file(GLOB suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
foreach(file ${suites})
  string(REGEX REPLACE "test_(.*)\\.py" "operations.\\1" name ${file})
  add_test(NAME ${name} COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  # As in redis-compat-tests, the server exits without freeing its keys.
  set_tests_properties(${name} PROPERTIES
    TIMEOUT 600 ENVIRONMENT "CAIRN_SERVER=$<TARGET_FILE:cairn-server>;ASAN_OPTIONS=detect_leaks=0")
endforeach()
