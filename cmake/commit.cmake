# Sets COMMIT, and COMMIT_TIME in seconds if it is known.
# cmake -DOUTPUT=file.cpp -P commit.cmake also defines commit() of tools/commit.hpp.
cmake_minimum_required(VERSION 3.22)
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH root)

set(stamp "$Format:%H %ct$")  # `git archive` fills this in.
set(changes "")
if(EXISTS ${root}/.git)  # Unpacked sources may lie within somebody else's repository.
  set(git git -C ${root} --no-optional-locks)
  execute_process(COMMAND ${git} log -1 --no-show-signature "--format=%H %ct" OUTPUT_VARIABLE stamp)
  execute_process(COMMAND ${git} status --porcelain --untracked-files=no OUTPUT_VARIABLE changes)
endif()

set(COMMIT unknown)
if(stamp MATCHES "^([0-9a-f]+) ([0-9]+)")
  string(SUBSTRING ${CMAKE_MATCH_1} 0 12 COMMIT)
  set(COMMIT_TIME ${CMAKE_MATCH_2})
endif()
if(NOT changes STREQUAL "")
  string(APPEND COMMIT "-dirty")
endif()

if(DEFINED OUTPUT)
  file(CONFIGURE OUTPUT ${OUTPUT} CONTENT [[
#include "tools/commit.hpp"

std::string_view conestream::commit() { return "@COMMIT@"; }
]])
endif()
