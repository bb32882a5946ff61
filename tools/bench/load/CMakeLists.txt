cairn_layer(cairn_load absl::strings fmt::fmt PkgConfig::hiredis PkgConfig::uring)
