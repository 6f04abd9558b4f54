/* What loading and saving share. A safetensors file is a 64-bit length, a JSON object of that length that
 * describes each tensor, and their little-endian data, without gaps. */
#ifndef WEAVE_IO_SAFETENSORS_H
#define WEAVE_IO_SAFETENSORS_H

#include <jansson.h>

#include "core/io/load.h"
#include "core/io/sink.h"

#define WVI_SAFETENSORS_METADATA "__metadata__"

/* For a header and for an index file. The safetensors package has the same limit. */
#define WVI_MAX_JSON_BYTES ((size_t)100000000)

/* The format's name for a dtype; NULL if it has none. */
const char *wvi_safetensors_dtype(wv_dtype dtype);

/* A tensor's place in the data that follows the header. The pointers are into the JSON. */
typedef struct {
  const char *name;
  const json_t *description;
  size_t begin, end;
} wvi_file_tensor;

/* A checked header. */
typedef struct {
  json_t *root;
  wvi_file_tensor *tensors; /* in the order of their data */
  size_t count;
} wvi_safetensors_header;

/* Parses a JSON object, which `what` names in messages. The caller frees it, also on failure. */
WVI_CHECKED wv_status wvi_json_parse(const char *text, size_t bytes, const char *what, json_t **out_root);

/* Reads the header and checks it against the source's size. The caller frees it, also on failure. */
WVI_CHECKED wv_status wvi_safetensors_read_header(wvi_source *source, wvi_safetensors_header *out);
void wvi_safetensors_free_header(wvi_safetensors_header *header);

/* WV_ERR_DTYPE or WV_ERR_SHAPE if no array can represent the tensor. */
WVI_CHECKED wv_status wvi_tensor_layout(const wvi_file_tensor *tensor, wvi_file_layout *out);

/* Gives each wanted key of a header or a weight_map its place in the dictionary, with no array yet. */
WVI_CHECKED wv_status wvi_safetensors_name_entries(const wvi_load *load, json_t *object);

/* Reads the named entries and the metadata; of a shard, only the entries that `assigned` has. */
WVI_CHECKED wv_status wvi_safetensors_read_data(const wvi_load *load, wvi_source *source,
                                                const wvi_safetensors_header *header, const json_t *assigned);

/* Other values than strings are left out. An index has such: its total_size. */
WVI_CHECKED wv_status wvi_safetensors_read_metadata(const wvi_load *load, json_t *metadata);

/* That the format can hold an entry. */
WVI_CHECKED wv_status wvi_safetensors_check(const char *name, const wv_array *a);

/* Writes a file of the metadata, and of the checked entries from `first` up to `end`. */
WVI_CHECKED wv_status wvi_safetensors_write(const wv_dict *d, size_t first, size_t end, int descriptor);

/* The metadata that is text, as an object; NULL if the host is out of memory. */
json_t *wvi_safetensors_metadata(const wv_dict *d);

/* Ends the building of a value: NULL if any step failed. */
static inline json_t *wvi_json_unless(int failed, json_t *value) {
  if (!failed) return value;
  json_decref(value);
  return NULL;
}

/* Turns a built value into text without a NUL, and frees the value. The caller frees the text, also on
 * failure. */
WVI_CHECKED wv_status wvi_json_text(json_t *root, size_t flags, char **out_text, size_t *out_bytes);

#endif
