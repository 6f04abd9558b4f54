# weave_embed(name files...) adds each file's text to the library, as the C string wvi_<file's name>_code.
# The build then runs: cmake -DFILES=a.inc|b.inc -DOUTPUT=code.c -P Embed.cmake
function(weave_embed name)
  list(JOIN ARGN "|" files)
  set(embedded ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
  add_custom_command(
    OUTPUT ${embedded}
    COMMAND ${CMAKE_COMMAND} -DFILES=${files} -DOUTPUT=${embedded} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    VERBATIM)
  add_custom_target(weave_${name} DEPENDS ${embedded})
  add_dependencies(weave_objects weave_${name})
  set_source_files_properties(${embedded} TARGET_DIRECTORY weave_objects PROPERTIES GENERATED ON)
  target_sources(weave_objects PRIVATE ${embedded})
endfunction()

if(NOT CMAKE_SCRIPT_MODE_FILE)
  return()
endif()
string(REPLACE "|" ";" files "${FILES}")
set(source "")
foreach(file IN LISTS files)
  get_filename_component(name ${file} NAME_WE)
  file(READ ${file} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  string(APPEND source "static const char ${name}[] = {${bytes}0};\n"
                       "const char *const wvi_${name}_code = ${name};\n")
endforeach()
file(WRITE ${OUTPUT} "${source}")
