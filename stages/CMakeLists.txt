find_package(TBB REQUIRED)
conestream_folder(stages PUBLIC conestream_core TBB::tbb)
conestream_hot_loops(frames/lag_filter.cpp frames/rings.cpp)
