find_package(Eigen3 REQUIRED NO_MODULE)
conestream_folder(calib PUBLIC conestream_pipeline PRIVATE Eigen3::Eigen)
