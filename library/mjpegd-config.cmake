include(${CMAKE_CURRENT_LIST_DIR}/mjpegd-targets.cmake)
