cairn_layer(cairn_io absl::statusor absl::strings OpenSSL::SSL PkgConfig::glog PkgConfig::uring Threads::Threads)
add_subdirectory(sim)
