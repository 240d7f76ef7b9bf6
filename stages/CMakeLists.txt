find_package(TBB REQUIRED)
conestream_folder(stages PUBLIC conestream_core TBB::tbb)
set_source_files_properties(rings.cpp PROPERTIES COMPILE_OPTIONS "${CONESTREAM_HOT_LOOPS};-fno-trapping-math")
