find_package(PkgConfig REQUIRED)
pkg_check_modules(YamlCpp REQUIRED IMPORTED_TARGET yaml-cpp)
find_package(nlohmann_json REQUIRED)
conestream_folder(config PUBLIC conestream_io conestream_stages nlohmann_json::nlohmann_json PRIVATE PkgConfig::YamlCpp)
