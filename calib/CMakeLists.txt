find_package(Eigen3 REQUIRED NO_MODULE)
conestream_folder(calib PUBLIC conestream_config conestream_journal conestream_pipeline PRIVATE Eigen3::Eigen)
conestream_part(calib linear_fit "/linear_fit\\.cpp$" PUBLIC conestream_core PRIVATE Eigen3::Eigen)
conestream_hot_loops(scan.cpp axis/epipolar.cpp axis/smooth_view.cpp)
