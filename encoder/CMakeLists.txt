file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(mjpegd_encoder STATIC ${sources})
target_link_libraries(mjpegd_encoder PUBLIC Threads::Threads)
# A fused multiply and add rounds once less, and every back end must give the same bits.
target_compile_options(mjpegd_encoder PUBLIC
  $<IF:$<COMPILE_LANGUAGE:CUDA>,--fmad=false,-ffp-contract=off>)
