/* Products with quantised weights on a GPU: those of a few rows by device/packed_dots.inc, and the others by
 * the tiles of matmul.h. */
#include "backend/rocm/device/packed_arguments.inc"
#include "backend/rocm/device_code.h"
#include "backend/rocm/kernel_utils.h"
#include "backend/rocm/routines/matmul.h"

enum {
  THREADS = 256,
  RUN_VALUES = 16,
  LEAST_SHARING_LANES = 8, /* of a wave, where several waves share a line */
  FEW_ROWS = 16,           /* beyond these, tiles are faster */
  FEW_ROWS_BESIDE_UNITS = 4
};

typedef struct {
  uint8_t a_dtype, a_format, b_format, rows, columns, resident;
} dots_key;

static int span_runs(const dots_key *key) {
  return wvi_block_format_of(key->b_format).values > 2 * RUN_VALUES ? 4 : 2;
}

/* They take 17 KB of LDS for one row, and 35 for more. */
static unsigned staged_spans(const dots_key *key) {
  return 512U / (unsigned)(span_runs(key) * (key->rows > 1 ? key->rows : 2));
}

static wvi_expression write_dots(wvi_text *text, const wvi_recipe *recipe, const wvi_card *card) {
  const dots_key *key = recipe->key;
  const bool integers = key->a_dtype == WV_UINT8;
  const wvi_expression name =
      wvi_format("packed_%s_%s_%s_%dx%d", integers ? "integer_dots" : "dots",
                 integers ? wvi_format_tag(key->a_format).s : wvi_storage_type(key->a_dtype),
                 wvi_format_tag(key->b_format).s, key->rows, key->columns);
  wvi_paste(text, WVI_OPTIMIZE_FULLY);
  wvi_line(text, "#define RESIDENT_BLOCKS %d", key->resident);
  wvi_begin_packed_source(text, card, name, THREADS, false);
  wvi_line(text, "#define T f32\n#define B_FORMAT %d\n#define ROWS %d\n#define COLUMNS %d", key->b_format,
           key->rows, key->columns);
  wvi_line(text, "#define SPAN_RUNS %dU\n#define STAGED_SPANS %u\n#define LEAST_SHARING_LANES %d",
           span_runs(key), staged_spans(key), LEAST_SHARING_LANES);
  if (!card->nvidia) wvi_paste(text, wvi_amd_math_code);
  if (integers)
    wvi_line(text, "#define A_FORMAT %d", key->a_format);
  else
    wvi_define_dtype(text, "A", key->a_dtype);
  wvi_paste(text, wvi_packed_dots_code);
  return name;
}

/* With one row, many waves hide the wait for memory best, so a thread must make do with few registers. */
static dots_key key_of(const wvi_packed_product *p) {
  const wv_quantization format = p->params->formats[1];
  const bool has_high_bytes = format == WV_Q5_K || format == WV_Q6_K;
  return (dots_key){.a_dtype = (uint8_t)p->a_dtype,
                    .a_format = p->a_is_packed ? (uint8_t)p->params->formats[0] : 0,
                    .b_format = (uint8_t)format,
                    .rows = p->m > 4   ? 8
                            : p->m > 2 ? 4
                                       : (uint8_t)p->m,
                    .columns = p->m == 1 && has_high_bytes ? 1 : 2,
                    .resident = p->m == 1 ? 4 : 2};
}

/* The lanes of a wave share a line, and then its waves, until the card is full. Blocks that lie at odd places
 * are read best by a long stretch of lanes. */
static void form_teams(const dots_key *key, int64_t teams, const wvi_card *card,
                       packed_dots_arguments *args) {
  const unsigned most = args->spans < staged_spans(key) ? args->spans : staged_spans(key);
  const unsigned lanes =
      wvi_block_format_of(key->b_format).alignment < 16 && key->rows == 1 ? 32 : LEAST_SHARING_LANES;
  const int64_t wanted = (int64_t)(key->rows == 1 ? key->resident : 1) * card->compute_units * THREADS;
  while (1U << args->lane_bits < lanes && 1U << args->lane_bits < most) args->lane_bits++;
  for (unsigned bits = args->lane_bits;
       teams << bits < wanted && 1U << bits < most && card->wave_size << args->wave_bits < THREADS; bits++)
    args->wave_bits++;
}

