add_subdirectory(cpu)
add_subdirectory(cuda)

add_library(mjpegd_backends STATIC machine.cpp registry.cpp)
target_link_libraries(mjpegd_backends PUBLIC mjpegd_cpu PRIVATE mjpegd_cuda)
