/* The variant of a kernel with folds. */
#include <stdlib.h>

#include "backend/rocm/choose/survey.h"

/* The registers that a held row may take in each thread. 1024 threads have 64 each on some cards. */
#define HELD_WORDS 48

/* The least LDS of any card. */
#define SHARED_BYTES 32768

/* Rows are split until each compute unit has this many threads. */
#define THREADS_PER_UNIT 2048

static bool has_arg_fold(const wvi_kernel *kernel) {
  for (int i = 0; i < kernel->step_count; i++)
    if (kernel->steps[i].op == WVI_OP_ARGMAX || kernel->steps[i].op == WVI_OP_ARGMIN) return true;
  return false;
}

int wvi_fold_state_bytes(const wvi_kernel *kernel, const wvi_step *fold, bool wide) {
  const int element = (int)wvi_max(wvi_dtypes[kernel->steps[fold->arg[0]].type].size, 4);
  if (fold->op == WVI_OP_ARGMAX || fold->op == WVI_OP_ARGMIN)
    return element == 4 && !wide ? 8 : (int)wvi_max(element, 8) + 8;
  return fold->op == WVI_OP_SUM_EXP ? 2 * element : (int)wvi_max(wvi_dtypes[fold->type].size, 4);
}

int wvi_shared_bytes(const wvi_kernel *kernel, const wvi_variant *v, int wave_size) {
  const int in_wave = (int)wvi_min(wvi_max(wave_size / (v->across_rows ? v->threads_a : 1), 1), v->threads_b);
  const int waves = v->threads_b / in_wave;
  int state = 0;
  for (int i = 0; i < kernel->step_count; i++)
    if (wvi_op_is_fold(kernel->steps[i].op))
      state = (int)wvi_max(state, wvi_fold_state_bytes(kernel, &kernel->steps[i], v->wide));
  return waves > 1 ? waves * v->threads_a * v->tile_a * state : 0;
}

/* The most rows that a thread may take: each costs registers, and writing many at once does not coalesce. */
static int most_rows(const wvi_survey *s, const wvi_variant *v, bool writes_count) {
  const wvi_kernel *kernel = s->launch->kernel;
  int bytes = 0, most = 16;
  for (int i = 0; i < kernel->step_count; i++) {
    const wvi_step *step = &kernel->steps[i];
    if (wvi_op_is_fold(step->op)) bytes += wvi_fold_state_bytes(kernel, step, v->wide);
    if (step->varies != WVI_BY_ROW) continue;
    if (step->op == WVI_OP_LOAD) bytes += wvi_dtypes[step->type].size;
    if (step->op == WVI_OP_STORE && writes_count)
      most = (int)wvi_min(most, 32 / wvi_dtypes[step->stored].size);
  }
  return wvi_pow2_below(wvi_max(1, wvi_min(most, 320 / wvi_max(bytes, 1))));
}

/* The elements that a thread can hold: what the first pass loads, and one value carried from pass to pass. */
static int most_held(const wvi_survey *s) {
  const wvi_kernel *kernel = s->launch->kernel;
  int bytes = 0, widest = 4;
  for (int i = 0; i < s->count; i++)
    if (s->operands[i].major && s->operands[i].step->op == WVI_OP_LOAD) bytes += s->operands[i].size;
  for (int i = 0; i < kernel->step_count; i++)
    if (kernel->steps[i].varies & WVI_BY_ELEMENT)
      widest = (int)wvi_max(widest, wvi_dtypes[kernel->steps[i].type].size);
  if (kernel->pass_count > 1) bytes = (int)wvi_max(bytes + 2, widest * 3 / 2);
  return (int)wvi_min(s->max_elements, HELD_WORDS * 4 / wvi_max(bytes, 1));
}

