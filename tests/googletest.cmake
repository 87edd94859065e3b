include(GoogleTest)
if(NOT CMAKE_CROSSCOMPILING)
  find_package(GTest REQUIRED)
  return()
endif()

# The installed library is for this machine, but Debian also ships its source.
set(source /usr/src/googletest/googletest)
add_library(gtest_main STATIC ${source}/src/gtest-all.cc ${source}/src/gtest_main.cc)
target_include_directories(gtest_main SYSTEM PUBLIC ${source}/include PRIVATE ${source})
target_compile_options(gtest_main PRIVATE -O0 -w)
add_library(GTest::gtest_main ALIAS gtest_main)
