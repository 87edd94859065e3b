add_library(mjpegd_cpu STATIC
  cpu/avx2/kernels.cpp
  cpu/avx512/kernels.cpp
  cpu/cpu_backend.cpp
  cpu/neon/kernels.cpp
  cpu/scalar/kernels.cpp
  cpu/slice_coder.cpp)
target_link_libraries(mjpegd_cpu PUBLIC mjpegd_encoder)

add_library(mjpegd_backends STATIC registry.cpp usable_cpus.cpp)
target_link_libraries(mjpegd_backends PUBLIC mjpegd_cpu)
target_sources(mjpegd_backends PRIVATE cuda/not_built.cpp)
