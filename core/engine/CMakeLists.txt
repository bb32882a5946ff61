cairn_layer(cairn_engine cairn_store)
