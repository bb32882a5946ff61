include(GNUInstallDirs)

install(TARGETS cairn-server cairn-admin cairn-bench)
install(FILES cairn.service DESTINATION lib/systemd/system)
install(FILES cairn.conf ../README.md ../CHANGELOG.md TYPE DOC)
install(DIRECTORY ../docs TYPE DOC)
# Only in the package, because dpkg keeps an edited file and `cmake --install` would overwrite it.
install(FILES cairn.conf DESTINATION /etc/cairn COMPONENT debian EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_COMPONENTS_ALL Unspecified debian)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PACKAGE_CONTACT "The Cairn maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Redis-compatible server that keeps its data in a log")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Cairn loses no acknowledged write, holds more data than fits in memory,\nand has tenants with quotas.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS adduser)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS redis-tools)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA CONFIGURE_DEPENDS debian/*)
include(CPack)
