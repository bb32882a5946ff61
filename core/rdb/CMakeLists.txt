cairn_layer(cairn_rdb cairn_commands cairn_search_data PkgConfig::isal PkgConfig::lzf)

# GCC 12 takes an empty range for an uninitialised one.
set_source_files_properties(stream_codec.cc PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
