add_library(mjpegd_proto STATIC
  address.cpp
  frame_reader.cpp
  hello.cpp
  http_text.cpp
  input_format.cpp
  options.cpp
  reply.cpp
  text.cpp
  y4m.cpp)
target_link_libraries(mjpegd_proto PUBLIC mjpegd_encoder)
