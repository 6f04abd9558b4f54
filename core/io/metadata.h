/* A value of a dictionary's metadata. It is kept as a GGUF file spells it, so whatever such a file holds is
 * saved as it came.
 *
 * A number is its little-endian bytes. A string is a 64-bit length and its bytes. A list is the 32-bit type
 * of its elements, their 64-bit count, and the elements, which may be lists. */
#ifndef WEAVE_IO_METADATA_H
#define WEAVE_IO_METADATA_H

#include "base/error.h"

/* The types below and above these two are numbers. */
enum { WVI_STRING_TYPE = 8, WVI_LIST_TYPE = 9, WVI_METADATA_TYPES = 13 };

#define WVI_STRING_HEAD_BYTES 8
#define WVI_LIST_HEAD_BYTES 12

/* One block from malloc. */
typedef struct {
  uint32_t type;
  size_t bytes;
  const char *text;     /* NULL unless it is a string */
  const char **strings; /* NULL unless it is a list of strings */
  size_t string_count;
  _Alignas(8) unsigned char data[];
} wvi_metadata;

/* The dtype of a type of number. */
wv_dtype wvi_metadata_dtype(uint32_t type);

/* A value from bytes that are known to spell one of this type. NULL if the host is out of memory. */
wvi_metadata *wvi_metadata_create(uint32_t type, const void *data, size_t bytes);

/* False if it is not one number. */
bool wvi_metadata_number(const wvi_metadata *value, double *out);

#endif
