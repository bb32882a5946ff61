cairn_layer(cairn_io_sim cairn_io)
