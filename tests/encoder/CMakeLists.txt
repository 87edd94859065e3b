# These need no library but GoogleTest, so they also run cross-compiled.
add_executable(kernel-tests
  decode_kernels_test.cpp
  emulated_avx512.cpp
  filters_test.cpp
  frame_test.cpp
  kernels_test.cpp
  memory_test.cpp
  reference_test.cpp
  reuse_test.cpp
  same_bytes_test.cpp
  steps_test.cpp
  temporal_test.cpp
  workspaces_test.cpp)
target_link_libraries(kernel-tests PRIVATE mjpegd_engine test_frames GTest::gtest_main)
target_compile_options(kernel-tests PRIVATE -Og)

find_path(SIMDE_INCLUDE_DIR simde/x86/avx512.h)
if(SIMDE_INCLUDE_DIR)
  # SIMDe lets its signed lanes wrap, as the hardware does.
  set_source_files_properties(emulated_avx512.cpp PROPERTIES
    COMPILE_DEFINITIONS MJPEGD_EMULATE_AVX512
    COMPILE_OPTIONS "-Wno-psabi;-fno-sanitize=undefined,thread")
endif()
gtest_discover_tests(kernel-tests PROPERTIES LABELS encoder DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)

if(TARGET test_turbo)
  add_executable(codec-tests colour_test.cpp conformance_test.cpp decoder_test.cpp rate_control_test.cpp
    splicer_test.cpp)
  target_link_libraries(codec-tests PRIVATE mjpegd_backends test_turbo GTest::gtest_main)
  target_compile_options(codec-tests PRIVATE -Og)
  gtest_discover_tests(codec-tests PROPERTIES LABELS encoder DISCOVERY_MODE PRE_TEST)
endif()
