cairn_layer(cairn_text cairn_pages PkgConfig::icu ${STEMMER_LIBRARY})
