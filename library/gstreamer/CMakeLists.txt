add_library(gstmjpegd MODULE daemon_link.cpp decoder.cpp encoder.cpp plugin.cpp raw_video.cpp sink.cpp)
target_link_libraries(gstmjpegd PRIVATE mjpegd_library PkgConfig::gstreamer)
# GStreamer brings libunwind, which crashes an exception that a C++ runtime loaded before it has
# begun, as in Python after `import cv2`. So the plugin has a runtime of its own.
target_link_options(gstmjpegd PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)
target_compile_definitions(gstmjpegd PRIVATE MJPEGD_VERSION="${PROJECT_VERSION}" PACKAGE="mjpegd")
set_target_properties(gstmjpegd PROPERTIES
  CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/gstreamer)
