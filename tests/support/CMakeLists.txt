add_library(test_frames STATIC frames.cpp)
target_link_libraries(test_frames PUBLIC mjpegd_cpu)

if(TARGET PkgConfig::turbojpeg)
  add_library(test_turbo STATIC libjpeg.cpp turbo.cpp)
  target_link_libraries(test_turbo PUBLIC test_frames PkgConfig::turbojpeg)
endif()
