cairn_layer(cairn_migration cairn_rdb cairn_scripting PkgConfig::hiredis)
