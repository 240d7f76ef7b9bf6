set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The folders also go into shared libraries, which export only what they mark.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# Plain code gains nothing from -O3 but compile time. The folders with hot loops ask for it.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CONESTREAM_HOT_LOOPS -O3 CACHE STRING "How to optimise hot loops. With sanitizers, -O3 takes minutes a file")
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers;-fno-math-errno>")
if(CMAKE_UNITY_BUILD)
  # GCC takes a source that another includes for a header, and warns of the types in its anonymous namespace.
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
  # On such long files GCC spends a tenth of its time collecting garbage, so it may first grow to 1 GiB.
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=ggc-min-heapsize=1048576>)
endif()
if(CONESTREAM_WERROR)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Werror>" "$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>")
endif()
add_link_options(LINKER:--as-needed)

# On arm64 GCC fuses multiplications with additions everywhere, and a configuration's poses would then differ in their last
# bits from those in a journal from x86-64. Only the CPU back end's loops fuse them, as they do there.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(CONESTREAM_ARM64 ON)
  set(is_back_end "$<STREQUAL:$<TARGET_PROPERTY:NAME>,conestream_cpu>")
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=$<IF:${is_back_end},fast,off>>")
endif()

find_program(CCACHE ccache)
if(CCACHE)
  # With these settings the cache works with precompiled headers, and every checkout on a machine shares it.
  set(cached env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_SLOPPINESS=pch_defines,time_macros CCACHE_DEPEND=1 ${CCACHE})
  set(CMAKE_CXX_COMPILER_LAUNCHER ${cached})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${cached})
endif()

if(CONESTREAM_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(CONESTREAM_CUDA AND CMAKE_CUDA_COMPILER)
  # Asked here, because enable_language() would fail first, and blame the compiler for the architectures.
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE nvcc_version)
  string(REGEX MATCH "release ([0-9.]+)" nvcc_release "${nvcc_version}")
  set(nvcc_release "${CMAKE_MATCH_1}")
  if(nvcc_release AND nvcc_release VERSION_LESS 12.8)
    message(FATAL_ERROR "${CMAKE_CUDA_COMPILER} is CUDA ${nvcc_release}, and conestream needs 12.8 or later. Put a later "
                        "nvcc first on the path and delete ${PROJECT_BINARY_DIR}, or build for the CPU alone:\n"
                        "  make build CMAKE_FLAGS=-DCONESTREAM_CUDA=OFF")
  endif()
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    # Machine code for a generation also runs on its later minor versions.
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90-real 100-real 120)
    # That does not hold for the GPUs of Jetson and IGX, Orin (8.7) and Thor. CUDA 13 changed Thor's 10.1 to 11.0.
    if(CONESTREAM_ARM64)
      if(nvcc_release VERSION_LESS 13)
        list(APPEND CMAKE_CUDA_ARCHITECTURES 87-real 101-real)
      else()
        list(APPEND CMAKE_CUDA_ARCHITECTURES 87-real 110-real)
      endif()
    endif()
  endif()
  enable_language(CUDA)
  # CMake before 3.25.2 does not know that nvcc has C++20.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA_STANDARD 20)
  set(CMAKE_CUDA_STANDARD_REQUIRED ON)
  add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-lineinfo;-Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers>")
  set(CONESTREAM_HAS_CUDA ON)
else()
  message(STATUS "No nvcc: building for the CPU alone")
endif()
