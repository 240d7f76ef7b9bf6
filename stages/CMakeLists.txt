find_package(TBB REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
conestream_folder(stages PUBLIC conestream_core TBB::tbb PRIVATE Eigen3::Eigen)
