# Turns the CUDA language on if nvcc is found, and sets MJPEGD_HAS_CUDA.
set(MJPEGD_HAS_CUDA OFF)
if(NOT MJPEGD_CUDA OR CMAKE_CROSSCOMPILING)
  return()
endif()
if(NOT DEFINED ENV{CUDACXX})
  find_program(CMAKE_CUDA_COMPILER nvcc HINTS ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
endif()
if(NOT CMAKE_CUDA_COMPILER)
  unset(CMAKE_CUDA_COMPILER CACHE)
  include(CheckLanguage)
  check_language(CUDA)
endif()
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
# for 8.6 also runs on 8.9, but not on Jetson Orin's 8.7. The PTX runs on every later GPU.
execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE nvcc_gpus)
string(REGEX MATCHALL "sm_(75|80|86|87|90|100|110|120)\n" gpus "${nvcc_gpus}\n")
string(REGEX REPLACE "\n;?" "," gpus "${gpus}")
set(MJPEGD_GPU_CODE ${gpus}compute_75 CACHE STRING "GPUs to build for")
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
