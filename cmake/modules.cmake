# Modules, which backends/module_loader.cpp finds and loads.
set(MJPEGD_MODULE_FOLDER lib/mjpegd)

# Makes the library TARGET, which defines the string mjpegd::SYMBOL: a digest of the sources
# in the folders that follow. A module and its host both link it, and compare their copies.
function(add_source_digest target symbol)
  foreach(folder ${ARGN})
    set(root ${PROJECT_SOURCE_DIR}/${folder})
    file(GLOB_RECURSE found CONFIGURE_DEPENDS ${root}/*.h ${root}/*.cpp ${root}/*.cu)
    list(APPEND sources ${found})
  endforeach()
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${target}.cpp)
  file(CONFIGURE OUTPUT ${output}.list CONTENT "@sources@" @ONLY)
  set(write ${CMAKE_COMMAND} -DSYMBOL=${symbol} -DSANITIZE=${MJPEGD_SANITIZE} -DOUTPUT=${output}
    -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/write_digest.cmake)
  # clang-tidy needs the file before anything is built.
  execute_process(COMMAND ${write} COMMAND_ERROR_IS_FATAL ANY)
  add_custom_command(OUTPUT ${output} COMMAND ${write} DEPENDS ${sources} ${output}.list VERBATIM)
  add_library(${target} STATIC ${output})
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden UNITY_BUILD OFF)
endfunction()

# Makes the module NAME.so, as the target mjpegd_NAME_module, from the sources that follow.
function(add_module name)
  add_library(mjpegd_${name}_module MODULE ${ARGN})
  set_target_properties(mjpegd_${name}_module PROPERTIES
    PREFIX ""
    OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${MJPEGD_MODULE_FOLDER}
    CXX_VISIBILITY_PRESET hidden
    # Libraries from outside the system's folders must still be found once it is installed.
    INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS mjpegd_${name}_module LIBRARY DESTINATION ${MJPEGD_MODULE_FOLDER} COMPONENT ${name})
endfunction()
