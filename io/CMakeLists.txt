cairn_layer(cairn_io absl::statusor PkgConfig::glog PkgConfig::uring Threads::Threads)
add_subdirectory(sim)
