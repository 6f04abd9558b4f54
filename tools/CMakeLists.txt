# The device with no card, which tests use too.
add_library(weave_offline STATIC offline.c)
target_link_libraries(weave_offline PUBLIC weave_internal)
target_compile_options(weave_offline PRIVATE ${WEAVE_SOURCE_WARNINGS})

add_executable(weave-doctor bandwidth.c checks.c compile_only.c doctor.c report.c selftest.c)
target_link_libraries(weave-doctor PRIVATE weave_offline)
target_compile_options(weave-doctor PRIVATE ${WEAVE_SOURCE_WARNINGS})
install(TARGETS weave-doctor)
