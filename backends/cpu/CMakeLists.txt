# Each instruction set's files turn its instructions on for themselves alone.
foreach(set avx2 avx512 neon)
  list(APPEND apart ${set}/decoding.cpp ${set}/kernels.cpp ${set}/steps.cpp)
endforeach()
list(APPEND apart scalar/decoding.cpp scalar/steps.cpp)
add_library(mjpegd_cpu STATIC ${apart}
  cpu_backend.cpp
  jpeg_runner.cpp
  run_copy.cpp
  run_transformer.cpp
  scalar/kernels.cpp
  scalar/resample.cpp
  slice_coder.cpp
  step_runner.cpp
  workers.cpp)
target_link_libraries(mjpegd_cpu PUBLIC mjpegd_encoder)
set_source_files_properties(${apart} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# It would pack the bit writer's state into a vector register, which doubles its latency.
target_compile_options(mjpegd_cpu PRIVATE -fno-tree-slp-vectorize)
# GCC would regroup the long sums of the filters, until their terms no longer fit the registers.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  set_source_files_properties(avx2/steps.cpp avx512/steps.cpp neon/steps.cpp
    PROPERTIES COMPILE_OPTIONS -fno-tree-reassoc)
  # It would also undo the transform's interleaving of two groups of blocks, and add to its sums.
  set_source_files_properties(avx2/kernels.cpp avx512/kernels.cpp
    PROPERTIES COMPILE_OPTIONS "-fno-tree-reassoc;-fno-schedule-insns2;-fno-tree-ter")
endif()
if(MJPEGD_SANITIZE MATCHES address)
  # Every vector is a temporary, and marking each would take most of the tests' time.
  target_compile_options(mjpegd_cpu PRIVATE -fno-sanitize-address-use-after-scope)
endif()
