add_executable(library_speed EXCLUDE_FROM_ALL library_speed.cpp)
target_link_libraries(library_speed PRIVATE conestream::conestream)

if(CONESTREAM_HAS_CUDA)
  find_package(CUDAToolkit REQUIRED)
  target_link_libraries(library_speed PRIVATE CUDA::cudart_static)
  target_compile_definitions(library_speed PRIVATE CONESTREAM_HAS_CUDA)

  add_executable(pass_by_pass EXCLUDE_FROM_ALL pass_by_pass/main.cpp pass_by_pass/pass_by_pass.cu)
  target_link_libraries(pass_by_pass PRIVATE conestream_tools)
  # The same as gpu/ needs for fmt.
  target_compile_definitions(pass_by_pass PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:FMT_USE_CONSTEXPR=1;FMT_CONSTEVAL=>")
endif()

add_executable(scatter_pictures EXCLUDE_FROM_ALL scatter_pictures.cpp)
target_link_libraries(scatter_pictures PRIVATE conestream_pipeline)

add_executable(read_frames EXCLUDE_FROM_ALL read_frames.cpp)
target_link_libraries(read_frames PRIVATE conestream_io)
