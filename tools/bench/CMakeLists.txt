add_subdirectory(load)

add_executable(cairn-bench main.cc)
target_link_libraries(cairn-bench PRIVATE cairn_load ${GFLAGS_TARGET})
