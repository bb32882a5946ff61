add_subdirectory(pages)
add_subdirectory(store)
add_subdirectory(types)
add_subdirectory(commands)
