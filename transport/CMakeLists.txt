find_package(cppzmq REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(Httplib REQUIRED IMPORTED_TARGET cpp-httplib)
pkg_check_modules(Lz4 REQUIRED IMPORTED_TARGET liblz4)
find_library(OpenIGTLink_LIBRARY OpenIGTLink REQUIRED)
conestream_folder(transport PUBLIC conestream_service
                  PRIVATE conestream_sender_static cppzmq PkgConfig::Httplib PkgConfig::Lz4 ${OpenIGTLink_LIBRARY})
