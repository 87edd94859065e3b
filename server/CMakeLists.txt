find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json url)
find_package(CLI11 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(tomlplusplus CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(ffmpeg REQUIRED IMPORTED_TARGET
  libavcodec libavfilter libavformat libavutil libswscale)
pkg_check_modules(lcms REQUIRED IMPORTED_TARGET lcms2)
pkg_check_modules(pango REQUIRED IMPORTED_TARGET pangoft2)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(turbojpeg REQUIRED IMPORTED_TARGET libturbojpeg libjpeg)

add_compile_definitions(MJPEGD_VERSION="${PROJECT_VERSION}")
# GCC warns that TSan can't see Asio's fences, which only double what its locks do; and it loses
# track of Asio's allocator for coroutines.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-tsan;-Wno-mismatched-new-delete>")
# Nearly all the time of this code goes to the system, so it gets no more than the usual optimising.
add_compile_options($<$<CONFIG:Release>:-O2>)

# Makes the library mjpegd_FOLDER of all the source files in that folder, so a new file needs no
# mention here. The other arguments are what it uses.
function(add_folder folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  cmake_path(GET folder FILENAME name)
  add_library(mjpegd_${name} STATIC ${sources})
  target_link_libraries(mjpegd_${name} PUBLIC mjpegd_proto fmt::fmt ${ARGN})
endfunction()

add_folder(log)
target_link_libraries(mjpegd_log PRIVATE spdlog::spdlog)
add_folder(files)
add_folder(security mjpegd_files OpenSSL::SSL OpenSSL::Crypto)
add_source_digest(mjpegd_server_digest kServerDigest encoder backends engine proto server)
add_folder(modules mjpegd_files mjpegd_server_digest)
add_folder(pictures mjpegd_modules PkgConfig::turbojpeg)
target_link_libraries(mjpegd_pictures PRIVATE PkgConfig::lcms)
add_folder(stream mjpegd_engine mjpegd_log)
add_folder(viewers mjpegd_proto mjpegd_stream)
add_folder(recordings mjpegd_engine mjpegd_log mjpegd_modules)
add_folder(sinks mjpegd_recordings mjpegd_stream)
add_folder(net mjpegd_log mjpegd_security Boost::json Boost::url)
add_folder(sources/v4l2 mjpegd_files mjpegd_log)
add_folder(sources mjpegd_modules mjpegd_net mjpegd_stream mjpegd_v4l2)
target_link_libraries(mjpegd_sources PRIVATE ZLIB::ZLIB)
add_folder(cluster mjpegd_net mjpegd_stream)
add_folder(service mjpegd_cluster mjpegd_viewers mjpegd_sinks mjpegd_v4l2)
add_folder(web)
add_folder(tcp mjpegd_service)
add_folder(http mjpegd_service mjpegd_web PkgConfig::prometheus)
add_folder(config mjpegd_files mjpegd_sinks tomlplusplus::tomlplusplus)
add_folder(daemon mjpegd_config mjpegd_http mjpegd_pictures mjpegd_sources mjpegd_tcp)

file(GLOB commands CONFIGURE_DEPENDS cli/*.cpp)
add_executable(mjpegd ${commands})
target_link_libraries(mjpegd PRIVATE mjpegd_client mjpegd_daemon CLI11::CLI11)
include(${PROJECT_SOURCE_DIR}/cmake/version.cmake)
add_version_line(mjpegd)

# A module links only its own libraries, and finds the rest of our code in the program that loads it.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/modules/exports.list)
target_link_options(mjpegd PRIVATE LINKER:--dynamic-list=${exports})
set_target_properties(mjpegd PROPERTIES LINK_DEPENDS ${exports})
function(add_server_module name)
  file(GLOB sources CONFIGURE_DEPENDS modules/${name}/*.cpp)
  add_module(${name} ${sources})
  target_link_libraries(mjpegd_${name}_module PRIVATE mjpegd_server_digest ${ARGN})
endfunction()
add_server_module(ffmpeg fmt::fmt PkgConfig::ffmpeg)
add_server_module(text PkgConfig::pango)
# Whoever builds the program gets its modules too.
add_dependencies(mjpegd mjpegd_ffmpeg_module mjpegd_text_module)

# These run once, and optimising them would take longer than all else here.
set_source_files_properties(cli/arguments.cpp PROPERTIES COMPILE_OPTIONS "-Og;-fno-sanitize=undefined")
target_compile_options(mjpegd_config PRIVATE -Og)

# Each file of the dashboard becomes an element of an array.
file(GLOB assets CONFIGURE_DEPENDS web/*.css web/*.html web/*.js web/*.svg web/openapi.json)
foreach(asset ${assets})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${asset})
  cmake_path(GET asset FILENAME name)
  file(READ ${asset} text)
  string(APPEND elements "File{\"${name}\", R\"asset(${text})asset\"},\n")
endforeach()
file(CONFIGURE OUTPUT web/files.inc CONTENT "@elements@" @ONLY)
target_include_directories(mjpegd_web PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/web)
