cairn_layer(cairn_tenancy cairn_server OpenSSL::Crypto)
