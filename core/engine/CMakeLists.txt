cairn_layer(cairn_engine cairn_store)

# GCC 12 loses track of which half of a moved StatusOr is set.
set_source_files_properties(page_fetcher.cc snapshot.cc snapshot_reader.cc
  PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
