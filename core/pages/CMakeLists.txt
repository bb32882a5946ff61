cairn_layer(cairn_pages cairn_persistence absl::function_ref absl::inlined_vector)

# A sanitizer has to see every allocation, so it replaces jemalloc.
if(NOT CAIRN_SANITIZE)
  target_link_libraries(cairn_pages PUBLIC PkgConfig::jemalloc)
  target_compile_definitions(cairn_pages PUBLIC CAIRN_JEMALLOC)
endif()
