# The Debian packages that `cpack` makes. docs/install.md lists them.
set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT mjpegd CACHE STRING "The maintainer of the packages, as NAME <ADDRESS>")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "real-time Motion JPEG encoder")
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_COMPONENTS_ALL library development)

set(CPACK_DEBIAN_LIBRARY_PACKAGE_NAME libmjpegd1)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_LIBRARY_DESCRIPTION
  "The encoder of mjpegd as a shared library with a C interface, and as a
stand-in for libjpeg, which `mjpegd run` loads into other programs.")
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY >=)

set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_NAME libmjpegd-dev)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_DEPENDS "libmjpegd1 (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_DEVELOPMENT_DESCRIPTION
  "The header of libmjpegd, its pkg-config and CMake files, and examples.")

# Makes the package mjpegd-NAME of a module, and has the packages of the components that follow
# recommend it. A module works only with the build that it came from.
macro(add_module_package name depends description)
  string(TOUPPER ${name} component)
  list(APPEND CPACK_COMPONENTS_ALL ${name})
  set(CPACK_DEBIAN_${component}_PACKAGE_NAME mjpegd-${name})
  set(CPACK_DEBIAN_${component}_PACKAGE_SECTION video)
  set(CPACK_DEBIAN_${component}_PACKAGE_DEPENDS "${depends}")
  set(CPACK_DEBIAN_${component}_DESCRIPTION "${description}")
  foreach(user ${ARGN})
    set(recommends CPACK_DEBIAN_${user}_PACKAGE_RECOMMENDS)
    list(APPEND ${recommends} "mjpegd-${name} (= ${PROJECT_VERSION})")
    list(JOIN ${recommends} ", " ${recommends})
  endforeach()
endmacro()

set(CPACK_DEBIAN_DAEMON_PACKAGE_RECOMMENDS "ca-certificates, libmjpegd1 (>= ${PROJECT_VERSION})")
if(MJPEGD_HAS_CUDA)
  # It depends on neither, since a Python wheel can use it too.
  add_module_package(cuda libc6 "The module with which mjpegd and libmjpegd encode on NVIDIA GPUs."
    DAEMON LIBRARY)
endif()

if(TARGET gstmjpegd)
  list(APPEND CPACK_COMPONENTS_ALL gstreamer)
  set(CPACK_DEBIAN_GSTREAMER_PACKAGE_NAME gstreamer1.0-mjpegd)
  set(CPACK_DEBIAN_GSTREAMER_PACKAGE_SECTION video)
  set(CPACK_DEBIAN_GSTREAMER_PACKAGE_DEPENDS "libmjpegd1 (>= ${PROJECT_VERSION})")
  set(CPACK_DEBIAN_GSTREAMER_PACKAGE_RECOMMENDS glib-networking)
  set(CPACK_DEBIAN_GSTREAMER_DESCRIPTION
    "The GStreamer elements mjpegdenc and mjpegddec, a fast JPEG encoder and
decoder, and mjpegdsink, which publishes to an mjpegd daemon.")
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${PROJECT_BINARY_DIR})
endif()

if(MJPEGD_SERVER)
  # Only a package writes to /etc: dpkg keeps a file that was edited, and `cmake --install` can't.
  # The file will hold cameras' passwords. postinst gives it the service's group.
  install(FILES deploy/mjpegd.toml DESTINATION /etc/mjpegd COMPONENT configuration EXCLUDE_FROM_ALL
    PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ)
  list(APPEND CPACK_COMPONENTS_ALL program configuration)
  set(CPACK_COMPONENT_PROGRAM_GROUP daemon)
  set(CPACK_COMPONENT_CONFIGURATION_GROUP daemon)

  set(CPACK_DEBIAN_DAEMON_PACKAGE_NAME mjpegd)
  set(CPACK_DEBIAN_DAEMON_PACKAGE_DEPENDS passwd)
  set(CPACK_DEBIAN_DAEMON_PACKAGE_SECTION video)
  set(CPACK_DEBIAN_DAEMON_DESCRIPTION
    "A daemon that takes raw video over TCP or HTTP, or from files and cameras,
and serves it as Motion JPEG. The same program encodes files.")
  foreach(file conffiles postinst postrm prerm)
    list(APPEND CPACK_DEBIAN_DAEMON_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/deploy/debian/${file})
  endforeach()

  add_module_package(ffmpeg "mjpegd (= ${PROJECT_VERSION})"
    "The module with which mjpegd records, sends RTP, deinterlaces, and reads
RTSP, H.264 and all other video that needs FFmpeg." DAEMON)
  add_module_package(text "mjpegd (= ${PROJECT_VERSION}), fonts-dejavu-core"
    "The module with which mjpegd draws captions." DAEMON)
endif()
include(CPack)
