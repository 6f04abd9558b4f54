/* How products and takes read a dequantised array's bytes instead of its values. */
#ifndef WEAVE_OPS_QUANTIZE_H
#define WEAVE_OPS_QUANTIZE_H

#include "backend/routines/quantized.h"
#include "core/ops/ops.h"

/* The bytes behind an array. They have its axes, but one of those counts bytes. */
typedef struct {
  wv_array *bytes; /* NULL if there are none; it may be an error */
  wv_quantization format;
  int axis;
} wvi_packed;

/* Whether a sound array is a result of wv_dequantize, or a view, a cast or a move of one. */
bool wvi_is_dequantized(const wv_array *a);

/* There are bytes if it is, and its views keep blocks whole. */
wvi_packed wvi_packed_of(wvi_call call, wv_array *a);

/* The same as for wv_packed, and borrowed from a. */
wv_array *wvi_own_bytes(const wv_array *a, wv_quantization *out_format);

wv_array *wvi_quantize(wvi_call call, wv_array *a, wv_quantization format);

/* If `same` is not NULL, it is a formula of the same values, and gets the gradient. */
wv_array *wvi_dequantize(wvi_call call, wv_array *packed, wv_quantization format, wv_dtype dtype,
                         wv_array *same);

/* A routine's input that leads gradients to an array, which the planner does not compute: it is a constant.
 */
wv_array *wvi_unread_input(wvi_call call, wv_array *a);

/* That array again. Nobody can store such a constant, so it never loses its input. */
static inline wv_array *wvi_behind_unread(const wv_array *input) { return input->inputs[0]; }

/* The product of matrices, or of batches of them, with a result of this shape. NULL if neither has bytes that
 * the routine can read. */
wv_array *wvi_packed_matmul(wvi_call call, wv_array *a, wv_array *b, wv_dtype dtype, int rank,
                            const int64_t *shape);

#endif
