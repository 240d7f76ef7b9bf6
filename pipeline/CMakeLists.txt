find_package(nlohmann_json REQUIRED)
conestream_folder(pipeline PUBLIC conestream_cpu conestream_gpu conestream_io nlohmann_json::nlohmann_json)
# oneTBB casts a pointer to a graph's task just after it has destroyed it, to free it.
set_source_files_properties(stream/view_graph.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=vptr SKIP_PRECOMPILE_HEADERS ON)
