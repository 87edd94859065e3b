# The library hides planes.cpp, and only from there can a test see that nothing is copied.
add_executable(library_tests client_test.cpp decoding_test.cpp library_test.cpp
  ${PROJECT_SOURCE_DIR}/library/planes.cpp)
target_compile_options(library_tests PRIVATE -Og)
target_link_libraries(library_tests PRIVATE mjpegd_library mjpegd_client test_frames GTest::gtest_main)
add_test(NAME library COMMAND library_tests)
