add_subdirectory(pages)
