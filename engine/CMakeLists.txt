add_library(mjpegd_engine STATIC
  encode_job.cpp
  encoder.cpp
  geometry.cpp
  pipeline.cpp
  preprocessor.cpp
  reshaper.cpp)
target_link_libraries(mjpegd_engine PUBLIC mjpegd_backends mjpegd_proto)
