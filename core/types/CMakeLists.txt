cairn_layer(cairn_types cairn_store absl::strings)
target_link_libraries(cairn_types PRIVATE ${hwy_LINK_LIBRARIES})
cairn_uses_highway(byte_kernels.cc)
