cmake_minimum_required(VERSION 3.22)
project(mjpegd VERSION 0.1.0 LANGUAGES CXX)

option(MJPEGD_SERVER "Build the mjpegd program, which needs Boost and FFmpeg" ON)
option(MJPEGD_TESTS "Build the tests" OFF)
option(MJPEGD_BENCH "Build the benchmarks" OFF)
option(MJPEGD_CUDA "Build the CUDA back end if nvcc is found" ON)
option(MJPEGD_WERROR "Treat warnings as errors" OFF)
set(MJPEGD_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

include(cmake/compiler.cmake)
include(cmake/cuda.cmake)

# These go into the shared library too. Hidden symbols keep their calls direct.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
add_subdirectory(encoder)
add_subdirectory(backends)
add_subdirectory(proto)
add_subdirectory(engine)
unset(CMAKE_POSITION_INDEPENDENT_CODE)
unset(CMAKE_CXX_VISIBILITY_PRESET)

add_subdirectory(library)
if(MJPEGD_SERVER)
  add_subdirectory(server)
endif()
include(cmake/install.cmake)
include(cmake/debian.cmake)

if(MJPEGD_TESTS)
  enable_testing()
endif()
add_subdirectory(tests)
