if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Headers take longer than our own code, so a build from nothing is faster if each target's files are
# compiled as one. It is off by default, so that an edit recompiles only the file that was edited.
option(CMAKE_UNITY_BUILD "Compile each target's files together" OFF)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

find_program(CCACHE ccache)
if(CCACHE)
  # In this mode a miss does not run the preprocessor twice.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_DEPEND=1 ${CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CCACHE})
endif()

find_package(Threads REQUIRED)
include_directories(${PROJECT_SOURCE_DIR})

set(cxx_options -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC takes the files of a unity build for headers, where private types would be wrong.
  list(APPEND cxx_options -Wno-subobject-linkage)
endif()
if(MJPEGD_WERROR)
  list(APPEND cxx_options -Werror)
endif()
if(MJPEGD_SANITIZE)
  list(APPEND cxx_options -fsanitize=${MJPEGD_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${MJPEGD_SANITIZE})
  add_compile_definitions(MJPEGD_SANITIZED)
endif()
if(MJPEGD_SANITIZE MATCHES undefined AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # Checks that stand at every pointer would double the build, and ASan finds what these do.
  list(APPEND cxx_options -fno-sanitize=null,alignment,vptr,pointer-overflow,object-size
    --param=asan-instrumentation-with-call-threshold=0)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${cxx_options}>")
