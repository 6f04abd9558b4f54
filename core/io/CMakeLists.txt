weave_require(JANSSON jansson.h jansson libjansson-dev)
weave_require(ZIP zip.h zip libzip-dev)
weave_require(ZLIB zlib.h z zlib1g-dev)

# Optional: its CRC-32 is several times as fast as zlib's, which would hold back the loading of a stored .npz.
find_path(WEAVE_DEFLATE_INCLUDE_DIR libdeflate.h)
find_library(WEAVE_DEFLATE_LIBRARY deflate)
if(WEAVE_DEFLATE_INCLUDE_DIR AND WEAVE_DEFLATE_LIBRARY)
  weave_require(DEFLATE libdeflate.h deflate libdeflate-dev)
  set_source_files_properties(archive_member.c TARGET_DIRECTORY weave_objects
                              PROPERTIES COMPILE_DEFINITIONS WVI_HAVE_LIBDEFLATE)
endif()

target_sources(weave_objects PRIVATE decimal.c element.c print.c)
target_sources(weave_objects PRIVATE metadata.c gguf/header.c gguf/load.c gguf/save.c gguf/types.c)
target_sources(weave_objects PRIVATE
  archive.c archive_member.c batch.c dict.c identify.c load.c names.c npy_header.c npy_load.c npy_save.c npz_load.c
  npz_save.c path.c permissions.c safetensors_header.c safetensors_load.c safetensors_save.c save.c sink.c source.c)
target_sources(weave_objects PRIVATE
  shards/index.c shards/journal.c shards/load.c shards/ownership.c shards/references.c shards/save.c)
