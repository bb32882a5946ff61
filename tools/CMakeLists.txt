add_subdirectory(bench)
add_subdirectory(server)
add_subdirectory(admin)
add_subdirectory(scaling)
