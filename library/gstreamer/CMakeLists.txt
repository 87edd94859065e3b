add_library(gstmjpegd MODULE daemon_link.cpp encoder.cpp plugin.cpp raw_video.cpp sink.cpp)
target_link_libraries(gstmjpegd PRIVATE mjpegd_library PkgConfig::gstreamer)
target_compile_definitions(gstmjpegd PRIVATE MJPEGD_VERSION="${PROJECT_VERSION}" PACKAGE="mjpegd")
set_target_properties(gstmjpegd PROPERTIES
  CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/gstreamer)
