# Parsing the standard library takes most of a short file's compile time, so it is done once.
set(standard_headers <algorithm> <array> <chrono> <cmath> <deque> <filesystem> <functional> <map> <memory> <mutex>
                     <numeric> <optional> <ranges> <span> <string> <thread> <variant> <vector>)

# conestream_precompiled(NAME HEADERS...)
# Makes a target whose precompiled headers others take with target_precompile_headers(... REUSE_FROM NAME).
function(conestream_precompiled name)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/${name}.cpp CONTENT "")
  add_library(${name} OBJECT ${PROJECT_BINARY_DIR}/${name}.cpp)
  list(TRANSFORM ARGN REPLACE ">$" "$<ANGLE-R>")
  list(JOIN ARGN "$<SEMICOLON>" headers)
  target_precompile_headers(${name} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${headers}>")
endfunction()

conestream_precompiled(conestream_standard_headers ${standard_headers})
