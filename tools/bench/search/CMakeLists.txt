find_package(ZLIB REQUIRED)
find_library(XAPIAN_LIBRARY xapian REQUIRED)

add_executable(cairn-search-bench client.cc main.cc text_bench.cc vector_bench.cc)
target_link_libraries(cairn-search-bench PRIVATE
  cairn_vectors PkgConfig::hiredis ZLIB::ZLIB ${XAPIAN_LIBRARY} ${GFLAGS_TARGET})
