/* Quantising and dequantising on a GPU, and the source that all quantised kernels share. See
 * device/quantize.inc. */
#include "backend/routines/quantized.h"

#include "backend/rocm/device/packed_arguments.inc"
#include "backend/rocm/device_code.h"
#include "backend/rocm/kernel_utils.h"
#include "backend/rocm/routines/matmul.h"
#include "backend/rocm/write/source.h"

enum {
  THREADS = 256,
  ENCODING_THREADS = 64, /* whose groups take 20 KB of LDS */
  GROUP_VALUES = 32
};

wvi_expression wvi_format_tag(wv_quantization format) {
  wvi_expression tag = wvi_format("%s", wvi_block_format_of(format).name);
  for (char *c = tag.s; *c; c++) *c = (char)(*c >= 'A' && *c <= 'Z' ? *c - 'A' + 'a' : *c);
  return tag;
}

/* As DOT4 of device/packed_words.inc. */
static int dot_instruction(const wvi_card *card) {
  static const char *const signed_dots[] = {"gfx906", "gfx908", "gfx90a", "gfx94", "gfx95", "gfx103"};
  if (card->nvidia) return 'n';
  for (size_t i = 0; i < sizeof signed_dots / sizeof *signed_dots; i++)
    if (wvi_target_is(card, signed_dots[i])) return 's';
  return wvi_target_is(card, "gfx11") || wvi_target_is(card, "gfx120") ? 'u' : 0;
}

void wvi_write_block_formats(wvi_text *text, const wvi_card *card) {
  wvi_line(text, "#define DOT4 %d", dot_instruction(card));
  wvi_paste(text, wvi_packed_words_code);
  wvi_paste(text, wvi_block_formats_code);
  wvi_paste(text, wvi_packed_values_code);
}

size_t wvi_alignment_of_blocks(wv_quantization format, const wvi_card *card) {
  return card->nvidia ? (size_t)wvi_block_format_of(format).alignment : 2;
}

void wvi_begin_packed_source(wvi_text *text, const wvi_card *card, wvi_expression name, int threads,
                             bool wide) {
  wvi_write_utils(text, card, wide);

  wvi_paste(text, wvi_unaligned_code);
  wvi_write_block_formats(text, card);
  wvi_paste(text, wvi_packed_arguments_code);
  wvi_line(text, "#define NAME %s\n#define THREADS %d", name.s, threads);
}

typedef struct {
  uint8_t encodes, format, dtype;
} conversion_key;

static wvi_expression write_conversion(wvi_text *text, const wvi_recipe *recipe, const wvi_card *card) {
  const conversion_key *key = recipe->key;
  const wvi_expression name = wvi_format("%squantize_%s_%s", key->encodes ? "" : "de",
                                         wvi_format_tag(key->format).s, wvi_storage_type(key->dtype));
  wvi_begin_packed_source(text, card, name, key->encodes ? ENCODING_THREADS : THREADS, true);
  wvi_line(text, "#define ENCODES %d\n#define FORMAT %d", key->encodes, key->format);
  wvi_define_dtype(text, "V", key->dtype);
  if (key->encodes) wvi_paste(text, wvi_block_encoding_code);
  wvi_paste(text, wvi_quantize_code);
  return name;
}

static wv_status convert(wvi_device *device, const wvi_routine_call *call, bool encodes) {
  wvi_gpu *gpu = (wvi_gpu *)device;
  const conversion_key key = {encodes, (uint8_t)((const wvi_format_params *)call->params)->format,
                              (uint8_t)(encodes ? call->inputs->dtype : call->outputs->dtype)};
  const wvi_recipe recipe = {.write = write_conversion, .key = &key, .key_bytes = sizeof key};
  const wvi_loaded_kernel *kernel = NULL;
  WVI_TRY(wvi_gpu_find(gpu, &recipe, 1, &kernel));
  wvi_dense_rows in;
  wv_status status = wvi_dense_row_of(device, call->inputs,
                                      encodes ? 2 : wvi_alignment_of_blocks(key.format, &gpu->card), &in);
  const wvi_block_format block = wvi_block_format_of(key.format);
  const int64_t groups = (encodes ? in.row : in.row / block.bytes * block.values) / GROUP_VALUES;
  const int threads = encodes ? ENCODING_THREADS : THREADS;
  const uint32_t grid =
      wvi_grid_for(&gpu->card, wvi_ceil_div(encodes ? groups : 4 * groups, threads), threads);
  const quantize_arguments arguments = {in.data, call->outputs->data, groups, (int64_t)grid * threads};
  if (status == WV_OK)
    status = wvi_gpu_queue(gpu, kernel, grid, (uint32_t)threads, &arguments, sizeof arguments);
  wvi_buffer_release(in.copy);
  return status;
}

wv_status wvi_gpu_quantize(wvi_device *device, const wvi_routine_call *call) {
  return convert(device, call, true);
}

wv_status wvi_gpu_dequantize(wvi_device *device, const wvi_routine_call *call) {
  return convert(device, call, false);
}
