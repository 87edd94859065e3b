find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json)
find_package(CLI11 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(tomlplusplus CONFIG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(ffmpeg REQUIRED IMPORTED_TARGET
  libavcodec libavdevice libavformat libavutil libswscale)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(turbojpeg REQUIRED IMPORTED_TARGET libturbojpeg)

# Files that share heavy headers are compiled together, as one of these libraries.
function(add_part name)
  cmake_parse_arguments(part "" "" "SOURCES;USES" ${ARGN})
  add_library(mjpegd_${name} STATIC ${part_SOURCES})
  target_compile_definitions(mjpegd_${name} PUBLIC MJPEGD_VERSION="${PROJECT_VERSION}")
  target_link_libraries(mjpegd_${name} PUBLIC mjpegd_proto fmt::fmt ${part_USES})
endfunction()

add_part(log SOURCES log/log.cpp)
target_link_libraries(mjpegd_log PRIVATE spdlog::spdlog)

add_part(media USES mjpegd_log PkgConfig::ffmpeg SOURCES
  media/container_writer.cpp
  media/decoder.cpp
  media/demo_source.cpp
  media/ffmpeg.cpp
  media/file.cpp
  media/frame_importer.cpp
  media/frame_source.cpp
  media/pacer.cpp
  media/packet_writer.cpp
  media/recorder.cpp
  media/scaler.cpp)

add_part(streams USES mjpegd_backends mjpegd_media SOURCES
  cluster/directory.cpp
  picture/encoder.cpp
  picture/geometry.cpp
  picture/lettering.cpp
  picture/shaper.cpp
  picture/shared_filter.cpp
  picture/task_queue.cpp
  stream/feeder.cpp
  stream/hub.cpp
  stream/output.cpp
  stream/rendition.cpp
  stream/stream.cpp)

add_part(config USES mjpegd_backends mjpegd_media tomlplusplus::tomlplusplus SOURCES
  config/config.cpp
  config/flags.cpp
  config/toml_file.cpp
  config/tuned_file.cpp)

add_part(messages USES Boost::json OpenSSL::Crypto PkgConfig::prometheus mjpegd_streams SOURCES
  http/json.cpp
  http/metrics.cpp
  http/request.cpp
  http/response.cpp
  web/assets.cpp)

add_part(network USES mjpegd_messages OpenSSL::SSL SOURCES
  cluster/cluster.cpp
  cluster/link.cpp
  cluster/relay.cpp
  cluster/discovery.cpp
  http/body.cpp
  http/control.cpp
  http/location.cpp
  http/protocol.cpp
  http/publish.cpp
  http/routes.cpp
  http/viewer.cpp
  net/byte_source.cpp
  net/connection.cpp
  net/duplex.cpp
  net/event_loop.cpp
  net/network_thread.cpp
  net/round_trip.cpp
  net/wakeup.cpp
  security/secret.cpp
  security/tls.cpp
  security/tokens.cpp
  tcp/protocol.cpp
  cli/serve.cpp)
# GCC warns that TSan can't see Asio's fences, which only double what its locks do; and it loses
# track of Asio's allocator for coroutines.
target_compile_options(mjpegd_network PRIVATE
  "$<$<CXX_COMPILER_ID:GNU>:-Wno-tsan;-Wno-mismatched-new-delete>")

add_executable(mjpegd
  cli/arguments.cpp
  cli/encode.cpp
  cli/health.cpp
  cli/info.cpp
  cli/interrupt.cpp
  cli/main.cpp
  cli/manual.cpp
  cli/progress.cpp
  cli/send.cpp
  cli/tune.cpp
  cli/verifier.cpp
  tcp/client.cpp)
target_link_libraries(mjpegd PRIVATE mjpegd_config mjpegd_network CLI11::CLI11 PkgConfig::turbojpeg)

# These run once, and optimising them would take longer than all else here.
set_source_files_properties(cli/arguments.cpp PROPERTIES COMPILE_OPTIONS "-Og;-fno-sanitize=undefined,thread")
target_compile_options(mjpegd_config PRIVATE -Og)
# The time of these goes to the system, so they get no more than the usual optimising.
if(NOT MJPEGD_SANITIZE)
  foreach(part media messages network)
    target_compile_options(mjpegd_${part} PRIVATE $<$<CONFIG:Release>:-O2>)
  endforeach()
endif()

# Each file of the dashboard becomes an element of an array.
file(GLOB assets CONFIGURE_DEPENDS web/*.css web/*.html web/*.js web/*.svg web/openapi.json)
foreach(asset ${assets})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${asset})
  cmake_path(GET asset FILENAME name)
  file(READ ${asset} text)
  string(APPEND elements "File{\"${name}\", R\"asset(${text})asset\"},\n")
endforeach()
file(CONFIGURE OUTPUT web/files.inc CONTENT "@elements@" @ONLY)
target_include_directories(mjpegd_messages PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/web)
