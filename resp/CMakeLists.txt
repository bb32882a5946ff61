cairn_layer(cairn_resp fmt::fmt)
