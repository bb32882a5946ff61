find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(absl REQUIRED)
find_package(FastFloat REQUIRED)
find_package(fmt REQUIRED)
find_package(gflags REQUIRED)
find_package(OpenSSL REQUIRED)

pkg_check_modules(glog REQUIRED IMPORTED_TARGET libglog)
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)
pkg_check_modules(hwy REQUIRED libhwy)
pkg_check_modules(icu REQUIRED IMPORTED_TARGET icu-uc)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(jemalloc REQUIRED IMPORTED_TARGET jemalloc)
pkg_check_modules(luajit REQUIRED IMPORTED_TARGET luajit)
pkg_check_modules(lz4 REQUIRED IMPORTED_TARGET liblz4)
pkg_check_modules(lzf REQUIRED IMPORTED_TARGET liblzf)
pkg_check_modules(microhttpd REQUIRED IMPORTED_TARGET libmicrohttpd)
pkg_check_modules(uring REQUIRED IMPORTED_TARGET liburing)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

# Its pkg-config file would bring in a second Lua.
find_library(CJSON_LIBRARY lua5.1-cjson REQUIRED)

find_library(SIMDJSON_LIBRARY simdjson REQUIRED)
find_library(STEMMER_LIBRARY stemmer REQUIRED)

# Neither definition has any effect on 64-bit Linux, and either would spoil the precompiled headers.
set_property(TARGET PkgConfig::hiredis APPEND PROPERTY INTERFACE_COMPILE_OPTIONS -U_FILE_OFFSET_BITS)
set_property(TARGET ${GFLAGS_TARGET} PROPERTY INTERFACE_COMPILE_DEFINITIONS "")

if(CAIRN_TESTS)
  find_package(GTest REQUIRED)
endif()
