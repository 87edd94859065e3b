# Each instruction set's files turn its instructions on for themselves alone.
foreach(set avx2 avx512 neon)
  list(APPEND apart cpu/${set}/kernels.cpp cpu/${set}/steps.cpp)
endforeach()
list(APPEND apart cpu/scalar/steps.cpp)
add_library(mjpegd_cpu STATIC ${apart}
  cpu/cpu_backend.cpp
  cpu/jpeg_runner.cpp
  cpu/run_transformer.cpp
  cpu/scalar/kernels.cpp
  cpu/slice_coder.cpp
  cpu/step_runner.cpp
  cpu/workers.cpp)
target_link_libraries(mjpegd_cpu PUBLIC mjpegd_encoder)
set_source_files_properties(${apart} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# It would pack the bit writer's state into a vector register, which doubles its latency.
target_compile_options(mjpegd_cpu PRIVATE -fno-tree-slp-vectorize)
# GCC would regroup the long sums of the filters, until their terms no longer fit the registers.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  set_source_files_properties(cpu/avx2/steps.cpp cpu/avx512/steps.cpp cpu/neon/steps.cpp
    PROPERTIES COMPILE_OPTIONS -fno-tree-reassoc)
endif()
if(MJPEGD_SANITIZE MATCHES address)
  # Every vector is a temporary, and marking each would take most of the tests' time.
  target_compile_options(mjpegd_cpu PRIVATE -fno-sanitize-address-use-after-scope)
endif()

add_library(mjpegd_backends STATIC registry.cpp usable_cpus.cpp)
target_link_libraries(mjpegd_backends PUBLIC mjpegd_cpu)
# The host side of the CUDA back end, which the tests also build against a stand-in runtime.
add_library(mjpegd_cuda_host INTERFACE)
target_sources(mjpegd_cuda_host INTERFACE cuda/cuda_backend.cpp cuda/devices.cpp cuda/lane.cpp)

if(MJPEGD_HAS_CUDA)
  target_sources(mjpegd_backends PRIVATE cuda/launch.cu)
  set_source_files_properties(cuda/launch.cu PROPERTIES COMPILE_OPTIONS -code=${MJPEGD_GPU_CODE})
  # The static runtime looks for a driver only when it is called, so the program runs without one.
  target_link_libraries(mjpegd_backends PRIVATE mjpegd_cuda_host CUDA::cudart_static)
else()
  target_sources(mjpegd_backends PRIVATE cuda/not_built.cpp)
endif()
