add_test(NAME package.exports COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/exports.sh $<TARGET_FILE:weave>
                                      $<TARGET_FILE:weave_static> ${PROJECT_SOURCE_DIR}/include)
add_test(NAME package.install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install.sh ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR}
                                      ${CMAKE_INSTALL_LIBDIR} ${PROJECT_VERSION})
set_tests_properties(package.exports package.install PROPERTIES
                     ENVIRONMENT "CC=${CMAKE_C_COMPILER};CFLAGS=${CMAKE_C_FLAGS};CMAKE_GENERATOR=${CMAKE_GENERATOR}")
if(IS_ABSOLUTE ${CMAKE_INSTALL_LIBDIR} OR IS_ABSOLUTE ${CMAKE_INSTALL_INCLUDEDIR})
  set_tests_properties(package.install PROPERTIES DISABLED ON) # such a prefix cannot be moved
endif()
