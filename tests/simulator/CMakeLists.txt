add_subdirectory(hipsim)
include(simulate.cmake)

function(add_simulator_program name)
  if(TARGET simulator)
    add_executable(test_simulator_${name} test_${name}.c child.c)
    target_compile_definitions(test_simulator_${name} PRIVATE
                               AMD_INC="${PROJECT_SOURCE_DIR}/backend/rocm/device/amd.inc")
    target_link_libraries(test_simulator_${name} PRIVATE ${ARGN} PkgConfig::CMOCKA)
    add_dependencies(test_simulator_${name} simulator)
  endif()
endfunction()

add_simulator_program(rules hipsim_amdhip64_6)
weave_add_simulated_test(NAME simulator.rules.wave64 COMMAND test_simulator_rules CARDS gfx90a gfx942)
weave_add_simulated_test(NAME simulator.rules.wave32 COMMAND test_simulator_rules CARDS gfx1100 gfx942)

add_simulator_program(library weave_internal)
foreach(version 5.2 6.3 7.0)
  string(SUBSTRING ${version} 0 1 major)
  weave_add_simulated_test(NAME simulator.rocm${major} COMMAND test_simulator_library ${version} ROCM ${major}
                           CARDS gfx90a:sramecc+:xnack- gfx1030)
endforeach()

add_simulator_program(failures weave hipsim)
weave_add_simulated_test(NAME simulator.failures COMMAND test_simulator_failures CARDS gfx90a gfx1030)
