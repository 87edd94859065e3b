add_executable(proto_tests frame_reader_test.cpp jpeg_reader_test.cpp mask_test.cpp options_test.cpp wire_test.cpp)
target_compile_options(proto_tests PRIVATE -Og)
target_link_libraries(proto_tests PRIVATE mjpegd_security test_frames GTest::gtest_main)
add_test(NAME proto COMMAND proto_tests)
