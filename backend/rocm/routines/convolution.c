/* Convolutions and max pools on a GPU. See device/conv_tiles.inc and device/conv_depthwise.inc. */
#include "backend/routines/convolution.h"

#include <stdlib.h>

#include "backend/rocm/device_code.h"
#include "backend/rocm/kernel_utils.h"
#include "backend/rocm/routines/tile_store.h"

enum { THREADS = WVI_MATMUL_THREADS, AXES = WVI_SPATIAL_AXES };

/* A filter's gradient is cut until each compute unit has so many blocks, unless a part would then have fewer
 * pixels than repay storing its sums. */
#define BLOCKS_PER_UNIT 4
#define LEAST_TILED_PIXELS 256
#define LEAST_DEPTHWISE_PIXELS 32

/* All that a kernel's source depends on, beside the card. */
typedef struct {
  wvi_matmul_variant product; /* it has no tile for depthwise work */
  uint8_t op;                 /* wvi_window_op */
  uint8_t axes;               /* 1-D work runs as 2-D */
  bool in_runs;               /* the channels can be read 16 bytes at a time */
} conv_variant;

typedef struct {
  conv_variant variant;
  int64_t pieces[5], blocks, part_depth;
  size_t part_bytes; /* that a block hands on, if several share a tile */
  bool factor_aligned;
} conv_launch;

static int run_of(const conv_variant *v) { return v->in_runs ? 16 / wvi_dtypes[v->product.a_dtype].size : 1; }

/* Such as conv_tiles_filter_bf16_bf16_2d_128x128_mfma, or pool_max_f32_2d_v4. */
static wvi_expression name_of(const wvi_recipe *recipe) {
  const conv_variant *v = recipe->key;
  const wvi_matmul_variant *p = &v->product;
  const char *a = wvi_storage_type(p->a_dtype), *b = wvi_storage_type(p->b_dtype);
  const char *gradient = v->op == WVI_FILTER_GRADIENT ? "filter_" : "";
  if (p->tile.waves)
    return wvi_format("conv_tiles_%s%s_%s_%dd_%dx%d%s%s%s%s", gradient, a, b, v->axes, p->tile.rows,
                      p->tile.columns, v->in_runs ? "" : "_unaligned", p->tile.splits ? "_split" : "",
                      wvi_tile_store_suffix(recipe), wvi_units_suffix(p->units));
  if (v->op == WVI_WINDOW_MAX || v->op == WVI_WINDOW_ARGMAX)
    return wvi_format("pool_%s_%s_%dd_v%d", v->op == WVI_WINDOW_MAX ? "max" : "argmax", a, v->axes,
                      run_of(v));
  return wvi_format("conv_depthwise_%s%s_%s_%dd_v%d", gradient, a, b, v->axes, run_of(v));
}

static wvi_expression write_conv(wvi_text *text, const wvi_recipe *recipe, const wvi_card *card) {
  static const char ops[] = {
      [WVI_CONVOLVE] = 'c', [WVI_FILTER_GRADIENT] = 'g', [WVI_WINDOW_MAX] = 'm', [WVI_WINDOW_ARGMAX] = 'a'};
  const conv_variant *v = recipe->key;
  const wvi_expression name = name_of(recipe);
  wvi_write_product_parts(text, recipe, &v->product, card, name);
  wvi_line(text, "#define AXES %d", v->axes);
  wvi_paste(text, wvi_conv_patches_code);
  if (v->product.tile.waves)
    wvi_line(text, "#define GRADIENT %d\n#define IN_RUNS %d", v->op == WVI_FILTER_GRADIENT, v->in_runs);
  else
    wvi_line(text, "#define OP '%c'\n#define RUN %d", ops[v->op], run_of(v));
  wvi_paste(text, v->product.tile.waves ? wvi_conv_tiles_code : wvi_conv_depthwise_code);
  return name;
}

static int64_t terms_of(const wvi_window_work *w) { return wvi_tap_count(&w->patches) * w->patches.channels; }

/* `pitches` is the bitwise or of some. */
static bool is_aligned(const char *data, wv_dtype dtype, int64_t pitches) {
  return ((uint64_t)pitches * wvi_dtypes[dtype].size | (uintptr_t)data) % 16 == 0;
}

static bool has_aligned_runs(const wvi_patches *p, int64_t channels) {
  return is_aligned(p->data, p->dtype,
                    channels | p->batch_pitch | p->axes[0].pitch | p->axes[1].pitch | p->axes[2].pitch);
}

static double reach(int64_t count, int64_t step) { return (double)count * (double)llabs(step); }

