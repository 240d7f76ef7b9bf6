include(GNUInstallDirs)

# What `cmake --install` and `cpack` need, without the tests.
add_custom_target(installables)
add_dependencies(installables conestream conestream_shared conestream_sender)
if(TARGET conestream_python)
  add_dependencies(installables conestream_python)
endif()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)
install(TARGETS conestream)
install(DIRECTORY ../config DESTINATION ${CMAKE_INSTALL_DATADIR}/conestream FILES_MATCHING PATTERN *.yaml)
install(FILES ../README.md ../CHANGELOG.md ../LICENSE TYPE DOC)
install(DIRECTORY ../docs ../examples TYPE DOC REGEX "make_pictures|__pycache__" EXCLUDE)
install(FILES conestream.service DESTINATION lib/systemd/system)
install(FILES sysusers.conf DESTINATION lib/sysusers.d RENAME conestream.conf)

include(debian/packages.cmake)
