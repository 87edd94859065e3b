add_library(mjpegd_engine STATIC
  converter.cpp
  encode_job.cpp
  encoder.cpp
  frame_allocator.cpp
  geometry.cpp
  levels.cpp
  pipeline.cpp
  preprocessor.cpp
  reshaper.cpp
  scaling.cpp
  unpacking.cpp)
target_link_libraries(mjpegd_engine PUBLIC mjpegd_backends mjpegd_proto)
