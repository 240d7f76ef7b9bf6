# conestream_folder(NAME [PUBLIC libraries...] [PRIVATE libraries...])
# Makes the library conestream_NAME from every source in and under the current folder.
function(conestream_folder name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.cu)
  add_library(conestream_${name} STATIC ${sources})
  target_include_directories(conestream_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(conestream_${name} ${ARGN})
endfunction()
