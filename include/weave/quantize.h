/* Quantised weights. docs/quantize.md has the formats, their errors and their speed.
 *
 *   wv_array *packed = wv_quantize(s, w, WV_Q4_K);
 *   wv_eval(&packed, 1);
 *   wv_array *y = wv_inner(s, x, wv_dequantize(s, packed, WV_Q4_K, WV_FLOAT32));
 *
 * Packed weights are uint8, in GGUF's block layouts along the last axis. */
#ifndef WEAVE_QUANTIZE_H
#define WEAVE_QUANTIZE_H

#include <weave/types.h>

WV_BEGIN_DECLS

/* A block holds 32 values, or 256 in the formats that end in K. */
typedef enum { WV_Q4_0, WV_Q4_1, WV_Q5_0, WV_Q5_1, WV_Q8_0, WV_Q4_K, WV_Q5_K, WV_Q6_K } wv_quantization;

/* Rounds a real array, whose last axis is whole blocks, to packed bytes. A block's scale is a float16: if
 * that overflows, or a value is not finite, none of the block's values stays finite. Like any rounding to
 * integers, it has no gradient. */
wv_array *wv_quantize(wv_scope *s, wv_array *a, wv_quantization format);

/* The values of packed bytes, in a real float dtype. It is lazy like any op, and a product or a take decodes
 * it as it reads, so no decoded copy is stored. That holds through transposes, and other views that keep
 * blocks whole. If both operands of a product are quantised, it uses integer dot products. */
wv_array *wv_dequantize(wv_scope *s, wv_array *packed, wv_quantization format, wv_dtype dtype);

/* The bytes behind a result of wv_dequantize, which s then owns too, and their format unless that is NULL.
 * Reading the result never loses them. Unlike other calls, this gives NULL for any other array. */
wv_array *wv_packed(wv_scope *s, wv_array *a, wv_quantization *format);

WV_END_DECLS

#endif
