find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET GLOBAL cmocka)

add_subdirectory(simulator) # first: it defines weave_add_simulated_test
add_subdirectory(support)
add_subdirectory(conformance)
add_subdirectory(core)
add_subdirectory(grad)
add_subdirectory(cpu)
add_subdirectory(files)
add_subdirectory(reliability)
add_subdirectory(rocm)
add_subdirectory(interop)
add_subdirectory(mpi) # before examples: it defines weave_add_mpi_test
add_subdirectory(amd)
add_subdirectory(bench)
add_subdirectory(examples)
add_subdirectory(gpt2)
add_subdirectory(package)
