/* The quantised routines on a GPU. See device/quantize.inc and device/packed_dots.inc; a product of many rows
 * is a tiled one of matmul.h. */
#include "backend/routines/quantized.h"

#include "backend/rocm/device/packed_arguments.inc"
#include "backend/rocm/device_code.h"
#include "backend/rocm/kernel_utils.h"
#include "backend/rocm/routines/matmul.h"
#include "backend/rocm/write/source.h"

enum {
  THREADS = 256,
  ENCODING_THREADS = 64, /* whose groups take 20 KB of LDS */
  GROUP_VALUES = 32,
  FEW_ROWS = 16, /* beyond these, tiles are full enough */
  TILE_ROWS = 4, /* of a thread's results, unless there is only one row */
  TILE_SIZE = 4  /* a thread's results */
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
  wvi_line(text, "#define NEEDS_ALIGNMENT %d\n#define DOT4 %d", card->nvidia, dot_instruction(card));
  wvi_paste(text, wvi_packed_words_code);
  wvi_paste(text, wvi_block_formats_code);
}

static void begin(wvi_text *text, const wvi_card *card, wvi_expression name, int threads) {
  wvi_write_utils(text, card, true);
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
  begin(text, card, name, key->encodes ? ENCODING_THREADS : THREADS);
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
  wv_status status = wvi_dense_row_of(device, call->inputs, &in);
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

typedef struct {
  uint8_t a_dtype, a_format, b_format, rows;
} dots_key;

static wvi_expression write_dots(wvi_text *text, const wvi_recipe *recipe, const wvi_card *card) {
  const dots_key *key = recipe->key;
  const bool integers = key->a_dtype == WV_UINT8;
  const wvi_expression name =
      wvi_format("packed_%s_%s_%s_%d", integers ? "integer_dots" : "dots",
                 integers ? wvi_format_tag(key->a_format).s : wvi_storage_type(key->a_dtype),
                 wvi_format_tag(key->b_format).s, key->rows);
  begin(text, card, name, THREADS);
  wvi_line(text, "#define T f32\n#define B_FORMAT %d", key->b_format);
  wvi_line(text, "#define ROWS %d\n#define COLUMNS %d", key->rows, TILE_SIZE / key->rows);
  if (!card->nvidia) wvi_paste(text, wvi_amd_math_code);
  if (integers)
    wvi_line(text, "#define A_FORMAT %d", key->a_format);
  else
    wvi_define_dtype(text, "A", key->a_dtype);
  wvi_paste(text, wvi_packed_dots_code);
  return name;
}

static wv_status by_dots(wvi_device *device, const wvi_packed_product *p) {
  wvi_gpu *gpu = (wvi_gpu *)device;
  const dots_key key = {(uint8_t)p->a_dtype, p->a_is_packed ? (uint8_t)p->params->formats[0] : 0,
                        (uint8_t)p->params->formats[1], p->m > 1 ? TILE_ROWS : 1};
  const wvi_recipe recipe = {.write = write_dots, .key = &key, .key_bytes = sizeof key};
  const wvi_loaded_kernel *kernel = NULL;
  WVI_TRY(wvi_gpu_find(gpu, &recipe, 1, &kernel));
  packed_dots_arguments arguments = {.a = p->a.data,
                                     .b = p->b.data,
                                     .c = p->out,
                                     .a_batch = p->a.batch,
                                     .a_row = p->a.row,
                                     .b_batch = p->b.batch,
                                     .b_column = p->b.row,
                                     .m = p->m,
                                     .n = p->n,
                                     .groups = p->k / GROUP_VALUES,
                                     .row_blocks = wvi_ceil_div(p->m, key.rows)};
  /* A wave to a line, unless that is too short for one. */
  while (2 << arguments.lane_bits <= gpu->card.wave_size && 1 << arguments.lane_bits < arguments.groups)
    arguments.lane_bits++;
  arguments.column_blocks =
      wvi_ceil_div(p->n, (int64_t)(THREADS >> arguments.lane_bits) * (TILE_SIZE / key.rows));
  for (const int64_t blocks = p->batches * arguments.row_blocks * arguments.column_blocks;
       arguments.first_block < blocks;) {
    const uint32_t grid = wvi_grid_for(&gpu->card, blocks - arguments.first_block, THREADS);
    WVI_TRY(wvi_gpu_queue(gpu, kernel, grid, THREADS, &arguments, sizeof arguments));
    arguments.first_block += grid;
  }
  return WV_OK;
}

static wv_status by_tiles(wvi_device *device, const wvi_packed_product *p) {
  const wvi_packed_product_params *params = p->params;
  const int64_t a_size = wvi_dtypes[p->a_dtype].size;
  const wvi_product product = {.m = p->m,
                               .n = p->n,
                               .k = p->k,
                               .batches = p->batches,
                               .batch_rank = 1,
                               .batch_shape = {p->batches},
                               .a = {p->a.data,
                                     p->a_is_packed ? params->dtype : p->a_dtype,
                                     p->a.row / a_size,
                                     1,
                                     {p->a.batch / a_size}},
                               .b = {p->b.data,
                                     params->dtype,
                                     params->b_along_k ? 1 : p->b.row,
                                     params->b_along_k ? p->b.row : 0,
                                     {p->b.batch}},
                               .out = (char *)p->out,
                               .dtype = WV_FLOAT32};
  wvi_matmul_launch launch;
  wvi_choose_packed_tiles(&product, p, &((wvi_gpu *)device)->card, &launch);
  return wvi_launch_matmul((wvi_gpu *)device, &launch);
}

wv_status wvi_gpu_packed_product(wvi_device *device, const wvi_routine_call *call) {
  const wvi_tensor *a = &call->inputs[0];
  const bool is_thin = ((const wvi_packed_product_params *)call->params)->b_along_k &&
                       a->shape[a->rank - 2] <= FEW_ROWS && a->shape[a->rank - 1] < INT32_MAX;
  return wvi_run_packed_product(device, call, a->dtype, is_thin ? 16 : 1, is_thin ? by_dots : by_tiles);
}
