cairn_layer(cairn_vectors cairn_pages)
target_link_libraries(cairn_vectors PRIVATE ${hwy_LINK_LIBRARIES})
# Highway's operations are functions, which are of no use unless they are inlined.
set_source_files_properties(kernels.cc PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
