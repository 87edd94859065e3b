add_executable(gpu-compare gpu_compare.cpp)
target_link_libraries(gpu-compare PRIVATE mjpegd_backends test_frames)
if(MJPEGD_HAS_CUDA)
  add_dependencies(gpu-compare mjpegd_cuda_module)
endif()

if(NOT MJPEGD_TESTS)
  return()
endif()

add_test(NAME GpuMatchesTheReference COMMAND gpu-compare)
set_tests_properties(GpuMatchesTheReference PROPERTIES LABELS gpu SKIP_RETURN_CODE 77)

add_executable(cuda-emulated-tests emulated_launch.cpp emulated_test.cpp emulator.cpp
  ${PROJECT_SOURCE_DIR}/backends/cuda/module/module.cpp)
target_include_directories(cuda-emulated-tests BEFORE PRIVATE runtime)
target_link_libraries(cuda-emulated-tests PRIVATE mjpegd_backends test_frames GTest::gtest_main)
target_compile_options(cuda-emulated-tests PRIVATE -Og)
# Kernels read memory through their widest type, as device code does.
set(kernel_options -fno-strict-aliasing $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
if(MJPEGD_SANITIZE MATCHES undefined)
  list(APPEND kernel_options -fsanitize=alignment)
endif()
set_source_files_properties(emulated_launch.cpp PROPERTIES COMPILE_OPTIONS "${kernel_options}")
gtest_discover_tests(cuda-emulated-tests PROPERTIES LABELS cuda-emulated DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)
