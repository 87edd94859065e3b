# Debian's own Python is the one that has its packages of OpenCV and Selenium.
find_program(PYTHON python3 HINTS /usr/bin REQUIRED)

file(GLOB suites CONFIGURE_DEPENDS test_*.py)
foreach(file ${suites})
  string(REGEX REPLACE ".*/test_(.*)\\.py" "\\1" suite ${file})
  add_test(NAME e2e.${suite}
    COMMAND ${PYTHON} -B -m unittest --verbose test_${suite}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  # They mostly wait, so they start first and overlap with the others.
  set_tests_properties(e2e.${suite} PROPERTIES COST 10
    ENVIRONMENT "MJPEGD=$<TARGET_FILE:mjpegd>;MJPEGD_SANITIZE=${MJPEGD_SANITIZE}")
  # The sanitizers get the suites of input, chaos, reloading and the cluster.
  if(NOT suite MATCHES "^(inputs|formats|odd_cameras|splicing|http|tcp|chaos|reload|cluster|failover)$")
    set_tests_properties(e2e.${suite} PROPERTIES LABELS unsanitized)
  endif()
  # A browser costs the most CPU time, so scripts/release/browser runs the longest of its suites.
  if(suite MATCHES "^browser_(changes|links|looks|outages)$")
    set_property(TEST e2e.${suite} APPEND PROPERTY LABELS slow)
  endif()
endforeach()
