add_executable(text_tests typesetting_test.cpp)
target_compile_options(text_tests PRIVATE -Og)
target_link_libraries(text_tests PRIVATE mjpegd_modules GTest::gtest_main)
add_dependencies(text_tests mjpegd_text_module)
add_test(NAME text COMMAND text_tests)
set_tests_properties(text PROPERTIES ENVIRONMENT
  "LSAN_OPTIONS=print_suppressions=0 suppressions='${PROJECT_SOURCE_DIR}/tests/e2e/lsan.supp'")
