/* A GGUF file is "GGUF", a 32-bit version, the 64-bit counts of its tensors and of its metadata, that
 * metadata, a description of each tensor, and their data. The data and each tensor in it start on a multiple
 * of the alignment. Everything is little-endian.
 *
 * A piece of metadata is a string, a 32-bit type and a value, as in metadata.h. A description is a string, a
 * 32-bit rank, the 64-bit sizes from the last axis to the first, a 32-bit type and a 64-bit offset. */
#ifndef WEAVE_IO_GGUF_HEADER_H
#define WEAVE_IO_GGUF_HEADER_H

#include <weave/quantize.h>

#include "core/io/load.h"

#define WVI_GGUF_MAGIC "GGUF"
#define WVI_GGUF_VERSION 3

/* Several times that of a model with the largest vocabulary. */
#define WVI_MAX_GGUF_HEADER_BYTES ((size_t)100000000)

/* A tensor's type, by its number in a file. */
typedef struct {
  const char *name;  /* NULL for a number that has no type */
  int values, bytes; /* of a block */
  enum { WVI_LACKING, WVI_PLAIN, WVI_QUANTIZED } kind;
  int as; /* the wv_dtype, or the wv_quantization */
} wvi_gguf_type;

const wvi_gguf_type *wvi_gguf_type_numbered(size_t number);

/* The number of the type that an array is saved as, or -1. */
int wvi_gguf_type_of(const wv_array *a);

/* That of the metadata, or else the default. Any but a uint32 power of two fails with `failure`. */
WVI_CHECKED wv_status wvi_gguf_alignment(const wvi_names *metadata, wv_status failure, size_t *out_alignment);

typedef struct {
  const char *name;
  uint32_t type;
  wv_dims shape;     /* row-major; for a type with blocks, the last axis counts bytes */
  size_t begin, end; /* in the file */
} wvi_gguf_tensor;

/* A checked header. All zeros is an empty one. */
typedef struct {
  wvi_names metadata; /* each value is a wvi_metadata */
  wvi_names tensors;  /* each value is a wvi_gguf_tensor */
} wvi_gguf_header;

/* Reads no byte beyond the header, and checks it against the source's size. The caller frees it, also on
 * failure. */
WVI_CHECKED wv_status wvi_gguf_read_header(wvi_source *source, wvi_gguf_header *out);
void wvi_gguf_free_header(wvi_gguf_header *header);

/* The tensors in the order of their data, as a list from malloc; NULL if the host is out of memory. */
const wvi_gguf_tensor **wvi_gguf_in_file_order(const wvi_gguf_header *header);

#endif
