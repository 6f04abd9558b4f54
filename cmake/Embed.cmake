# cmake -DFILES=a.inc|b.inc -DOUTPUT=code.c -P Embed.cmake
# Writes each file's text as the C string wvi_<name>_code.
string(REPLACE "|" ";" files "${FILES}")
set(source "#include \"backend/rocm/device_code.h\"\n")
foreach(file IN LISTS files)
  get_filename_component(name ${file} NAME_WE)
  file(READ ${file} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  string(APPEND source "static const char ${name}[] = {${bytes}0};\n"
                       "const char *const wvi_${name}_code = ${name};\n")
endforeach()
file(WRITE ${OUTPUT} "${source}")