/* They have the same rows, and weights of one format. */
static wv_status by_dots(wvi_gpu *gpu, const wvi_packed_product *products, int count) {
  const wvi_packed_product *p = products;
  const dots_key key = key_of(p);
  const wvi_recipe recipe = {.write = write_dots, .key = &key, .key_bytes = sizeof key};
  const wvi_loaded_kernel *kernel = NULL;
  WVI_TRY(wvi_gpu_find(gpu, &recipe, 1, &kernel));
  packed_dots_arguments args = {.a = p->a.data,
                                .a_batch = p->a.batch,
                                .a_row = p->a.row,
                                .m = (unsigned)p->m,
                                .spans = (unsigned)(p->k / RUN_VALUES / span_runs(&key)),
                                .row_blocks = (unsigned)wvi_ceil_div(p->m, key.rows)};
  int64_t teams = 0;
  for (int i = 0; i < count; i++)
    teams += p->batches * args.row_blocks * wvi_ceil_div(products[i].n, key.columns);
  form_teams(&key, teams, &gpu->card, &args);
  const int64_t block_columns = (int64_t)(THREADS >> (args.lane_bits + args.wave_bits)) * key.columns;
  for (int i = 0; i < MOST_MATRICES; i++) {
    const wvi_packed_product *own = &products[i < count ? i : 0];
    args.matrices[i] = (packed_matrix){own->b.data, own->out,         own->b.batch,
                                       own->b.row,  (unsigned)own->n, args.column_blocks};
    if (i < count) args.column_blocks += (unsigned)wvi_ceil_div(own->n, block_columns);
  }
  for (const int64_t blocks = p->batches * args.row_blocks * args.column_blocks; args.first_block < blocks;) {
    const uint32_t grid = wvi_grid_for(&gpu->card, blocks - args.first_block, THREADS);
    WVI_TRY(wvi_gpu_queue(gpu, kernel, grid, THREADS, &args, sizeof args));
    args.first_block += grid;
  }
  return WV_OK;
}

static wv_status by_tiles(wvi_gpu *gpu, const wvi_packed_product *p, wvi_store_program *program) {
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
  wvi_choose_packed_tiles(&product, p, &gpu->card, &launch);
  return wvi_launch_matmul(gpu, &launch, program);
}

static const wvi_packed_product_params *params_of(const wvi_routine_call *call) {
  return (const wvi_packed_product_params *)call->params;
}

/* The dots count in 32 bits. */
static bool is_thin(const wvi_routine_call *call, const wvi_card *card) {
  const wvi_tensor *a = call->inputs, *out = call->outputs;
  const wv_dtype dtype = params_of(call)->dtype;
  const bool has_units = wvi_is_half(dtype) && a->dtype == dtype && wvi_matrix_units(card, dtype);
  const int64_t m = a->shape[a->rank - 2],
                results = (out->rank == 3 ? out->shape[0] : 1) * m * out->shape[out->rank - 1];
  return params_of(call)->b_along_k && m <= (has_units ? FEW_ROWS_BESIDE_UNITS : FEW_ROWS) &&
         a->shape[a->rank - 1] < INT32_MAX / 4 && results < INT32_MAX / (2 * MOST_MATRICES);
}

wv_status wvi_gpu_packed_products(wvi_device *device, const wvi_routine_call *calls, int *count) {
  wvi_gpu *gpu = (wvi_gpu *)device;
  const bool thin = is_thin(calls, &gpu->card);
  int taken = 1;
  while (thin && taken < *count && taken < MOST_MATRICES &&
         wvi_packed_products_share_rows(calls, calls + taken) && is_thin(calls + taken, &gpu->card))
    taken++;
  *count = taken;
  const wv_quantization *formats = params_of(calls)->formats;
  const wv_dtype a_dtype = calls->inputs->dtype;
  const size_t alignments[] = {a_dtype == WV_UINT8 ? wvi_alignment_of_blocks(formats[0], &gpu->card)
                               : thin              ? 16
                                                   : 1,
                               wvi_alignment_of_blocks(formats[1], &gpu->card)};
  wvi_packed_product products[MOST_MATRICES];
  wv_status status = WV_OK;
  int opened = 0;
  for (; opened < taken && status == WV_OK; opened++)
    status = wvi_packed_product_open(device, calls + opened, a_dtype, alignments, products + opened);
  if (status == WV_OK) status = thin ? by_dots(gpu, products, taken) : by_tiles(gpu, products, calls->store);
  while (opened) wvi_packed_product_close(&products[--opened]);
  return status;
}

wv_status wvi_gpu_packed_product(wvi_device *device, const wvi_routine_call *call) {
  return wvi_gpu_packed_products(device, call, &(int){1});
}
