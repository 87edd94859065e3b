# The extension holds the library's code itself, so it never meets another version of libmjpegd
# that the same process has loaded.
add_library(mjpegd_python MODULE native.cpp)
target_link_libraries(mjpegd_python PRIVATE mjpegd_interface)
target_include_directories(mjpegd_python SYSTEM PRIVATE ${MJPEGD_PYTHON_HEADERS})
target_compile_definitions(mjpegd_python PRIVATE
  Py_LIMITED_API=0x030B0000 MJPEGD_VERSION="${PROJECT_VERSION}")

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set(package ${PROJECT_BINARY_DIR}/python/mjpegd)
target_link_options(mjpegd_python PRIVATE LINKER:--version-script=${exports})
set_target_properties(mjpegd_python PROPERTIES
  PREFIX ""
  OUTPUT_NAME _native
  SUFFIX .abi3.so
  LIBRARY_OUTPUT_DIRECTORY ${package}
  LINK_DEPENDS ${exports})

# With build/python in PYTHONPATH, the package can be used without installing it.
file(GLOB stale_links ${package}/*.py)
file(GLOB modules CONFIGURE_DEPENDS mjpegd/*.py mjpegd/*.pyi mjpegd/py.typed)
file(MAKE_DIRECTORY ${package})
file(REMOVE ${stale_links} ${package}/py.typed)
foreach(file ${modules})
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()
