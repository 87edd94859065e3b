add_executable(media_tests typesetting_test.cpp)
target_compile_options(media_tests PRIVATE -Og)
target_link_libraries(media_tests PRIVATE mjpegd_media GTest::gtest_main)
add_test(NAME media COMMAND media_tests)