/* Decides the tile, and whether lanes go across rows, from where the leading operand is dense. */
static void choose_tile(const wvi_survey *s, wvi_variant *v) {
  const wvi_kernel *kernel = s->launch->kernel;
  const int64_t size_a = s->launch->sizes[v->dim_a], size_b = s->launch->sizes[v->dim_b];
  if (!s->leader) return;
  const int64_t *strides = s->leader->operand->strides;
  const int64_t stride_a = llabs(strides[v->dim_a]), stride_b = llabs(strides[v->dim_b]);
  const int64_t thin = s->points >= WVI_LARGE ? wvi_min(WVI_THIN, s->max_elements) : 0;
  const int size = s->leader->size;

  if (!(s->leader->step->varies & WVI_BY_ROW) && size_a >= 1024) {
    /* Every row reads the same elements, so a wave loads each once and a thread uses it for several rows. */
    v->across_rows = true;
    v->tile_a = (uint8_t)wvi_min(wvi_min(4, most_rows(s, v, false)), wvi_pow2_below(s->max_elements));
  } else if (stride_a && (stride_a < stride_b || !stride_b)) {
    v->across_rows = true;
    if (size_a <= wvi_min(thin, most_rows(s, v, false)) && stride_a == 1 && stride_b == size_a &&
        size_a * size < 64) {
      v->tile_a = (uint8_t)size_a;
      v->tile_b = (uint8_t)wvi_packing(s, size_a, size, wvi_pow2_below(size_b));
    } else {
      v->tile_a = (uint8_t)wvi_min(wvi_min(wvi_run_length(s, v->dim_a), most_rows(s, v, false)),
                                   wvi_pow2_above(size_a));
    }
  } else if (kernel->reduced_rank == 1 && size_b <= thin && stride_b == 1 && stride_a == size_b &&
             size_b * size < 128) {
    v->tile_b = (uint8_t)size_b;
    v->tile_a = (uint8_t)wvi_packing(s, size_b, size, most_rows(s, v, true));
  } else {
    v->tile_b = (uint8_t)wvi_min(wvi_run_length(s, v->dim_b), wvi_pow2_above(size_b));
    /* Short runs with other rows between them. */
    v->across_rows = kernel->reduced_rank > 1 && size_b * size <= 32 && stride_a &&
                     stride_a < llabs(strides[v->dim_b - 1]);
  }
  /* A place in the row follows from the tile's number only if no tile before it is short. */
  if (kernel->reduced_rank > 1 && size_b % v->tile_b && has_arg_fold(kernel)) v->tile_b = 1;
}

/* Tiles for each thread come in a few sizes, so that few kernels serve all lengths. */
static int bucket(int64_t tiles) {
  const int above = wvi_pow2_above(tiles);
  return above >= 4 && tiles <= above * 3 / 4 ? above * 3 / 4 : above;
}

static bool try_holding(const wvi_survey *s, wvi_variant *v, const wvi_geometry *g, int threads_b,
                        int least_a) {
  const int most_threads =
      s->launch->kernel->pass_count > 1 ? wvi_pow2_below(wvi_min(s->card->max_threads, 1024)) : WVI_BLOCK;
  const int most_tiles = (int)wvi_max(1, most_held(s) / (v->tile_a * v->tile_b));
  while (threads_b * least_a <= most_threads && bucket(wvi_ceil_div(g->row_tiles, threads_b)) > most_tiles)
    threads_b *= 2;
  if (threads_b * least_a > most_threads) return false;
  v->family = WVI_FOLD_HELD;
  v->threads_b = (uint16_t)threads_b;
  v->threads_a = (uint16_t)wvi_max(least_a, WVI_BLOCK / threads_b);
  v->unroll = (uint8_t)bucket(wvi_ceil_div(g->row_tiles, threads_b));
  v->spare = (int64_t)v->unroll * threads_b != g->row_tiles;
  return wvi_shared_bytes(s->launch->kernel, v, s->card->wave_size) <= SHARED_BYTES;
}

/* The tiles that a loop may have in flight. Each load of each holds a value and an address in registers. */
static int most_streamed(const wvi_kernel *kernel) {
  int loads = 0;
  for (int i = 0; i < kernel->step_count; i++)
    loads += kernel->steps[i].op == WVI_OP_LOAD && (kernel->steps[i].varies & WVI_BY_ELEMENT);
  return wvi_pow2_below(wvi_max(1, wvi_min(8, 32 / wvi_max(loads, 1))));
}