static bool is_wide(const wvi_window_work *w) {
  const wvi_patches *p = &w->patches;
  const bool gradient = w->op == WVI_FILTER_GRADIENT;
  const int64_t pixels = wvi_pixel_count(p), terms = terms_of(w);
  double image = reach(p->batch, p->batch_pitch) + reach(p->groups, p->channels), places = 1, coordinates = 0;
  for (const wvi_window_axis *a = p->axes; a < p->axes + AXES; a++) {
    image += reach(a->size, a->pitch);
    places *= (double)a->size;
    coordinates += reach(1, a->origin) + reach(a->points, a->stride) + reach(a->taps, a->dilation);
  }
  const double factor = reach(p->groups, w->factor.group) + reach(w->outputs, w->factor.column) +
                        reach(gradient ? pixels : terms, w->factor.row);
  const double out = reach(p->groups, w->outputs) * (gradient ? reach(w->parts, terms) : (double)pixels);
  const double all[] = {image, places, coordinates, factor, out, (double)pixels, (double)terms};
  for (size_t i = 0; i < sizeof all / sizeof *all; i++)
    if (all[i] >= WVI_NARROW_LIMIT) return true;
  return false;
}

static void choose_depthwise(const wvi_window_work *w, conv_launch *l) {
  const wvi_patches *p = &w->patches;
  wvi_matmul_variant *v = &l->variant.product;
  const bool gradient = w->op == WVI_FILTER_GRADIENT;
  v->a_dtype = (uint8_t)p->dtype;
  v->b_dtype = (uint8_t)(w->factor.data ? w->factor.dtype : p->dtype);
  v->dtype = (uint8_t)(w->op == WVI_WINDOW_ARGMAX ? p->dtype : w->dtype);
  l->variant.in_runs =
      has_aligned_runs(p, p->groups) && is_aligned(w->factor.data, v->b_dtype, w->factor.row);
  l->pieces[2] = gradient ? terms_of(w) : wvi_pixel_count(p);
  l->pieces[1] = l->pieces[0], l->pieces[0] = 1;
  l->pieces[3] = p->groups / run_of(&l->variant);
  l->blocks = wvi_ceil_div(l->pieces[1] * l->pieces[2] * l->pieces[3], THREADS);
}

static void choose_tiles(const wvi_window_work *w, const wvi_card *card, conv_launch *l) {
  const wvi_patches *p = &w->patches;
  wvi_matmul_variant *v = &l->variant.product;
  const bool gradient = w->op == WVI_FILTER_GRADIENT;
  const int64_t rows = gradient ? w->outputs : wvi_pixel_count(p),
                columns = gradient ? terms_of(w) : w->outputs;
  v->form = WVI_MATMUL_TILES;
  v->a_dtype = (uint8_t)(gradient ? w->factor.dtype : p->dtype);
  v->b_dtype = (uint8_t)(gradient ? p->dtype : w->factor.dtype);
  v->dtype = (uint8_t)w->dtype;
  if (wvi_is_half(p->dtype) && p->dtype == w->factor.dtype) v->units = wvi_matrix_units(card, p->dtype);
  v->a_along_k = !gradient;
  v->b_along_k = !gradient && llabs(w->factor.row) <= llabs(w->factor.column);
  l->variant.in_runs = has_aligned_runs(p, p->channels);
  const int64_t along = v->b_along_k ? w->factor.row : w->factor.column;
  const int64_t apart = v->b_along_k ? w->factor.column : w->factor.row;
  l->factor_aligned = along == 1 && is_aligned(w->factor.data, w->factor.dtype,
                                               apart | (p->groups > 1 ? w->factor.group : 0));
  /* A gradient fills the card by its parts. */
  const int64_t most_parts = gradient ? wvi_ceil_div(wvi_pixel_count(p), LEAST_TILED_PIXELS) : 1;
  const wvi_tiles t = wvi_cut_product(
      &(wvi_tile_question){most_parts * p->groups, rows, columns, gradient ? LEAST_TILED_PIXELS : terms_of(w),
                           wvi_matmul_sum_dtype(w->dtype), v->units, .may_split = !gradient,
                           .is_costly = !l->variant.in_runs},
      card);
  v->tile = t.shape;
  l->pieces[1] = p->groups;
  l->pieces[2] = t.down;
  l->pieces[3] = t.across;
  l->pieces[4] = t.parts;
  l->part_depth = t.part_depth;
  l->part_bytes = t.part_bytes;
  l->blocks = l->pieces[0] * p->groups * t.down * t.across * t.parts;
}

static conv_launch choose(const wvi_window_work *w, const wvi_card *card) {
  const wvi_window_axis *depth = &w->patches.axes[0];
  const bool flat = depth->size == 1 && depth->points == 1 && depth->taps == 1 && depth->origin == 0;
  conv_launch l = {.variant = {.product = {.batch_rank = 1, .wide = is_wide(w) || wvi_forces_wide(card)},
                               .op = (uint8_t)w->op,
                               .axes = flat ? 2 : 3},
                   .pieces = {w->parts ? w->parts : 1, 1, 1, 1, 1}};
  if (wvi_is_depthwise(w))
    choose_depthwise(w, &l);
  else
    choose_tiles(w, card, &l);
  return l;
}

