# `mjpegd send` links this too.
add_library(mjpegd_client STATIC client.cpp)
target_link_libraries(mjpegd_client PUBLIC mjpegd_proto)
set_target_properties(mjpegd_client PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)

# The functions of mjpegd.h, for the shared library and for the Python extension.
add_library(mjpegd_interface OBJECT decoding.cpp encoding.cpp keys.cpp mjpegd.cpp planes.cpp)
target_link_libraries(mjpegd_interface PUBLIC mjpegd_client)
target_compile_options(mjpegd_interface PRIVATE -fno-semantic-interposition)
set_target_properties(mjpegd_interface PROPERTIES POSITION_INDEPENDENT_CODE ON)

add_library(mjpegd_library SHARED)
target_link_libraries(mjpegd_library PRIVATE mjpegd_interface)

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

add_subdirectory(preload)

find_package(PkgConfig)
if(PKG_CONFIG_FOUND AND NOT CMAKE_CROSSCOMPILING)
  pkg_check_modules(python python3>=3.11)
endif()
find_path(MJPEGD_PYTHON_HEADERS Python.h HINTS ${python_INCLUDE_DIRS} NO_DEFAULT_PATH
  DOC "The headers of Python 3.11 or later, for the Python package")
if(MJPEGD_PYTHON_HEADERS)
  add_subdirectory(python)
endif()

# A program that was not built with a sanitizer can't load a plugin that was.
if(MJPEGD_GSTREAMER AND PKG_CONFIG_FOUND AND NOT CMAKE_CROSSCOMPILING AND NOT MJPEGD_SANITIZE)
  pkg_check_modules(gstreamer IMPORTED_TARGET gstreamer-video-1.0>=1.20 gio-unix-2.0)
  if(gstreamer_FOUND)
    add_subdirectory(gstreamer)
  endif()
endif()
