# No module calls into the back ends, and hidden symbols keep their calls direct.
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
add_subdirectory(cpu)
add_subdirectory(cuda)

add_library(mjpegd_backends STATIC machine.cpp module_loader.cpp registry.cpp
  cuda/cuda_backend.cpp cuda/devices.cpp cuda/lane.cpp)
target_link_libraries(mjpegd_backends PUBLIC mjpegd_cpu PRIVATE mjpegd_cuda_digest ${CMAKE_DL_LIBS})
