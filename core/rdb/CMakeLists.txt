cairn_layer(cairn_rdb cairn_commands cairn_search_data PkgConfig::isal PkgConfig::lzf)
