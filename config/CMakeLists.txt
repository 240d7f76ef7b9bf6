find_package(PkgConfig REQUIRED)
pkg_check_modules(YamlCpp REQUIRED IMPORTED_TARGET yaml-cpp)
conestream_folder(config PUBLIC conestream_io PRIVATE PkgConfig::YamlCpp)
