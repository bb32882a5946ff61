add_executable(cairn-scaling-bench main.cc)
target_link_libraries(cairn-scaling-bench PRIVATE cairn_product ${GFLAGS_TARGET})
