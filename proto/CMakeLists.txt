file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(mjpegd_proto STATIC ${sources})
target_link_libraries(mjpegd_proto PUBLIC mjpegd_engine)
