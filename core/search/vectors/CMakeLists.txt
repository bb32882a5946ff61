cairn_layer(cairn_vectors cairn_pages)
target_link_libraries(cairn_vectors PRIVATE ${hwy_LINK_LIBRARIES})
cairn_uses_highway(kernels.cc)
