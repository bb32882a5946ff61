cairn_layer(cairn_test_support cairn_product cairn_io_sim GTest::gmock)
