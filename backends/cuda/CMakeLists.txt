# The module holds only the kernels and CUDA's runtime. The code that drives them needs no CUDA to
# build, so a library that was built without nvcc, as a wheel's is, can use an installed module.
add_source_digest(mjpegd_cuda_digest kCudaDigest encoder backends)
if(NOT MJPEGD_HAS_CUDA)
  return()
endif()

# gpu-bench links these too.
add_library(mjpegd_cuda OBJECT module/launch.cu module/module.cpp)
set_source_files_properties(module/launch.cu PROPERTIES COMPILE_OPTIONS -code=${MJPEGD_GPU_CODE})
# The static runtime looks for a driver only when it is called, so the module loads without one.
target_link_libraries(mjpegd_cuda PUBLIC mjpegd_encoder mjpegd_cuda_digest CUDA::cudart_static)
set_target_properties(mjpegd_cuda PROPERTIES CUDA_VISIBILITY_PRESET hidden)

add_module(cuda)
target_link_libraries(mjpegd_cuda_module PRIVATE mjpegd_cuda)
# libmjpegd exports only its C interface, so the module must stand alone.
target_link_options(mjpegd_cuda_module PRIVATE LINKER:--exclude-libs=ALL
  $<$<NOT:$<BOOL:${MJPEGD_SANITIZE}>>:LINKER:--no-undefined>)
