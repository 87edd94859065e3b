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

# The kernels use nothing newer than 7.5, so one PTX serves all, and builds in half the time. Code
# for 8.6 also runs on 8.9, and the PTX on every later GPU.
set(MJPEGD_GPU_CODE sm_75,sm_80,sm_86,sm_90,compute_75 CACHE STRING "GPUs to build for")
set(CMAKE_CUDA_ARCHITECTURES OFF CACHE STRING "")
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)
set(MJPEGD_HAS_CUDA ON)

# CMake before 3.25.2 does not know nvcc's flag for C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
set(cuda_options -arch=compute_75 --expt-relaxed-constexpr -lineinfo -Xptxas=-warn-spills)
if(MJPEGD_WERROR)
  list(APPEND cuda_options -Werror=all-warnings -Xptxas=-Werror)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:${cuda_options}>")
