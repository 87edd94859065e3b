add_executable(stream_tests
  adaptation_test.cpp
  channel_test.cpp
  network_test.cpp
  privacy_test.cpp
  rights_test.cpp
  signal_state_test.cpp
  stream_test.cpp
  timing_test.cpp
  viewer_keys_test.cpp
  viewer_session_test.cpp)
target_compile_options(stream_tests PRIVATE -Og)
target_link_libraries(stream_tests PRIVATE mjpegd_cluster mjpegd_viewers GTest::gtest_main)
add_test(NAME stream COMMAND stream_tests)
