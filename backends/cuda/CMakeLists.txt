# The host side of the CUDA back end, which the tests also build against a stand-in runtime.
add_library(mjpegd_cuda_host INTERFACE)
target_sources(mjpegd_cuda_host INTERFACE cuda_backend.cpp devices.cpp lane.cpp)

add_library(mjpegd_cuda STATIC)
target_link_libraries(mjpegd_cuda PUBLIC mjpegd_cpu)
if(MJPEGD_HAS_CUDA)
  target_sources(mjpegd_cuda PRIVATE launch.cu)
  set_source_files_properties(launch.cu PROPERTIES COMPILE_OPTIONS -code=${MJPEGD_GPU_CODE})
  # The static runtime looks for a driver only when it is called, so the program runs without one.
  target_link_libraries(mjpegd_cuda PRIVATE mjpegd_cuda_host CUDA::cudart_static)
else()
  target_sources(mjpegd_cuda PRIVATE not_built.cpp)
endif()
