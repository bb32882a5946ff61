cairn_layer(cairn_load cairn_io absl::strings fmt::fmt PkgConfig::hiredis PkgConfig::uring)
