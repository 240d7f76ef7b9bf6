# cppzmq is one header. Some distributions, such as Ubuntu 22.04, have it without its CMake package.
find_path(CPPZMQ_INCLUDE_DIR zmq.hpp REQUIRED)
find_package(Boost 1.74 CONFIG REQUIRED)  # For Beast's HTTP parser, which is all in headers.
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(Blosc REQUIRED IMPORTED_TARGET blosc)
pkg_check_modules(Lz4 REQUIRED IMPORTED_TARGET liblz4)
find_library(OpenIGTLink_LIBRARY OpenIGTLink REQUIRED)
conestream_folder(transport PUBLIC conestream_service
                  PRIVATE conestream_sender_static ${ZMQ_LIBRARY} Boost::headers PkgConfig::Blosc PkgConfig::Lz4 ZLIB::ZLIB
                  ${ISAL_LIBRARY} ${OpenIGTLink_LIBRARY})
target_include_directories(conestream_transport SYSTEM PUBLIC ${CPPZMQ_INCLUDE_DIR})
conestream_hot_loops(dialects/blank_pixels.cpp)

# What uses DCMTK is a module that the command loads on demand: dicom/association.hpp says why.
get_target_property(sources conestream_transport SOURCES)
set(dcmtk_sources ${sources})
list(FILTER dcmtk_sources INCLUDE REGEX "/dicom/dcmtk/")
list(FILTER sources EXCLUDE REGEX "/dicom/dcmtk/")
set_target_properties(conestream_transport PROPERTIES SOURCES "${sources}")
add_library(conestream_dicom MODULE ${dcmtk_sources})
set_target_properties(conestream_dicom PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(conestream_dicom PRIVATE ${PROJECT_SOURCE_DIR})
target_link_options(conestream_dicom PRIVATE LINKER:--no-undefined)
find_package(fmt REQUIRED)
find_package(OpenSSL REQUIRED)
target_link_libraries(conestream_dicom PRIVATE fmt::fmt OpenSSL::SSL)
foreach(part dcmtls dcmnet dcmdata oflog ofstd)
  find_library(DCMTK_${part}_LIBRARY ${part} REQUIRED)
  target_link_libraries(conestream_dicom PRIVATE ${DCMTK_${part}_LIBRARY})
endforeach()

# dicom/association.cpp looks for it there.
install(TARGETS conestream_dicom LIBRARY DESTINATION lib/conestream COMPONENT program)
target_link_libraries(conestream_transport PRIVATE ${CMAKE_DL_LIBS})
