/* The index of a sharded checkpoint, in Hugging Face's format with one more key, which other loaders ignore:
 *
 *   {"metadata": {"total_size": 24},
 *    "weight_map": {"bias": "model-00001-of-00002.safetensors", ...},
 *    "weave": {"saved_as": "model.safetensors.index.json", "shard_prefix": "model"}}
 *
 * That key, the signature, tells a later save which shards were written with the index, even if it has been
 * renamed. Version 0.1.0 wrote none. */
#ifndef WEAVE_IO_SHARDS_INDEX_H
#define WEAVE_IO_SHARDS_INDEX_H

#include "core/io/safetensors.h"

#define WVI_INDEX_WEIGHT_MAP "weight_map"
#define WVI_INDEX_METADATA "metadata"
#define WVI_INDEX_TOTAL_SIZE "total_size"
#define WVI_INDEX_SIGNATURE "weave"
#define WVI_INDEX_SAVED_AS "saved_as"
#define WVI_INDEX_SHARD_PREFIX "shard_prefix"
#define WVI_INDEX_LAYOUT JSON_INDENT(2)

/* All zeros is no index. */
typedef struct {
  json_t *root;
  json_t *weight_map; /* within root */
  json_t *shards;     /* each shard's file name, with the set of the names in it */
  size_t bytes;       /* of the text */
} wvi_index;

/* These check the index. The caller frees it, also on failure. */
WVI_CHECKED wv_status wvi_index_read(wvi_source *source, wvi_index *out);
WVI_CHECKED wv_status wvi_index_parse(const char *text, size_t bytes, wvi_index *out);
void wvi_index_free(wvi_index *index);

/* A string of the signature, or NULL. */
const char *wvi_index_signature(const wvi_index *index, const char *key);

/* Gives the path that the shards lie beside. That is `path` unless it is a link: a save puts them beside the
 * link's target, and Hugging Face's cache has them beside the link. */
WVI_CHECKED wv_status wvi_index_locate(const wvi_index *index, const char *path, char out[PATH_MAX]);

/* The length of "model" in "model.safetensors.index.json". */
int wvi_index_stem_length(const char *name);

#endif
