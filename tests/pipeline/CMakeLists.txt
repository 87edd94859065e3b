add_executable(pipeline_tests pipeline_test.cpp stream_test.cpp)
target_compile_options(pipeline_tests PRIVATE -Og)
target_link_libraries(pipeline_tests PRIVATE mjpegd_streams GTest::gtest_main)
add_test(NAME pipeline COMMAND pipeline_tests)
