set(MJPEGD_COMMIT "" CACHE STRING "The commit that --version gives, for sources that don't tell it")

# Gives a target the function version_line(). Every build looks the commit up, and a new commit
# compiles only the one file that holds it.
function(add_version_line target)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/version.cpp)
  set(write ${CMAKE_COMMAND} -DVERSION=${PROJECT_VERSION} -DCOMMIT=${MJPEGD_COMMIT}
    -DOUTPUT=${source} -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/write_version.cmake)
  # clang-tidy needs the file before anything is built.
  execute_process(COMMAND ${write} COMMAND_ERROR_IS_FATAL ANY)
  add_custom_target(version_line COMMAND ${write} BYPRODUCTS ${source} VERBATIM
    COMMENT "Looking up the commit")
  add_dependencies(${target} version_line)
  target_sources(${target} PRIVATE ${source})
  set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
