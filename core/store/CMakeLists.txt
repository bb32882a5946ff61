cairn_layer(cairn_store cairn_pages cairn_persistence cairn_resp absl::flat_hash_map absl::inlined_vector fmt::fmt PkgConfig::xxhash)
