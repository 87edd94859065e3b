add_library(mjpegd_proto STATIC
  address.cpp
  exif.cpp
  format_names.cpp
  frame_limits.cpp
  frame_reader.cpp
  hello.cpp
  http_text.cpp
  input_format.cpp
  jpeg_block_counter.cpp
  jpeg_importer.cpp
  jpeg_reader.cpp
  jpeg_scanner.cpp
  locator.cpp
  mask.cpp
  option_table.cpp
  options.cpp
  origin.cpp
  recipe.cpp
  reply.cpp
  reshaping.cpp
  text.cpp
  values.cpp
  websocket.cpp
  y4m.cpp)
target_link_libraries(mjpegd_proto PUBLIC mjpegd_encoder)
