# Each part that is installed brings a file of targets: conestream::conestream, conestream::sender.
file(GLOB _conestream_parts "${CMAKE_CURRENT_LIST_DIR}/conestream-*-targets.cmake")
foreach(_conestream_part IN LISTS _conestream_parts)
  include("${_conestream_part}")
endforeach()
unset(_conestream_parts)
