find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
conestream_folder(core PUBLIC fmt::fmt PRIVATE spdlog::spdlog)
set_source_files_properties(support/version.cpp PROPERTIES COMPILE_DEFINITIONS CONESTREAM_VERSION="${PROJECT_VERSION}")
