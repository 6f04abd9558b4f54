add_subdirectory(hipsim)
include(simulate.cmake)

if(TARGET simulator)
  add_executable(test_simulator_rules test_rules.c child.c)
  target_compile_definitions(test_simulator_rules PRIVATE
                             AMD_INC="${PROJECT_SOURCE_DIR}/backend/rocm/device/amd.inc")
  target_link_libraries(test_simulator_rules PRIVATE hipsim_amdhip64_6 PkgConfig::CMOCKA)
endif()

weave_add_simulated_test(NAME simulator.rules.wave64 COMMAND test_simulator_rules CARDS gfx90a gfx942)
weave_add_simulated_test(NAME simulator.rules.wave32 COMMAND test_simulator_rules CARDS gfx1100 gfx942)