static void choose_threads(const wvi_survey *s, wvi_variant *v, wvi_geometry *g) {
  const wvi_kernel *kernel = s->launch->kernel;
  const int elements = v->tile_a * v->tile_b, tile_bytes = elements * (s->leader ? s->leader->size : 4);
  const int64_t resident = (int64_t)s->card->compute_units * THREADS_PER_UNIT;
  /* A thread should have 64 bytes in flight; but while the card is not full, more threads are better. */
  int tiles = (int)wvi_max(1, wvi_min(wvi_min(64 / tile_bytes, 16), s->max_elements / elements));
  tiles = wvi_pow2_below(tiles);
  const int64_t wanted_b = wvi_ceil_div(g->row_tiles, tiles);

  /* Lanes across rows should cover 128 bytes. Lanes along a row should cover a 32-byte sector. */
  const int64_t lanes_a = wvi_min(wvi_max(128 / tile_bytes, 8), s->card->wave_size);
  const int least_a = v->across_rows ? wvi_pow2_above(wvi_min(g->extents[v->dim_a], lanes_a)) : 1;
  const int least_b = v->across_rows ? 1 : wvi_pow2_below(wvi_min(g->row_tiles, wvi_max(32 / tile_bytes, 1)));
  const int threads_b = (int)wvi_max(wvi_pow2_above(wanted_b), least_b);
  const bool many_rows = v->across_rows && kernel->pass_count == 1 && g->outer_tiles >= resident / 2;
  const int most_b = kernel->pass_count > 1 ? 1024 / least_a : many_rows ? 1 : WVI_BLOCK / least_a;
  if (try_holding(s, v, g, kernel->pass_count > 1 ? (int)wvi_min(threads_b, most_b) : threads_b, least_a) &&
      v->threads_b <= most_b)
    return;

  v->family = WVI_FOLD_STREAMED;
  v->spare = false;
  v->unroll = (uint8_t)wvi_min(tiles, most_streamed(kernel));
  /* Across rows, as few threads share a row as will fill the card. */
  const int64_t needed_b = v->across_rows ? wvi_pow2_above(wvi_ceil_div(resident / 2, g->outer_tiles)) : 1024;
  const int threads = kernel->pass_count > 1 ? wvi_pow2_below(wvi_min(s->card->max_threads, 512)) : WVI_BLOCK;
  const bool narrow_rows = g->extents[v->dim_a] < threads / needed_b;
  v->threads_b = (uint16_t)wvi_min(wvi_min(threads_b, narrow_rows ? threads : needed_b), threads / least_a);
  v->threads_a = (uint16_t)(threads / v->threads_b);
  const int64_t groups = wvi_ceil_div(g->outer_tiles, v->threads_a);
  const int64_t trips = g->row_tiles / ((int64_t)v->threads_b * v->unroll);
  if (kernel->pass_count == 1 && groups <= WVI_MAX_SPLIT_GROUPS)
    g->splits = wvi_max(1, wvi_min(resident / threads / groups, trips / 2));
  v->split = g->splits > 1;
}

void wvi_choose_fold(const wvi_survey *s, wvi_variant *v, wvi_geometry *g) {
  const wvi_kernel *kernel = s->launch->kernel;
  v->dim_a = (uint8_t)(kernel->outer_rank - 1);
  v->dim_b = (int8_t)(s->rank - 1);
  choose_tile(s, v);
  for (;;) {
    g->splits = 1;
    v->split = false;
    wvi_fit_tiles(s, v, g);
    choose_threads(s, v, g);
    if (wvi_shared_bytes(kernel, v, s->card->wave_size) <= SHARED_BYTES) break;
    v->tile_a = (uint8_t)wvi_pow2_below(v->tile_a - 1);
  }
  g->whole_row_tiles = g->row_tiles - (v->ragged_b && kernel->reduced_rank == 1);
  g->blocks = wvi_ceil_div(g->outer_tiles, v->threads_a) * g->splits;
}
