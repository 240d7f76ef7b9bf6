find_package(TBB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(Xraylib REQUIRED IMPORTED_TARGET libxrl)
conestream_folder(stages PUBLIC conestream_core TBB::tbb PRIVATE PkgConfig::Xraylib)
conestream_hot_loops(frames/lag_filter.cpp frames/rings.cpp implants/cross_section.cpp implants/hounsfield_field.cpp
                     regions/distances.cpp scatter/smoothing.cpp)
