set(CMAKE_UNITY_BUILD OFF)  # Some of these files use the same names for different things.
find_package(Eigen3 REQUIRED NO_MODULE)
conestream_folder(simulator PUBLIC conestream_cpu conestream_io conestream_linear_fit conestream_pipeline PRIVATE Eigen3::Eigen)
conestream_hot_loops(shadow.cpp simulator.cpp tracer.cpp)
