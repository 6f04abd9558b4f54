/* Turns the data of a file into arrays. What may be read in any order is put off, and then read by several
 * threads at once. */
#ifndef WEAVE_IO_BATCH_H
#define WEAVE_IO_BATCH_H

#include "backend/fill.h"
#include "base/huge_arena.h"
#include "core/array.h"
#include "core/io/source.h"

#define WVI_HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

/* How an array's elements lie in a file. */
typedef struct {
  wv_dtype dtype;
  bool swapped; /* whether its byte order is not the host's */
  bool fortran_order;
  wv_dims shape;
} wvi_file_layout;

/* The size of the data. A shape that overflows is WV_ERR_FORMAT. */
WVI_CHECKED wv_status wvi_layout_bytes(const wvi_file_layout *layout, size_t *out_bytes);

/* It starts as all zeros but for the device. */
typedef struct {
  wvi_device *device;
  wvi_huge_arena arena;
  wvi_fill *first, *last;
} wvi_batch;

/* Takes the data at the source's position, and gives an array for the caller to release. If the source has
 * random access, it must live until the batch is finished, and only then has the array its values. */
WVI_CHECKED wv_status wvi_batch_add(wvi_batch *batch, wvi_source *source, const wvi_file_layout *layout,
                                    wv_array **out_array);

/* Ends a batch. With WV_OK it reads what was put off; else it returns status. */
WVI_CHECKED wv_status wvi_batch_finish(wvi_batch *batch, wv_status status);

#endif
