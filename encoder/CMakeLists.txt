add_library(mjpegd_encoder STATIC
  buffer.cpp
  codecs.cpp
  filters/denoisers.cpp
  filters/fft.cpp
  filters/motion.cpp
  filters/noise.cpp
  filters/plan.cpp
  filters/stabilizer.cpp
  filters/temporal_noise.cpp
  frame.cpp
  frame_format.cpp
  j2k/contexts.cpp
  j2k/job.cpp
  j2k/klt.cpp
  j2k/layout.cpp
  j2k/markers.cpp
  j2k/packets.cpp
  j2k/placement.cpp
  j2k/rate_control.cpp
  jpeg/coded_regions.cpp
  jpeg/huffman.cpp
  jpeg/job.cpp
  jpeg/markers.cpp
  jpeg/merge.cpp
  jpeg/quantization_tables.cpp
  jpeg/quantizer.cpp
  jpeg/reuse.cpp
  jpeg/scale_search.cpp
  jpeg/source.cpp
  memory_budget.cpp
  pixel_format.cpp
  settings.cpp
  workspaces.cpp)
target_link_libraries(mjpegd_encoder PUBLIC Threads::Threads)
# A fused multiply and add rounds once less, and every back end must give the same bits.
target_compile_options(mjpegd_encoder PUBLIC
  $<IF:$<COMPILE_LANGUAGE:CUDA>,--fmad=false,-ffp-contract=off>)
