# Debian packages, by `cpack` in the build folder. The optional parts have packages of their own, so that
# "weave" depends on neither MPI nor a GPU runtime.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Weave authors")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
file(CONFIGURE OUTPUT triggers CONTENT "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/triggers)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${PROJECT_BINARY_DIR})

# dpkg-shlibdeps finds what is linked. It cannot see what the static library needs, or what is loaded later.
get_property(development_packages GLOBAL PROPERTY WEAVE_DEVELOPMENT_PACKAGES)
list(JOIN development_packages ", " CPACK_DEBIAN_WEAVE_PACKAGE_DEPENDS)
set(CPACK_DEBIAN_WEAVE_PACKAGE_NAME weave)
set(CPACK_DEBIAN_WEAVE_PACKAGE_SUGGESTS "libamdhip64-5 | libamdhip64-6 | libamdhip64-7 | hip-runtime-amd, librocblas0 | librocblas4 | librocblas5 | rocblas, librocfft0 | rocfft, librocsolver0 | rocsolver")
set(CPACK_DEBIAN_WEAVE_PACKAGE_RECOMMENDS "libopenblas0 | liblapack3")
set(CPACK_DEBIAN_WEAVE_DESCRIPTION "The shared and the static library, the headers, and weave-doctor.")

set(CPACK_DEBIAN_MPI_DESCRIPTION "The library weave::mpi: collectives over MPI.")
set(CPACK_DEBIAN_ROCPRIM_DESCRIPTION "The module that sorts and scans with rocPRIM.")
set(CPACK_DEBIAN_CUB_DESCRIPTION "The module that sorts and scans with CUB.")
foreach(part MPI ROCPRIM CUB)
  set(CPACK_DEBIAN_${part}_PACKAGE_DEPENDS "weave (= ${PROJECT_VERSION})")
endforeach()
include(CPack)
