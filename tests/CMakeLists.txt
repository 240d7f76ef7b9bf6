find_package(GTest REQUIRED)

# At this level GCC 12 takes a long text that is added to a string for an overflow.
add_compile_options($<$<CONFIG:Release>:-O1> -Wno-array-bounds -Wno-stringop-overflow)
conestream_precompiled(conestream_test_headers ${standard_headers} <gmock/gmock.h> <nlohmann/json.hpp>)
target_link_libraries(conestream_test_headers PRIVATE GTest::gmock)
target_compile_options(conestream_test_headers PRIVATE -fPIE)  # As in the programs that use it.

# These are also built with sanitizers, so they do without the command's own sources.
set(pipeline_tests backends pipeline service journal transport fuzz)
add_custom_target(pipeline_tests)

# One program a folder, such as test_stages, from the tests of that name and the helpers in support/.
file(GLOB sources CONFIGURE_DEPENDS */*_test.cpp)
foreach(source ${sources})
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME folder)
  if(NOT TARGET test_${folder})
    add_executable(test_${folder})
    target_precompile_headers(test_${folder} REUSE_FROM conestream_test_headers)
    target_link_libraries(test_${folder} PRIVATE GTest::gmock GTest::gtest_main)
    add_test(NAME ${folder} COMMAND test_${folder})
    if(folder IN_LIST pipeline_tests)
      target_link_libraries(test_${folder} PRIVATE conestream_transport conestream_simulator conestream_reference)
      add_dependencies(pipeline_tests test_${folder})
      set_tests_properties(${folder} PROPERTIES LABELS pipeline)
    elseif(folder STREQUAL library)
      target_link_libraries(test_library PRIVATE conestream::conestream conestream_config conestream_pipeline conestream_simulator)
    else()
      target_link_libraries(test_${folder} PRIVATE conestream_tools)
    endif()
  endif()
  target_sources(test_${folder} PRIVATE ${source})
  conestream_group_by_subfolder(test_${folder} ${source})
endforeach()

target_sources(test_fuzz PRIVATE fuzz/targets.cpp fuzz/wire.cpp fuzz/dialects.cpp fuzz/journal.cpp fuzz/tables.cpp
                                 fuzz/replies.cpp)
target_compile_definitions(test_fuzz PRIVATE FUZZ_CORPUS="${CMAKE_CURRENT_SOURCE_DIR}/fuzz/corpus")

# Here for the warnings and for clang-tidy. tests/cli builds it against the installed library, and runs it.
add_library(example_sender OBJECT ${PROJECT_SOURCE_DIR}/examples/sender/send_raw.c)
target_link_libraries(example_sender PRIVATE conestream::sender)
target_compile_options(example_sender PRIVATE -Wall -Wextra -Wpedantic $<$<BOOL:${CONESTREAM_WERROR}>:-Werror>)
