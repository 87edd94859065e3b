# What `cmake --install` installs. The target `product` builds all of it.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

add_custom_target(product)
add_dependencies(product mjpegd_library mjpegd_preload)
if(TARGET mjpegd_python)
  add_dependencies(product mjpegd_python)
endif()
if(MJPEGD_HAS_CUDA)
  add_dependencies(product mjpegd_cuda_module)
endif()

install(TARGETS mjpegd_library EXPORT mjpegd
  LIBRARY COMPONENT library NAMELINK_COMPONENT development
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS mjpegd_preload LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT library)
install(FILES library/mjpegd.h TYPE INCLUDE COMPONENT development)

# Both kinds of package file find the rest from their own place, so the prefix may change.
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/mjpegd)
install(EXPORT mjpegd NAMESPACE mjpegd:: FILE mjpegd-targets.cmake
  DESTINATION ${package_dir} COMPONENT development)
write_basic_package_version_file(install/mjpegd-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES library/mjpegd-config.cmake ${PROJECT_BINARY_DIR}/install/mjpegd-config-version.cmake
  DESTINATION ${package_dir} COMPONENT development)
file(RELATIVE_PATH libdir_to_includedir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(library/mjpegd.pc.in install/mjpegd.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/install/mjpegd.pc
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)
install(DIRECTORY examples DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/libmjpegd-dev
  COMPONENT development PATTERN __pycache__ EXCLUDE)

if(TARGET gstmjpegd)
  add_dependencies(product gstmjpegd)
  install(TARGETS gstmjpegd LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/gstreamer-1.0 COMPONENT gstreamer)
endif()

if(NOT MJPEGD_SERVER)
  return()
endif()

add_dependencies(product mjpegd)
# Libraries from outside the system's folders must still be found once it is installed.
set_target_properties(mjpegd PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
# `mjpegd run` finds the stand-in for libjpeg from its own place.
file(RELATIVE_PATH bindir_to_libdir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(mjpegd PRIVATE MJPEGD_BINDIR_TO_LIBDIR="${bindir_to_libdir}")
install(TARGETS mjpegd COMPONENT program)
install(FILES deploy/mjpegd.toml DESTINATION ${CMAKE_INSTALL_DATADIR}/mjpegd COMPONENT program)
install(FILES deploy/systemd/mjpegd.service DESTINATION lib/systemd/system COMPONENT program)
install(FILES deploy/systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME mjpegd.conf
  COMPONENT program)
install(FILES README.md CHANGELOG.md TYPE DOC COMPONENT program)
install(DIRECTORY docs TYPE DOC COMPONENT program)

# The program writes these from its own flags, so the build must be able to run it.
if(CMAKE_CROSSCOMPILING OR MJPEGD_SANITIZE)
  return()
endif()
add_custom_command(OUTPUT install/mjpegd.1.gz install/mjpegd.bash
  COMMAND mjpegd generate man > install/mjpegd.1
  COMMAND gzip -9nf install/mjpegd.1
  COMMAND mjpegd generate bash > install/mjpegd.bash
  DEPENDS mjpegd)
add_custom_target(manual ALL DEPENDS install/mjpegd.1.gz install/mjpegd.bash)
add_dependencies(product manual)
install(FILES ${PROJECT_BINARY_DIR}/install/mjpegd.1.gz
  DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT program)
install(FILES ${PROJECT_BINARY_DIR}/install/mjpegd.bash RENAME mjpegd
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions COMPONENT program)
