add_executable(media_tests typesetting_test.cpp)
target_compile_options(media_tests PRIVATE -Og)
target_link_libraries(media_tests PRIVATE mjpegd_media GTest::gtest_main)
add_test(NAME media COMMAND media_tests)
set_tests_properties(media PROPERTIES ENVIRONMENT
  "LSAN_OPTIONS=print_suppressions=0 suppressions='${PROJECT_SOURCE_DIR}/tests/e2e/lsan.supp'")
