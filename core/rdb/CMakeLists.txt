cairn_layer(cairn_rdb cairn_commands PkgConfig::isal PkgConfig::lzf)
