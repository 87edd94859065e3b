add_library(mjpegd_encoder STATIC
  buffer.cpp
  frame.cpp
  frame_format.cpp
  pixel_format.cpp)
target_link_libraries(mjpegd_encoder PUBLIC Threads::Threads)
