cairn_layer(cairn_filter cairn_pages ${SIMDJSON_LIBRARY})
