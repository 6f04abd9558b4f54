# weave_require(NAME header library package): adds a library to what Weave links against.
function(weave_require name header library package)
  find_path(WEAVE_${name}_INCLUDE_DIR ${header})
  find_library(WEAVE_${name}_LIBRARY ${library})
  if(NOT WEAVE_${name}_INCLUDE_DIR OR NOT WEAVE_${name}_LIBRARY)
    message(FATAL_ERROR "Weave needs ${header} and lib${library}. On Debian and Ubuntu, install "
                        "${package}; elsewhere, add their prefix to CMAKE_PREFIX_PATH.")
  endif()
  target_include_directories(weave_objects SYSTEM PRIVATE ${WEAVE_${name}_INCLUDE_DIR})
  target_link_libraries(weave_dependencies INTERFACE ${WEAVE_${name}_LIBRARY})
  set_property(GLOBAL APPEND PROPERTY WEAVE_DEVELOPMENT_PACKAGES ${package})
endfunction()
