find_package(cppzmq REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(Httplib REQUIRED IMPORTED_TARGET cpp-httplib)
conestream_folder(transport PUBLIC conestream_pipeline PRIVATE cppzmq PkgConfig::Httplib)
