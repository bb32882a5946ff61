add_subdirectory(load)
add_subdirectory(search)

add_executable(cairn-bench main.cc)
target_link_libraries(cairn-bench PRIVATE cairn_load ${GFLAGS_TARGET})

add_executable(cairn-eviction-models eviction_models.cc)
target_link_libraries(cairn-eviction-models PRIVATE cairn_load ${GFLAGS_TARGET})
