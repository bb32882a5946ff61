cairn_layer(cairn_types cairn_store absl::strings)
