file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(mjpegd_engine STATIC ${sources})
target_link_libraries(mjpegd_engine PUBLIC mjpegd_backends)
