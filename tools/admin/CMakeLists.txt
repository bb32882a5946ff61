add_executable(cairn-admin main.cc)
target_link_libraries(cairn-admin PRIVATE cairn_backup absl::strings ${GFLAGS_TARGET})
