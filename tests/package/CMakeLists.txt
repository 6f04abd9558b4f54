add_test(NAME package.exports COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/exports.sh $<TARGET_FILE:weave>
                                      $<TARGET_FILE:weave_static> ${PROJECT_SOURCE_DIR}/include)
set_tests_properties(package.exports PROPERTIES ENVIRONMENT CC=${CMAKE_C_COMPILER})

# Users' builds are the same under a sanitizer, only slower.
if(CMAKE_C_FLAGS MATCHES "-fsanitize=")
  return()
endif()
set(facts CMAKE=${CMAKE_COMMAND} CMAKE_GENERATOR=${CMAKE_GENERATOR} CC=${CMAKE_C_COMPILER} CFLAGS=${CMAKE_C_FLAGS}
          BUILD_FOLDER=${PROJECT_BINARY_DIR} LIBDIR=${CMAKE_INSTALL_LIBDIR} VERSION=${PROJECT_VERSION})
foreach(way installed fetched debian)
  add_test(NAME package.${way} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${way}.sh)
  set_tests_properties(package.${way} PROPERTIES ENVIRONMENT "${facts}" SKIP_RETURN_CODE 77)
endforeach()
set_tests_properties(package.fetched PROPERTIES PROCESSORS 2 COST 30)
if(IS_ABSOLUTE ${CMAKE_INSTALL_LIBDIR} OR IS_ABSOLUTE ${CMAKE_INSTALL_INCLUDEDIR})
  set_tests_properties(package.installed package.debian PROPERTIES DISABLED ON) # such a prefix cannot be moved
endif()
