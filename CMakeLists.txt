cmake_minimum_required(VERSION 3.22)
project(cairn VERSION 0.1.0 LANGUAGES CXX)

option(CAIRN_WERROR "Treat warnings as errors" OFF)
option(CAIRN_TESTS "Build the tests" ON)
option(CAIRN_FUZZ "Build the fuzzers, with clang" OFF)
set(CAIRN_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize")

include(cmake/Compiler.cmake)
include(cmake/Libraries.cmake)
include(cmake/Layer.cmake)

add_subdirectory(resp)
add_subdirectory(io)
add_subdirectory(persistence)
add_subdirectory(core)
add_subdirectory(tools)
add_subdirectory(packaging)

if(CAIRN_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(redis-compat-tests)
endif()

cairn_share_precompiled_headers(${PROJECT_SOURCE_DIR})
