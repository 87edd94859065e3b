add_library(mjpegd_engine STATIC
  converter.cpp
  encode_job.cpp
  encoder.cpp
  frame_allocator.cpp
  geometry.cpp
  levels.cpp
  masking.cpp
  noise_tracker.cpp
  pipeline.cpp
  preprocessor.cpp
  reshaper.cpp
  scaling.cpp
  scene.cpp
  temporal_denoiser.cpp
  tile_runner.cpp
  unpacking.cpp)
target_link_libraries(mjpegd_engine PUBLIC mjpegd_backends mjpegd_proto)
