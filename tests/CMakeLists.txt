add_subdirectory(bench)
add_subdirectory(pages)
add_subdirectory(types)
