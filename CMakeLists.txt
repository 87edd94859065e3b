cmake_minimum_required(VERSION 3.22)
project(mjpegd VERSION 0.2.0 LANGUAGES CXX)

option(MJPEGD_SERVER "Build the mjpegd program, which needs Boost and FFmpeg" ON)
option(MJPEGD_GSTREAMER "Build the GStreamer plugin if GStreamer is found" ON)
option(MJPEGD_TESTS "Build the tests" OFF)
option(MJPEGD_BENCH "Build the benchmarks" OFF)
option(MJPEGD_CUDA "Build the CUDA module if nvcc is found" ON)
option(MJPEGD_WERROR "Treat warnings as errors" OFF)
set(MJPEGD_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

include(cmake/compiler.cmake)
include(cmake/cuda.cmake)
include(cmake/modules.cmake)

# These go into the shared library too. The program exports them to its modules, so they can't be
# hidden, and the option keeps their calls direct.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_subdirectory(encoder)
add_subdirectory(backends)
add_subdirectory(engine)
add_subdirectory(proto)
unset(CMAKE_POSITION_INDEPENDENT_CODE)
foreach(part encoder engine proto)
  target_compile_options(mjpegd_${part} PRIVATE -fno-semantic-interposition)
endforeach()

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
