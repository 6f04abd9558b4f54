add_executable(resnet decode.c main.c model.c preprocess.c ../text/files.c ../text/options.c)
target_include_directories(resnet PRIVATE ../text ${WEAVE_JANSSON_INCLUDE_DIR})
target_link_libraries(resnet PRIVATE weave::weave JPEG::JPEG PNG::PNG ${WEAVE_JANSSON_LIBRARY} m)
target_compile_options(resnet PRIVATE ${WEAVE_SOURCE_WARNINGS})
