find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json)
find_package(CLI11 CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(ffmpeg REQUIRED IMPORTED_TARGET
  libavcodec libavdevice libavformat libavutil libswscale)
pkg_check_modules(turbojpeg REQUIRED IMPORTED_TARGET libturbojpeg)

# Streams, apart from any socket, so that tests can drive them directly.
add_library(mjpegd_streams STATIC
  log.cpp
  stream/hub.cpp
  stream/rendition.cpp
  stream/stream.cpp)
target_link_libraries(mjpegd_streams PUBLIC mjpegd_proto PRIVATE spdlog::spdlog)

set(media_sources
  media/container_writer.cpp
  media/decoder.cpp
  media/demo_source.cpp
  media/ffmpeg.cpp
  media/file.cpp
  media/frame_importer.cpp
  media/frame_source.cpp
  media/pacer.cpp
  media/packet_writer.cpp
  stream/feeder.cpp)

set(coroutine_sources
  cli/serve.cpp
  http/body.cpp
  http/protocol.cpp
  http/routes.cpp
  http/viewer.cpp
  net/byte_source.cpp
  net/connection.cpp
  net/event_loop.cpp
  net/wakeup.cpp
  tcp/protocol.cpp
  tcp/reply_session.cpp)

set(command_sources
  cli/encode.cpp
  cli/info.cpp
  cli/interrupt.cpp
  cli/main.cpp
  cli/progress.cpp
  cli/send.cpp
  cli/verifier.cpp
  http/response.cpp
  tcp/client.cpp
  web/assets.cpp)

add_executable(mjpegd
  ${media_sources}
  ${coroutine_sources}
  ${command_sources}
  cli/arguments.cpp
  http/json.cpp
  http/request.cpp)
target_compile_definitions(mjpegd PRIVATE MJPEGD_VERSION="${PROJECT_VERSION}")
target_link_libraries(mjpegd PRIVATE
  mjpegd_streams mjpegd_backends Boost::json CLI11::CLI11 PkgConfig::ffmpeg PkgConfig::turbojpeg)

# Only files that share heavy headers are compiled together.
set_target_properties(mjpegd PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(group media coroutine command)
  set_source_files_properties(${${group}_sources} PROPERTIES UNITY_GROUP ${group})
endforeach()
# GCC warns that TSan can't see Asio's fences, which only double what its locks do.
target_compile_options(mjpegd PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)

# CLI11 runs once, and optimising it would take longer than all else here.
set_source_files_properties(cli/arguments.cpp PROPERTIES COMPILE_OPTIONS -Og)

foreach(asset app.js icon.svg index.html style.css)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS web/${asset})
  file(READ web/${asset} text)
  file(CONFIGURE OUTPUT web/${asset}.inc CONTENT "R\"asset(@text@)asset\"" @ONLY)
endforeach()
target_include_directories(mjpegd PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/web)
