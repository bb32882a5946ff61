cairn_layer(cairn_persistence cairn_io fmt::fmt absl::flat_hash_map absl::strings PkgConfig::lz4 PkgConfig::xxhash)
