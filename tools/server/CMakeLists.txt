add_executable(cairn-server main.cc)
target_link_libraries(cairn-server PRIVATE cairn_product)
