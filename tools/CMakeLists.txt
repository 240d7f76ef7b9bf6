conestream_folder(tools PUBLIC conestream_calib conestream_transport conestream_simulator conestream_reference)
get_target_property(sources conestream_tools SOURCES)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
set_target_properties(conestream_tools PROPERTIES SOURCES "${sources}")

# This runs at every build, and touches commit.cpp only if the commit has changed.
add_custom_target(
  conestream_commit
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/commit.cpp -P ${PROJECT_SOURCE_DIR}/cmake/commit.cmake
  BYPRODUCTS commit.cpp
  COMMENT "Looking up the commit"
  VERBATIM)

add_executable(conestream main.cpp ${CMAKE_CURRENT_BINARY_DIR}/commit.cpp)
target_link_libraries(conestream PRIVATE conestream_tools)
add_dependencies(conestream conestream_dicom)

file(GLOB_RECURSE embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/viewer/*)
list(FILTER embedded INCLUDE REGEX "\\.(html|css|js|svg)$")
list(APPEND embedded config/spine.yaml)
list(TRANSFORM embedded PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE embedded_paths)
add_custom_command(
  OUTPUT embedded_file.cpp
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/embedded_file.cpp "-DFILES=${embedded}" -P cmake/embed.cmake
  DEPENDS ${embedded_paths} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  VERBATIM)
target_sources(conestream_tools PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded_file.cpp)

# Each command has an Options or Arguments of its own.
file(GLOB commands CONFIGURE_DEPENDS commands/*.cpp)
set_source_files_properties(${commands} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
