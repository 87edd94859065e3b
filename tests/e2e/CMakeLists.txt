find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

foreach(suite commands http lifecycle sources tcp)
  add_test(NAME e2e.${suite}
    COMMAND Python3::Interpreter -B -m unittest --verbose test_${suite}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(e2e.${suite} PROPERTIES ENVIRONMENT MJPEGD=$<TARGET_FILE:mjpegd>)
endforeach()
