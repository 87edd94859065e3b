# A project of its own, built against an installed libmjpegd.
cmake_minimum_required(VERSION 3.22)
project(mjpegd_example LANGUAGES C)

find_package(mjpegd 0.1 REQUIRED)
add_executable(encode encode.c)
target_link_libraries(encode PRIVATE mjpegd::mjpegd)
