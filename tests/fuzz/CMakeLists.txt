# Every build compiles the targets, so that the linters see them. Only a fuzzing build links them.
function(add_fuzzer name)
  if(MJPEGD_SANITIZE MATCHES fuzzer)
    add_executable(fuzz-${name} ${name}_fuzzer.cpp)
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz-${name} OBJECT EXCLUDE_FROM_ALL ${name}_fuzzer.cpp)
  endif()
  target_link_libraries(fuzz-${name} PRIVATE ${ARGN})
endfunction()

add_fuzzer(backends test_frames)
