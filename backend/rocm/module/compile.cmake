# Runs the compiler of an optional module: cmake -DOUTPUT=file -P compile.cmake -- COMPILER ARGUMENT...
# If that fails, the library's build goes on without the file, and the next build tries again.
set(command)
math(EXPR last "${CMAKE_ARGC} - 1")
foreach(i RANGE ${last})
  if(after_dashes)
    list(APPEND command "${CMAKE_ARGV${i}}")
  elseif(CMAKE_ARGV${i} STREQUAL "--")
    set(after_dashes ON)
  endif()
endforeach()

execute_process(COMMAND ${command} -o ${OUTPUT} RESULT_VARIABLE result OUTPUT_FILE ${OUTPUT}.log ERROR_FILE ${OUTPUT}.log)
if(result EQUAL 0)
  file(REMOVE ${OUTPUT}.log)
else()
  file(REMOVE ${OUTPUT})
  message(WARNING "An optional module could not be built, so generated kernels will do its sorts and scans. "
                  "The compiler's output is in ${OUTPUT}.log")
endif()
