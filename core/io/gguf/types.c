/* The types of GGUF's tensors, and its alignment. */
#include "core/io/gguf/header.h"
#include "core/ops/quantize.h"

#define PLAIN(name, dtype, bytes)                                                                            \
  { name, 1, bytes, WVI_PLAIN, dtype }
#define QUANTIZED(format, values, bytes)                                                                     \
  { #format, values, bytes, WVI_QUANTIZED, WV_##format }
#define LACKING(name, values, bytes)                                                                         \
  { name, values, bytes, WVI_LACKING, 0 }

/* clang-format off */
static const wvi_gguf_type types[] = {
    PLAIN("F32", WV_FLOAT32, 4), PLAIN("F16", WV_FLOAT16, 2), QUANTIZED(Q4_0, 32, 18), QUANTIZED(Q4_1, 32, 20),
    [6] = QUANTIZED(Q5_0, 32, 22), QUANTIZED(Q5_1, 32, 24), QUANTIZED(Q8_0, 32, 34), LACKING("Q8_1", 32, 36),
    [10] = LACKING("Q2_K", 256, 84), LACKING("Q3_K", 256, 110),
    [12] = QUANTIZED(Q4_K, 256, 144), QUANTIZED(Q5_K, 256, 176), QUANTIZED(Q6_K, 256, 210),
    [15] = LACKING("Q8_K", 256, 292), LACKING("IQ2_XXS", 256, 66), LACKING("IQ2_XS", 256, 74),
    [18] = LACKING("IQ3_XXS", 256, 98), LACKING("IQ1_S", 256, 50), LACKING("IQ4_NL", 32, 18),
    [21] = LACKING("IQ3_S", 256, 110), LACKING("IQ2_S", 256, 82), LACKING("IQ4_XS", 256, 136),
    [24] = PLAIN("I8", WV_INT8, 1), PLAIN("I16", WV_INT16, 2), PLAIN("I32", WV_INT32, 4), PLAIN("I64", WV_INT64, 8),
    [28] = PLAIN("F64", WV_FLOAT64, 8), LACKING("IQ1_M", 256, 56), PLAIN("BF16", WV_BFLOAT16, 2),
    [34] = LACKING("TQ1_0", 256, 54), LACKING("TQ2_0", 256, 66),
    [39] = LACKING("MXFP4", 32, 17), LACKING("NVFP4", 64, 36), LACKING("Q1_0", 128, 18),
    [42] = LACKING("Q2_0", 64, 18), LACKING("F8_E4M3", 1, 1)};
/* clang-format on */

enum { TYPE_COUNT = sizeof types / sizeof *types };

const wvi_gguf_type *wvi_gguf_type_numbered(size_t number) {
  static const wvi_gguf_type unknown;
  return number < TYPE_COUNT ? &types[number] : &unknown;
}

int wvi_gguf_type_of(const wv_array *a) {
  wv_quantization format = WV_Q4_0;
  const bool is_quantized = wvi_own_bytes(a, &format) != NULL;
  for (int i = 0; i < TYPE_COUNT; i++)
    if (types[i].kind == (is_quantized ? WVI_QUANTIZED : WVI_PLAIN) &&
        types[i].as == (is_quantized ? (int)format : a->dtype))
      return i;
  return -1;
}

wv_status wvi_gguf_alignment(const wvi_names *metadata, wv_status failure, size_t *out_alignment) {
  *out_alignment = 32;
  const wvi_named *item = wvi_names_find(metadata, "general.alignment");
  if (!item) return WV_OK;
  const wvi_metadata *value = item->value;
  *out_alignment = wvi_metadata_dtype(value->type) == WV_UINT32 ? wvi_little_endian(value->data, 4) : 0;
  if (__builtin_popcountll(*out_alignment) == 1) return WV_OK;
  return WVI_FAIL(failure, "general.alignment should be a uint32, and a power of two");
}
