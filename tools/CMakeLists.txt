conestream_folder(tools PUBLIC conestream_config conestream_pipeline conestream_calib conestream_transport conestream_reference)
get_target_property(sources conestream_tools SOURCES)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
set_target_properties(conestream_tools PROPERTIES SOURCES "${sources}")

add_executable(conestream main.cpp)
target_link_libraries(conestream PRIVATE conestream_tools)

set_source_files_properties(simulator/shape.cpp simulator/simulator.cpp
                            PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")
