add_library(mjpegd_preload MODULE entry_points.cpp host.cpp report.cpp scan_writer.cpp
  strip_encoder.cpp symbol_log.cpp tables.cpp takeover.cpp)
target_link_libraries(mjpegd_preload PRIVATE mjpegd_cpu ${CMAKE_DL_LIBS})
# As in the kernels, it would pack the bit writer's state into a vector register.
target_compile_options(mjpegd_preload PRIVATE -fno-tree-slp-vectorize)

# It is loaded before a program's own libraries, so a shared libstdc++ would displace theirs.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(mjpegd_preload PRIVATE -static-libstdc++ -static-libgcc
  LINKER:--version-script=${exports},--gc-sections,--as-needed)
if(NOT MJPEGD_SANITIZE)
  target_link_options(mjpegd_preload PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(mjpegd_preload PROPERTIES
  OUTPUT_NAME mjpegd-preload
  CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  LINK_DEPENDS ${exports})
