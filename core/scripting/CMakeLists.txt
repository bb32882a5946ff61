cairn_layer(cairn_scripting cairn_tenancy ${CJSON_LIBRARY} PkgConfig::luajit OpenSSL::Crypto)
