target_sources(mjpegd_encoder PRIVATE pipeline.cpp)
