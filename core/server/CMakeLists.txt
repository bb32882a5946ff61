cairn_layer(cairn_server cairn_commands cairn_engine absl::strings)
target_compile_definitions(cairn_server PRIVATE CAIRN_VERSION="${PROJECT_VERSION}")
