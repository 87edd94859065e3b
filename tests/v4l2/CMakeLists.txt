add_executable(v4l2_tests camera_test.cpp)
target_compile_options(v4l2_tests PRIVATE -Og)
target_link_libraries(v4l2_tests PRIVATE mjpegd_v4l2 test_frames GTest::gtest_main)
add_test(NAME v4l2 COMMAND v4l2_tests)
