# `mjpegd send` links this too.
add_library(mjpegd_client STATIC client.cpp)
target_link_libraries(mjpegd_client PUBLIC mjpegd_proto)
set_target_properties(mjpegd_client PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)

add_library(mjpegd_library SHARED decoding.cpp keys.cpp mjpegd.cpp planes.cpp)
target_link_libraries(mjpegd_library PRIVATE mjpegd_client)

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

# With build/python in PYTHONPATH, the package can be used without installing it.
file(GLOB modules CONFIGURE_DEPENDS python/mjpegd/*.py python/mjpegd/py.typed)
file(REMOVE_RECURSE ${PROJECT_BINARY_DIR}/python)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/python/mjpegd)
foreach(file ${modules} ${PROJECT_BINARY_DIR}/libmjpegd.so.1)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${PROJECT_BINARY_DIR}/python/mjpegd/${name} SYMBOLIC)
endforeach()

# A program that was not built with a sanitizer can't load a plugin that was.
find_package(PkgConfig)
if(MJPEGD_GSTREAMER AND PKG_CONFIG_FOUND AND NOT CMAKE_CROSSCOMPILING AND NOT MJPEGD_SANITIZE)
  pkg_check_modules(gstreamer IMPORTED_TARGET gstreamer-video-1.0>=1.20 gio-unix-2.0)
  if(gstreamer_FOUND)
    add_subdirectory(gstreamer)
  endif()
endif()
