# CPack reads this at each run. A later commit gets a higher version, so that apt replaces the earlier one.
include(${CMAKE_CURRENT_LIST_DIR}/../../cmake/commit.cmake)
if(COMMIT_TIME)
  set(ENV{SOURCE_DATE_EPOCH} ${COMMIT_TIME})
  string(TIMESTAMP time %Y%m%d%H%M%S UTC)
  string(REPLACE - . commit ${COMMIT})
  string(APPEND CPACK_PACKAGE_VERSION +${time}.${commit})
endif()
