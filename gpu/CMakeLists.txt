if(CONESTREAM_HAS_CUDA)
  find_package(CUDAToolkit REQUIRED)
  conestream_folder(gpu HOT_LOOPS PUBLIC conestream_stages PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
  cmake_path(GET CUDA_cufft_LIBRARY PARENT_PATH cufft_folder)
  set(cufft_package libcufft-${CUDAToolkit_VERSION_MAJOR}-${CUDAToolkit_VERSION_MINOR})
  set(CONESTREAM_CUFFT_PACKAGE ${cufft_package} PARENT_SCOPE)
  set_source_files_properties(filter/cufft_library.cpp PROPERTIES COMPILE_DEFINITIONS
                              "CONESTREAM_CUFFT_FOLDER=\"${cufft_folder}\";CONESTREAM_CUFFT_PACKAGE=\"${cufft_package}\"")
  target_compile_definitions(conestream_gpu PUBLIC CONESTREAM_HAS_CUDA)
  # fmt 9 turns off constexpr for nvcc, and then cannot check formats at compile time.
  target_compile_definitions(conestream_gpu PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:FMT_USE_CONSTEXPR=1;FMT_CONSTEVAL=>")
  # Their divisions and logarithms are then good to a few units in the last place, at a third of the instructions.
  set_source_files_properties(filter/preparation.cu scatter/scatter_backend.cu steps.cu
                              PROPERTIES COMPILE_OPTIONS --use_fast_math)
else()
  add_library(conestream_gpu INTERFACE)
endif()
