add_library(mjpegd_encoder STATIC
  buffer.cpp
  frame.cpp
  frame_format.cpp
  jpeg/huffman.cpp
  jpeg/job.cpp
  jpeg/markers.cpp
  jpeg/merge.cpp
  jpeg/quantizer.cpp
  jpeg/scale_search.cpp
  jpeg/source.cpp
  pixel_format.cpp)
target_link_libraries(mjpegd_encoder PUBLIC Threads::Threads)
add_subdirectory(pipeline)
