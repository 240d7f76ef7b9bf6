find_package(nlohmann_json REQUIRED)
conestream_folder(journal PUBLIC conestream_config conestream_stages nlohmann_json::nlohmann_json PRIVATE ${ISAL_LIBRARY})
