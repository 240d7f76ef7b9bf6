if(SKBUILD)
  set(need REQUIRED)
else()
  set(need QUIET)
endif()
find_package(Python 3.10 ${need} COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  find_package(pybind11 2.9 ${need} CONFIG)
endif()
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h)
if(SKBUILD AND NOT DLPACK_INCLUDE_DIR)
  message(FATAL_ERROR "dlpack/dlpack.h is missing: install libdlpack-dev")
endif()
if(NOT pybind11_FOUND OR NOT DLPACK_INCLUDE_DIR)
  message(STATUS "No python3-dev, pybind11-dev or libdlpack-dev: building without the Python module")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
pybind11_add_module(conestream_python NO_EXTRAS ${sources})
target_link_libraries(conestream_python PRIVATE conestream_library conestream_calib)
target_include_directories(conestream_python SYSTEM PRIVATE ${DLPACK_INCLUDE_DIR})
# Another module may hold another CUDA runtime, or another conestream.
target_link_options(conestream_python PRIVATE LINKER:--exclude-libs,ALL)
set(package ${CMAKE_CURRENT_BINARY_DIR}/conestream)
set_target_properties(conestream_python PROPERTIES
  OUTPUT_NAME _core
  LIBRARY_OUTPUT_DIRECTORY ${package}
  INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS conestream_python LIBRARY DESTINATION conestream COMPONENT python EXCLUDE_FROM_ALL)

# With this folder of the build on PYTHONPATH, the package imports as if installed.
file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/conestream conestream/*.*)
foreach(name ${files})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/conestream/${name} ${package}/${name} SYMBOLIC)
endforeach()
