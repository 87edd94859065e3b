# Turns the CUDA language on if nvcc is found, and sets MJPEGD_HAS_CUDA.
set(MJPEGD_HAS_CUDA OFF)
if(NOT MJPEGD_CUDA OR CMAKE_CROSSCOMPILING)
  return()
endif()
find_program(CMAKE_CUDA_COMPILER nvcc HINTS ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
if(NOT CMAKE_CUDA_COMPILER)
  return()
endif()

# nvcc takes C++20 from version 12.
execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE nvcc_banner)
if(NOT nvcc_banner MATCHES "release ([0-9]+)" OR CMAKE_MATCH_1 LESS 12)
  message(STATUS "Building without CUDA: ${CMAKE_CUDA_COMPILER} is older than version 12")
  return()
endif()

# Code for 8.6 also runs on 8.9, and the PTX for 9.0 on every later GPU.
set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 86-real 90 CACHE STRING "GPUs to build for")
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)
set(MJPEGD_HAS_CUDA ON)

# CMake before 3.25.2 does not know nvcc's flag for C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
set(cuda_options --expt-relaxed-constexpr -lineinfo -Xptxas=-warn-spills)
if(MJPEGD_WERROR)
  list(APPEND cuda_options -Werror=all-warnings -Xptxas=-Werror)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:${cuda_options}>")
