/* The routines of quantised arrays, which are uint8 with blocks of block_formats.inc along one axis.
 *
 * Quantising takes float32 or a 16-bit float, and dequantising gives any real float. Both have the blocks
 * along the last axis.
 *
 * A packed product takes (m, k) and (k, n), or a batch of each, and gives float32. The second operand is
 * packed, along either axis. The first is float32 or a 16-bit float; or both are packed along k. No size is
 * 0.
 */
#ifndef WEAVE_ROUTINES_QUANTIZED_H
#define WEAVE_ROUTINES_QUANTIZED_H

#include <weave/quantize.h>

#include "backend/buffer.h"
#include "backend/routines/matmul.h"

#define WVI_FORMAT_COUNT (WV_Q6_K + 1)

typedef struct {
  const char *name; /* "Q4_K" */
  int64_t values, bytes;
  int alignment; /* the largest power of two, up to 16, that divides its bytes */
} wvi_block_format;

wvi_block_format wvi_block_format_of(wv_quantization format);

typedef struct {
  wvi_params base;
  wv_quantization format;
} wvi_format_params;

typedef struct {
  wvi_params base;
  wv_quantization formats[2];
  bool b_along_k;
  wv_dtype dtype; /* of the caller's result; if it has 16 bits, decoded values may be rounded to it */
} wvi_packed_product_params;

/* An input whose last axis is dense, where it lies or in a copy. Its other strides are in bytes. */
typedef struct {
  const char *data;
  int64_t batch, row;
  wvi_buffer *copy; /* for the caller to release, also on failure */
} wvi_dense_rows;

/* Of a tensor of two or three axes, with its last two swapped if `turned`. Every row starts on a multiple of
 * `alignment` bytes, if a row's length is one. */
WVI_CHECKED wv_status wvi_dense_rows_of(wvi_device *device, const wvi_tensor *t, bool turned, wv_dtype dtype,
                                        size_t alignment, wvi_dense_rows *out);

/* Of any tensor, as one row on a multiple of `alignment` bytes; `row` is its length in elements. */
WVI_CHECKED wv_status wvi_dense_row_of(wvi_device *device, const wvi_tensor *t, size_t alignment,
                                       wvi_dense_rows *out);

/* A call of a packed product. The rows of b are its lines of blocks. */
typedef struct {
  int64_t batches, m, n, k;
  const wvi_packed_product_params *params;
  bool a_is_packed;
  wv_dtype a_dtype;
  wvi_dense_rows a, b;
  float *out;
} wvi_packed_product;

/* Gives a first operand that is not packed as `a_dtype`, and the rows of each operand on multiples of so many
 * bytes. The product must be closed once it is queued, and also after a failure. */
WVI_CHECKED wv_status wvi_packed_product_open(wvi_device *device, const wvi_routine_call *call,
                                              wv_dtype a_dtype, const size_t alignments[2],
                                              wvi_packed_product *out);
void wvi_packed_product_close(wvi_packed_product *p);

/* Whether two calls multiply the same rows by weights of one format, whose blocks lie along the sums. */
bool wvi_packed_products_share_rows(const wvi_routine_call *first, const wvi_routine_call *second);

extern const wvi_primitive wvi_quantize_primitive, wvi_dequantize_primitive, wvi_packed_product_primitive;
wvi_routine_function wvi_cpu_quantize, wvi_cpu_dequantize, wvi_cpu_packed_product;
wvi_routine_function wvi_gpu_quantize, wvi_gpu_dequantize, wvi_gpu_packed_product;
wvi_joined_function wvi_cpu_packed_products, wvi_gpu_packed_products;

#endif
