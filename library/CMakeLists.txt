add_library(mjpegd_library SHARED keys.cpp mjpegd.cpp planes.cpp)
target_link_libraries(mjpegd_library PRIVATE mjpegd_engine)

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(mjpegd_library PRIVATE LINKER:--version-script=${exports})
if(NOT MJPEGD_SANITIZE)
  target_link_options(mjpegd_library PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(mjpegd_library PROPERTIES
  OUTPUT_NAME mjpegd
  EXPORT_NAME mjpegd
  SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  LINK_DEPENDS ${exports})
