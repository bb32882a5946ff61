cairn_layer(cairn_backup cairn_repair cairn_replication absl::time)
