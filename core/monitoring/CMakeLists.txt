cairn_layer(cairn_monitoring cairn_introspection cairn_tenancy)
target_link_libraries(cairn_monitoring PRIVATE PkgConfig::microhttpd)

file(READ status.html page)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS status.html)
file(CONFIGURE OUTPUT made/status_html.inc CONTENT "R\"page(@page@)page\"" @ONLY)
target_include_directories(cairn_monitoring PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/made)
