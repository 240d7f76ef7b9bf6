conestream_folder(pipeline PUBLIC conestream_cpu conestream_gpu conestream_io)
# oneTBB casts a pointer to a graph's task just after it has destroyed it, to free it.
set_source_files_properties(stream/view_graph.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=vptr SKIP_PRECOMPILE_HEADERS ON)
