cairn_layer(cairn_commands cairn_types cairn_resp absl::strings FastFloat::fast_float PkgConfig::xxhash)
