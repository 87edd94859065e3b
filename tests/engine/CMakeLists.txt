add_executable(engine_tests encoder_test.cpp idle_test.cpp machine_test.cpp pipeline_test.cpp scaling_test.cpp
  workers_test.cpp)
target_compile_options(engine_tests PRIVATE -Og)
target_link_libraries(engine_tests PRIVATE mjpegd_engine test_frames GTest::gtest_main)
add_test(NAME engine COMMAND engine_tests)
