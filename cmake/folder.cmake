# conestream_folder(NAME [HOT_LOOPS] [PUBLIC libraries...] [PRIVATE libraries...])
# Makes the library conestream_NAME from every source in and under the current folder.
# HOT_LOOPS says that the folder has compiler flags of its own, which rule out the precompiled headers.
function(conestream_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 folder HOT_LOOPS "" "")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.cu)
  add_library(conestream_${name} STATIC ${sources})
  target_include_directories(conestream_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(conestream_${name} ${folder_UNPARSED_ARGUMENTS})
  if(folder_HOT_LOOPS)
    set_target_properties(conestream_${name} PROPERTIES UNITY_BUILD OFF)
  else()
    conestream_group_by_subfolder(conestream_${name} ${sources})
    target_precompile_headers(conestream_${name} REUSE_FROM conestream_standard_headers)
  endif()
endfunction()

# conestream_group_by_subfolder(TARGET SOURCES...)
# CI and the sanitizer builds compile each subfolder as one file, which is quicker. So the sources of one subfolder must
# not define the same name, even in their own anonymous namespaces.
function(conestream_group_by_subfolder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(source ${ARGN})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# conestream_hot_loops(SOURCES...)
# Lets the compiler vectorise the loops in these files.
function(conestream_hot_loops)
  set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS "${CONESTREAM_HOT_LOOPS};-fno-trapping-math"
                                                 SKIP_PRECOMPILE_HEADERS ON)
endfunction()

# conestream_part(FOLDER NAME PATTERN [PUBLIC libraries...] [PRIVATE libraries...])
# Moves the folder's sources that match into the library conestream_NAME, which can then be built without the rest.
function(conestream_part folder name pattern)
  get_target_property(rest conestream_${folder} SOURCES)
  set(part ${rest})
  list(FILTER part INCLUDE REGEX ${pattern})
  list(FILTER rest EXCLUDE REGEX ${pattern})
  set_target_properties(conestream_${folder} PROPERTIES SOURCES "${rest}")
  add_library(conestream_${name} STATIC ${part})
  target_link_libraries(conestream_${name} ${ARGN})
  target_link_libraries(conestream_${folder} PUBLIC conestream_${name})
endfunction()
