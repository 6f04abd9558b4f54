weave_require(JANSSON jansson.h jansson libjansson-dev)

target_sources(weave_objects PRIVATE decimal.c element.c print.c)
target_sources(weave_objects PRIVATE
  dict.c identify.c load.c names.c npy_header.c npy_load.c npy_save.c safetensors_header.c safetensors_load.c
  safetensors_save.c save.c sink.c source.c)
