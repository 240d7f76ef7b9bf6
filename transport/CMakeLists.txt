set(CMAKE_UNITY_BUILD OFF)  # Some of these files use the same names for different things.
find_package(cppzmq REQUIRED)
find_package(Boost 1.74 CONFIG REQUIRED)  # For Beast's HTTP parser, which is all in headers.
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(Blosc REQUIRED IMPORTED_TARGET blosc)
pkg_check_modules(Lz4 REQUIRED IMPORTED_TARGET liblz4)
find_library(OpenIGTLink_LIBRARY OpenIGTLink REQUIRED)
conestream_folder(transport PUBLIC conestream_service
                  PRIVATE conestream_sender_static cppzmq Boost::headers PkgConfig::Blosc PkgConfig::Lz4 ZLIB::ZLIB
                  ${ISAL_LIBRARY} ${OpenIGTLink_LIBRARY})
conestream_hot_loops(dialects/blank_pixels.cpp)