static void pack(const wvi_window_work *w, const conv_launch *l, void *parts, void *counters,
                 int64_t first_block, wvi_arguments *out) {
  const wvi_patches *p = &w->patches;
  const wvi_window_axis *const end = p->axes + AXES, *const first = end - l->variant.axes;
  const void *const pointers[] = {p->data, w->factor.data, w->out, parts, counters};
  const int64_t indices[] = {p->batch_pitch, p->groups,        w->outputs,        wvi_pixel_count(p),
                             terms_of(w),    w->part_pixels,   l->part_depth,     w->factor.group,
                             w->factor.row,  w->factor.column, l->factor_aligned, first_block};
  out->wide = l->variant.product.wide;
  out->size = 0;
  wvi_put_bytes(out, (const void *)pointers, sizeof pointers);
  wvi_put_extent(out, p->batch);
  for (const wvi_window_axis *a = first; a < end; a++) wvi_put_extent(out, a->points);
  for (const wvi_window_axis *a = first; a < end; a++) wvi_put_extent(out, a->taps);
  wvi_put_extent(out, p->channels);
  for (int i = 0; i < 5; i++) wvi_put_extent(out, l->pieces[i]);
  for (const wvi_window_axis *a = first; a < end; a++) {
    const int64_t axis[] = {a->size, a->pitch, a->origin, a->stride, a->dilation};
    for (size_t i = 0; i < sizeof axis / sizeof *axis; i++) wvi_put_index(out, axis[i]);
  }
  for (size_t i = 0; i < sizeof indices / sizeof *indices; i++) wvi_put_index(out, indices[i]);
  wvi_finish_arguments(out);
}

static wv_status run(wvi_device *device, const wvi_window_work *w) {
  wvi_gpu *gpu = (wvi_gpu *)device;
  const conv_launch l = choose(w, &gpu->card);
  const int64_t size = wvi_pixel_count(&w->patches) * w->patches.groups * w->outputs;
  wvi_tile_store store;
  wvi_choose_tile_store(w->store, &(wvi_tile_output){&l.variant.product, w->out, size, w->outputs, l.blocks},
                        &gpu->card, &store);
  const wvi_recipe recipe = {write_conv, &l.variant, &store.key, sizeof l.variant, store.key_bytes};
  const wvi_loaded_kernel *kernel = NULL;
  WVI_TRY(wvi_gpu_find(gpu, &recipe, 1, &kernel));
  uint32_t *counters = NULL;
  wvi_buffer *parts = NULL;
  if (l.part_bytes) {
    WVI_TRY(wvi_gpu_counters(gpu, &counters));
    WVI_TRY(wvi_buffer_create(device, (size_t)l.blocks * l.part_bytes, &parts));
  }
  const int threads = wvi_product_threads(&l.variant.product, &gpu->card);
  wv_status status = WV_OK;
  for (int64_t first = 0; first < l.blocks && status == WV_OK;) {
    const uint32_t grid = wvi_grid_for(&gpu->card, l.blocks - first, threads);
    wvi_arguments arguments;
    pack(w, &l, parts ? parts->memory : NULL, counters, first, &arguments);
    wvi_put_tile_store(&arguments, &store);
    status = wvi_gpu_queue(gpu, kernel, grid, (uint32_t)threads, arguments.bytes, arguments.size);
    first += grid;
  }
  wvi_buffer_release(parts);
  return status;
}

static int64_t parts_wanted(wvi_device *device, const wvi_window_work *w) {
  const wvi_card *card = &((wvi_gpu *)device)->card;
  const conv_launch whole = choose(w, card);
  const bool depthwise = wvi_is_depthwise(w);
  const int64_t threads = whole.pieces[1] * whole.pieces[2] * whole.pieces[3] * (depthwise ? 1 : THREADS);
  const int64_t filling = wvi_ceil_div((int64_t)BLOCKS_PER_UNIT * THREADS * card->compute_units, threads);
  const int64_t most =
      wvi_ceil_div(wvi_pixel_count(&w->patches), depthwise ? LEAST_DEPTHWISE_PIXELS : LEAST_TILED_PIXELS);
  return filling < most ? filling : most;
}

static const wvi_window_backend gpu_backend = {run, parts_wanted};

wv_status wvi_gpu_conv(wvi_device *device, const wvi_routine_call *call) {
  return wvi_run_conv(device, call, &gpu_backend);
}

wv_status wvi_gpu_max_pool(wvi_device *device, const wvi_routine_call *call) {
  return wvi_run_max_pool(device, call, &gpu_backend);
}
