cmake_minimum_required(VERSION 3.16)
project(stream_scan LANGUAGES CXX)

find_package(conestream 0.1 REQUIRED)

add_executable(stream_scan stream_scan.cpp)
target_link_libraries(stream_scan PRIVATE conestream::conestream)
