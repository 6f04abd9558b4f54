# The targets of this machine's cards, as a list, which is empty if it has none.

# From a major and a minor version and a stepping: 9, 0 and 10 are gfx90a.
function(weave_gfx_name result major minor stepping)
  string(SUBSTRING 0123456789abcdef ${minor} 1 minor)
  string(SUBSTRING 0123456789abcdef ${stepping} 1 stepping)
  set(${result} gfx${major}${minor}${stepping} PARENT_SCOPE)
endfunction()

# The driver lists the cards for anyone, whereas the tools need the right to use them. WSL has only the tools.
function(weave_native_rocprim_targets result)
  if(NOT WEAVE_KFD_NODES)
    set(WEAVE_KFD_NODES /sys/class/kfd/kfd/topology/nodes)
  endif()
  set(targets)
  file(GLOB nodes ${WEAVE_KFD_NODES}/*/properties)
  foreach(node ${nodes})
    # Unlike file(), this does not fail on a card that a container hides.
    execute_process(COMMAND cat ${node} OUTPUT_VARIABLE properties ERROR_QUIET)
    if(properties MATCHES "gfx_target_version ([1-9][0-9]*)([0-9][0-9])([0-9][0-9])\n") # a CPU's is 0
      weave_gfx_name(target ${CMAKE_MATCH_1} ${CMAKE_MATCH_2} ${CMAKE_MATCH_3})
      list(APPEND targets ${target})
    endif()
  endforeach()
  if(NOT targets AND EXISTS /dev/dxg)
    find_program(lister NAMES amdgpu-arch rocm_agent_enumerator PATHS ENV ROCM_PATH /opt/rocm
                 PATH_SUFFIXES bin llvm/bin NO_CACHE)
    execute_process(COMMAND ${lister} OUTPUT_VARIABLE listed ERROR_QUIET)
    string(REGEX MATCHALL "gfx[1-9][0-9a-f]+" targets "${listed}")
  endif()
  # With this variable set, the runtime reports every card as that version.
  if(targets AND "$ENV{HSA_OVERRIDE_GFX_VERSION}" MATCHES "^([0-9]+)\\.([0-9]+)\\.([0-9]+)$")
    weave_gfx_name(targets ${CMAKE_MATCH_1} ${CMAKE_MATCH_2} ${CMAKE_MATCH_3})
  endif()
  list(REMOVE_DUPLICATES targets)
  set(${result} ${targets} PARENT_SCOPE)
endfunction()

function(weave_native_cub_targets result)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader OUTPUT_VARIABLE listed
                  RESULT_VARIABLE failed ERROR_QUIET)
  set(targets)
  if(NOT failed)
    string(REGEX MATCHALL "[0-9]+\\.[0-9]" targets "${listed}")
    list(TRANSFORM targets REPLACE "^([0-9]+)\\.([0-9])$" "sm_\\1\\2")
    list(REMOVE_DUPLICATES targets)
  endif()
  set(${result} ${targets} PARENT_SCOPE)
endfunction()
