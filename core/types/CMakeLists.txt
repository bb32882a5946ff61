cairn_layer(cairn_types cairn_store absl::strings)
set_source_files_properties(stream_group.cc PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
