/* The variant of a kernel with folds. */
#include <stdlib.h>

#include "backend/rocm/choose/traits.h"
#include "backend/rocm/write/combiner.h"

/* The registers that a held row may take in each thread. 1024 threads have 64 each on some cards. */
#define HELD_WORDS 48

/* Rows are split until each compute unit has this many threads. */
#define THREADS_PER_UNIT 2048

/* What each thread should fold by itself before it merges with others. */
#define MIN_TILES_EACH 4

/* The registers that a thread may give to its rows' states, and to what it loads for each row. */
#define STATE_BYTES 64
#define ROW_LOAD_BYTES 256

/* Threads wait at barriers between passes, and small blocks overlap those waits best. */
#define HELD_BLOCK 128

/* With more, merging them takes a held row longer than its loads. */
#define FEW_FOLDS 2

/* From this length on, the way that a row's result is written does not matter. */
#define LONG_ROW 512

/* A launch within these takes little longer than the wait for its first load. */
#define SLIGHT_POINTS 16384
#define SLIGHT_ROWS 2048

/* Memory moves in sectors, and a cache line is the most that one access of a wave should span. */
#define SECTOR_BYTES 32
#define LINE_BYTES 128

/* The rows of a thread's tile: at most, if they interleave in memory; otherwise; and if all read the same
 * elements. */
#define MAX_PACKED_ROWS 16
#define MAX_TILE_ROWS 8
#define MAX_SHARING_ROWS 4

/* From so many rows on, lanes across them fill a block's waves many times over. */
#define MANY_ROWS 1024

/* Fewer lanes across rows cannot fill a sector, and more along a short row cost more shuffles than they save.
 */
#define FEW_LANES 8

/* The tiles of one turn of a loop. More only lengthen the code. */
#define MAX_UNROLL 8

/* The threads of a block: on any card, and where a row is streamed in several passes, whose registers that
 * leaves. */
#define MAX_BLOCK 1024
#define STREAMING_BLOCK 512

/* The LDS that goes to other uses than merging. */
#define OTHER_SHARED_BYTES 64

/* A slight launch has one wave of any card for each row, or else a block; with few tiles, or else many. */
#define WIDEST_WAVE 64
#define FEW_TILES 4
#define MANY_TILES 16

/* The elements of a row that a thread scans by itself. */
#define SCANNED_TILE 4

static bool has_arg_fold(const wvi_kernel *kernel) {
  for (int i = 0; i < kernel->step_count; i++)
    if (kernel->steps[i].op == WVI_OP_ARGMAX || kernel->steps[i].op == WVI_OP_ARGMIN) return true;
  return false;
}

static int fold_count(const wvi_kernel *kernel) {
  int count = 0;
  for (int i = 0; i < kernel->step_count; i++) count += wvi_op_is_fold(kernel->steps[i].op);
  return count;
}

int wvi_fold_state_bytes(const wvi_kernel *kernel, const wvi_step *fold, bool wide) {
  if (fold->op == WVI_OP_COMBINE)
    return wvi_step_part(fold) ? 0 : 4 * wvi_state_words(wvi_step_combiner(kernel, fold, NULL));
  const int element = (int)wvi_max_i64(wvi_dtypes[kernel->steps[fold->arg[0]].type].size, 4);
  if (fold->op == WVI_OP_ARGMAX || fold->op == WVI_OP_ARGMIN)
    return element == 4 && !wide ? 8 : (int)wvi_max_i64(element, 8) + 8;
  return fold->op == WVI_OP_SUM_EXP ? 2 * element : (int)wvi_max_i64(wvi_dtypes[fold->type].size, 4);
}

int wvi_shared_bytes(const wvi_kernel *kernel, const wvi_variant *v, int wave_size) {
  const int threads = wvi_variant_threads(v);
  const int states = v->threads_b == 1 ? 0 : v->across_rows ? threads * v->tile_a : threads / wave_size;
  int64_t bytes = 0;
  for (int i = 0; i < kernel->step_count; i++) {
    const wvi_step *step = &kernel->steps[i];
    if (wvi_op_is_fold(step->op))
      bytes = wvi_max_i64(bytes, (int64_t)states * wvi_fold_state_bytes(kernel, step, v->wide));
    if (wvi_op_is_scan(step->op)) bytes = wvi_max_i64(bytes, (int64_t)states * wvi_dtypes[step->type].size);
    if (step->op == WVI_OP_STORE && v->access[step->slot].staged)
      bytes = wvi_max_i64(bytes, (int64_t)threads * v->tile_a * v->tile_b * wvi_dtypes[step->stored].size);
  }
  return (int)bytes;
}

static bool fits_shared(const wvi_launch_traits *s, const wvi_variant *v) {
  return wvi_shared_bytes(s->launch->kernel, v, s->card->wave_size) + OTHER_SHARED_BYTES <=
         s->card->shared_bytes;
}

static int64_t row_length(const wvi_launch_traits *s) {
  int64_t length = 1;
  for (int d = s->launch->kernel->outer_rank; d < s->rank; d++) length *= s->launch->sizes[d];
  return length;
}

/* The most rows that a thread may take, with `state_bytes` of registers for their folds. Writing many results
 * at once does not coalesce, which matters if the rows are short. */
static int most_rows(const wvi_launch_traits *s, const wvi_variant *v, int state_bytes) {
  const wvi_kernel *kernel = s->launch->kernel;
  const bool is_short = row_length(s) < LONG_ROW;
  int states = 0, loaded = 0, most = MAX_PACKED_ROWS;
  for (int i = 0; i < kernel->step_count; i++) {
    const wvi_step *step = &kernel->steps[i];
    if (wvi_op_is_fold(step->op)) states += wvi_fold_state_bytes(kernel, step, v->wide);
    if (step->varies != WVI_BY_ROW) continue;
    if (wvi_op_reads(step->op)) loaded += wvi_dtypes[step->type].size;
    if (step->op == WVI_OP_STORE && is_short)
      most = (int)wvi_min_i64(most, SECTOR_BYTES / wvi_dtypes[step->stored].size);
  }
  return (int)wvi_max_i64(1, wvi_min_i64(most, wvi_min_i64(state_bytes / wvi_max_i64(states, 1),
                                                           ROW_LOAD_BYTES / wvi_max_i64(loaded, 1))));
}

/* The elements that a thread can hold: what the first pass loads, and one value carried from pass to pass. */
static int most_held(const wvi_launch_traits *s) {
  const wvi_kernel *kernel = s->launch->kernel;
  int bytes = 0, widest = 4;
  for (int i = 0; i < s->count; i++)
    if (s->operands[i].major && wvi_op_reads(s->operands[i].step->op)) bytes += s->operands[i].size;
  for (int i = 0; i < kernel->step_count; i++)
    if (kernel->steps[i].varies & WVI_BY_ELEMENT)
      widest = (int)wvi_max_i64(widest, wvi_dtypes[kernel->steps[i].type].size);
  if (kernel->pass_count > 1) bytes = (int)wvi_max_i64(bytes + 2, widest * 3 / 2);
  return (int)wvi_min_i64(s->max_elements, HELD_WORDS * 4 / wvi_max_i64(bytes, 1));
}

/* Whether a load by element goes along one outer dimension, and stays in place along another. */
static bool reads_along(const wvi_launch_traits *s, int moving, int still) {
  for (const wvi_operand_traits *o = s->operands; o < s->operands + s->count; o++)
    if (o->step->op == WVI_OP_LOAD && o->step->varies & WVI_BY_ELEMENT && o->operand->strides[moving] &&
        !o->operand->strides[still])
      return true;
  return false;
}

/* In a fold over all pairs of two sets, such as of distances, neighbouring threads share the items of one
 * set, and a thread takes several of those for each item of the other. That spares most of the loads. */
static void share_among_pairs(const wvi_launch_traits *s, wvi_variant *v) {
  const int last = v->dim_a, other = last - 1;
  if (other < 0 || s->points < WVI_LARGE || s->launch->kernel->pass_count > 1 ||
      !reads_along(s, last, other) || !reads_along(s, other, last))
    return;
  const int most = (int)wvi_min_i64(wvi_min_i64(most_rows(s, v, STATE_BYTES), MAX_SHARING_ROWS),
                                    s->max_elements / v->tile_b);
  if (most < 2) return;
  v->dim_a = (uint8_t)other;
  v->tile_a = (uint8_t)(s->launch->sizes[other] <= most ? s->launch->sizes[other] : wvi_pow2_below(most));
}

/* Decides the tile, and whether lanes go across rows, from where the leading operand is dense. */
static void choose_tile(const wvi_launch_traits *s, wvi_variant *v) {
  const wvi_kernel *kernel = s->launch->kernel;
  const int64_t size_a = s->launch->sizes[v->dim_a], size_b = s->launch->sizes[v->dim_b];
  if (!s->leader) return;
  const int64_t *strides = s->leader->operand->strides;
  const int64_t stride_a = llabs(strides[v->dim_a]), stride_b = llabs(strides[v->dim_b]);
  const int64_t thin = s->points >= WVI_LARGE ? wvi_min_i64(WVI_THIN, s->max_elements) : 0;
  const int size = s->leader->size;

  const int rows = wvi_pow2_below(wvi_min_i64(most_rows(s, v, STATE_BYTES), MAX_TILE_ROWS));

  if (!(s->leader->step->varies & WVI_BY_ROW) && size_a >= MANY_ROWS) {
    /* Every row reads the same elements, so a wave loads each once and a thread uses it for several rows. */
    v->across_rows = true;
    v->tile_a = (uint8_t)wvi_min_i64(wvi_min_i64(MAX_SHARING_ROWS, rows), wvi_pow2_below(s->max_elements));
  } else if (stride_a && (stride_a < stride_b || !stride_b)) {
    v->across_rows = true;
    /* A few rows that interleave are taken together. An odd number has no good alternative. */
    const int together = most_rows(s, v, size_a % 2 ? 2 * STATE_BYTES : STATE_BYTES);
    if (size_a <= wvi_min_i64(thin, together) && stride_a == 1 && stride_b == size_a &&
        size_a * size < LINE_BYTES / 2) {
      v->tile_a = (uint8_t)size_a;
      v->tile_b = (uint8_t)wvi_packing(s, size_a, size, wvi_pow2_below(size_b));
    } else {
      /* Between passes a thread merges each of its rows with other threads, so it had better have few. */
      const int64_t most = kernel->pass_count > 1 ? wvi_min_i64(rows, wvi_max_i64(4 / size, 1)) : rows;
      v->tile_a =
          (uint8_t)wvi_min_i64(wvi_min_i64(wvi_run_length(s, v->dim_a), most), wvi_pow2_above(size_a));
    }
  } else if (kernel->reduced_rank == 1 && size_b <= thin && stride_b == 1 && stride_a == size_b &&
             size_b * size < LINE_BYTES) {
    v->tile_b = (uint8_t)size_b;
    const int together = most_rows(s, v, 2 * STATE_BYTES);
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a launch has no empty dimension */
    v->tile_a =
        (uint8_t)wvi_packing(s, size_b, size, (int)wvi_min_i64(together, LINE_BYTES / (size_b * size)));
  } else {
    v->tile_b = (uint8_t)wvi_min_i64(wvi_run_length(s, v->dim_b), wvi_pow2_above(size_b));
    /* Short runs with other rows between them. */
    v->across_rows = kernel->reduced_rank > 1 && size_b * size <= SECTOR_BYTES && stride_a &&
                     stride_a < llabs(strides[v->dim_b - 1]);
    if (v->across_rows && size_b <= thin) v->tile_b = (uint8_t)size_b;
    if (!v->across_rows) share_among_pairs(s, v);
  }
  /* A place in the row follows from the tile's number only if no tile before it is short. */
  if (kernel->reduced_rank > 1 && size_b % v->tile_b && has_arg_fold(kernel)) v->tile_b = 1;
}

/* Tiles for each thread come in four sizes for each doubling, so that few kernels serve all lengths. In a
 * small launch, such as attention to a growing cache, idle tiles cost nothing, and there is one size. */
static int bucket_step(const wvi_launch_traits *s, int64_t tiles) {
  return (int)wvi_max_i64(wvi_pow2_above(tiles) / (s->points < WVI_LARGE ? 2 : 8), 1);
}

static int bucket(const wvi_launch_traits *s, int64_t tiles) {
  return (int)(wvi_ceil_div(wvi_min_i64(tiles, 1 << 20), bucket_step(s, tiles)) * bucket_step(s, tiles));
}

static int tile_bytes(const wvi_launch_traits *s, const wvi_variant *v) {
  return v->tile_a * v->tile_b * (s->leader ? s->leader->size : 4);
}

/* How many tiles a thread should load at once, within its registers and the size of the code. */
static int tiles_in_flight(const wvi_launch_traits *s, const wvi_variant *v) {
  const int elements = v->tile_a * v->tile_b;
  int words = 0;
  for (int i = 0; i < s->count; i++)
    if (wvi_op_reads(s->operands[i].step->op) && s->operands[i].step->varies & WVI_BY_ELEMENT)
      words += wvi_words_for(elements, s->operands[i].step->stored);
  /* Across rows there are fewer threads, and each stretch costs some work for every row. */
  const bool across = v->across_rows && v->tile_b == 1 && s->leader && s->leader->major;
  const int wanted = (across ? 2 : 1) * WVI_BYTES_IN_FLIGHT / tile_bytes(s, v);
  return wvi_pow2_below(wvi_max_i64(
      1, wvi_min_i64(wanted, wvi_min_i64(s->max_elements / elements, HELD_WORDS / wvi_max_i64(words, 1)))));
}

/* The lanes that go across rows: enough for a cache line. In a large launch, a number that wastes few of
 * them.
 */
static int lanes_across(const wvi_launch_traits *s, const wvi_variant *v, const wvi_geometry *g) {
  const int64_t tiles = g->extents[v->dim_a];
  const int64_t lanes =
      wvi_min_i64(wvi_max_i64(LINE_BYTES / tile_bytes(s, v), FEW_LANES), s->card->wave_size);
  if (s->points < WVI_LARGE || tiles > 8 * lanes) return wvi_pow2_above(wvi_min_i64(tiles, lanes));
  return (int)wvi_ceil_div(tiles, wvi_max_i64(tiles / lanes, 1));
}

/* The lanes that go along a row, at least: enough for a sector, but few, since they cost shuffles. */
static int lanes_along(const wvi_launch_traits *s, const wvi_variant *v, const wvi_geometry *g) {
  return wvi_pow2_below(
      wvi_max_i64(1, wvi_min_i64(wvi_min_i64(g->row_tiles / 2, SECTOR_BYTES / tile_bytes(s, v)), FEW_LANES)));
}

/* Stores of whole short rows would each write a part of many cache lines. */
static void stage_stores(const wvi_launch_traits *s, wvi_variant *v) {
  if (s->rank > 2 || v->across_rows || v->threads_b > 1) return;
  for (int i = 0; i < s->count; i++) {
    const wvi_operand_traits *o = &s->operands[i];
    wvi_access *access = &v->access[i];
    if (o->step->op != WVI_OP_STORE || access->mode != WVI_ALIGNED || !access->along_b ||
        v->tile_b != s->launch->sizes[1] || o->operand->strides[0] != v->tile_b ||
        (v->tile_a > 1 && !access->packed))
      continue;
    access->staged = v->tile_a * v->tile_b * o->size > 16 && wvi_is_aligned(s, o, ~0U, 16);
    if (!fits_shared(s, v)) access->staged = false;
  }
}

/* Every thread of a row repeats the row's own steps and merges. This gives a row fewer threads until their
 * elements outweigh that, as long as there are enough rows to fill the card. */
static int spare_row_work(const wvi_launch_traits *s, const wvi_variant *v, const wvi_geometry *g,
                          int threads_b) {
  const int64_t resident = (int64_t)s->card->compute_units * THREADS_PER_UNIT;
  while (threads_b * tile_bytes(s, v) > 2 * SECTOR_BYTES && threads_b > 1 &&
         g->outer_tiles * threads_b >= 4 * resident &&
         row_length(s) * s->effort < 2 * (int64_t)threads_b * s->row_effort)
    threads_b /= 2;
  return threads_b;
}

static bool choose_held(const wvi_launch_traits *s, wvi_variant *v, const wvi_geometry *g) {
  const int lanes_a = v->across_rows ? lanes_across(s, v, g) : 1;
  const int most_tiles = (int)wvi_max_i64(1, most_held(s) / (v->tile_a * v->tile_b));
  /* Merging across rows is costly, so there as few threads as possible share a row. */
  const int wanted = wvi_pow2_above(wvi_ceil_div(g->row_tiles, tiles_in_flight(s, v)));
  int threads_b = v->across_rows ? 1 : (int)wvi_min_i64(wvi_max_i64(wanted, lanes_along(s, v, g)), WVI_BLOCK);
  /* Fewer threads with more tiles each merge less often, and leave fewer lanes idle. */
  if (threads_b > s->card->wave_size && s->points / row_length(s) >= MANY_ROWS &&
      (fold_count(s->launch->kernel) > FEW_FOLDS || g->row_tiles % threads_b))
    threads_b = (int)wvi_max_i64(s->card->wave_size, wvi_min_i64(wanted / 4, WVI_BLOCK));
  if (!v->across_rows) threads_b = spare_row_work(s, v, g, threads_b);
  while (bucket(s, wvi_ceil_div(g->row_tiles, threads_b)) > most_tiles && threads_b <= MAX_BLOCK)
    threads_b *= 2;
  if (threads_b * lanes_a > wvi_min_i64(s->card->max_threads, MAX_BLOCK)) return false;
  const int tiles = bucket(s, wvi_ceil_div(g->row_tiles, threads_b));
  if (v->across_rows && s->points >= WVI_LARGE) threads_b = (int)wvi_ceil_div(g->row_tiles, tiles);
  v->family = WVI_FOLD_HELD;
  v->threads_b = (uint16_t)threads_b;
  v->threads_a = (uint16_t)(lanes_a * wvi_max_i64(1, HELD_BLOCK / (threads_b * lanes_a)));
  v->unroll = (uint8_t)tiles;
  const int64_t beyond = tiles - g->row_tiles / threads_b;
  v->spare = (uint8_t)(beyond ? wvi_max_i64(beyond, bucket_step(s, tiles)) : 0);
  stage_stores(s, v);
  return fits_shared(s, v);
}

static void choose_streamed(const wvi_launch_traits *s, wvi_variant *v, wvi_geometry *g) {
  const bool one_pass = s->launch->kernel->pass_count == 1;
  /* A thread with many rows has many registers, and much to merge. */
  const int64_t resident = (int64_t)s->card->compute_units * THREADS_PER_UNIT / (v->tile_a > 1 ? 2 : 1);
  /* The states of more threads might not fit in LDS. */
  const int threads = one_pass || s->launch->kernel->combiner_room
                          ? WVI_BLOCK
                          : wvi_pow2_below(wvi_min_i64(s->card->max_threads, STREAMING_BLOCK));
  const int lanes_a = v->across_rows ? lanes_across(s, v, g) : 1;
  int64_t threads_b = wvi_pow2_below(wvi_max_i64(1, g->row_tiles / MIN_TILES_EACH));
  if (!v->across_rows)
    threads_b = wvi_max_i64(threads_b, lanes_along(s, v, g));
  else if (g->extents[v->dim_a] >= threads) /* as few threads share a row as will fill the card */
    threads_b = wvi_min_i64(threads_b, wvi_pow2_above(wvi_ceil_div(resident, g->outer_tiles)));

  threads_b = wvi_min_i64(threads_b, threads / lanes_a);
  v->family = WVI_FOLD_STREAMED;
  v->threads_b = (uint16_t)threads_b;
  v->threads_a = (uint16_t)(threads / (threads_b * lanes_a) * lanes_a);
  v->unroll = (uint8_t)wvi_min_i64(wvi_min_i64(tiles_in_flight(s, v), MAX_UNROLL),
                                   wvi_pow2_below(wvi_max_i64(1, g->whole_row_tiles / threads_b)));
  v->spare = g->row_tiles % (threads_b * v->unroll) != 0;

  const int64_t groups = wvi_ceil_div(g->outer_tiles, v->threads_a), each = g->row_tiles / threads_b;
  if (one_pass)
    g->splits = wvi_max_i64(1, wvi_min_i64(wvi_min_i64(resident / threads, WVI_MAX_SPLIT_BLOCKS) / groups,
                                           each / (2 * (int64_t)MIN_TILES_EACH)));
  v->split = g->splits > 1;
}

/* Rows of a slight launch have three variants for all lengths, so that a row which grows a step at a time, as
 * attention's does, seldom needs a new kernel. */
static bool choose_slight(const wvi_launch_traits *s, wvi_variant *v, wvi_geometry *g) {
  const wvi_kernel *kernel = s->launch->kernel;
  const int64_t length = row_length(s);
  /* A lone row of a round length is a norm's, which does not grow and gains from whole runs. */
  if (s->points == length && length % WIDEST_WAVE == 0) return false;
  const int threads = length <= (int64_t)FEW_TILES * WIDEST_WAVE ? WIDEST_WAVE : WVI_BLOCK,
            tiles = length <= (int64_t)FEW_TILES * WVI_BLOCK ? FEW_TILES : MANY_TILES;
  if (s->points > SLIGHT_POINTS || s->points > SLIGHT_ROWS * length || kernel->pass_count < 2 ||
      kernel->reduced_rank > 1 || length > (int64_t)threads * tiles || tiles > most_held(s))
    return false;
  wvi_fit_tiles(s, v, g);
  g->whole_row_tiles = g->row_tiles;
  v->family = WVI_FOLD_HELD;
  v->threads_b = (uint16_t)threads;
  v->unroll = v->spare = (uint8_t)tiles;
  g->blocks = g->outer_tiles;
  return true;
}

/* The tile and the threads of a row fix the order of a scan, so they follow from its length alone. */
static void choose_scanning(const wvi_launch_traits *s, wvi_variant *v, wvi_geometry *g) {
  v->tile_b = SCANNED_TILE;
  while (row_length(s) % v->tile_b) v->tile_b /= 2; /* so that rows start with whole tiles */
  wvi_fit_tiles(s, v, g);
  g->whole_row_tiles = g->row_tiles;
  const int threads = (int)wvi_min_i64(
      wvi_pow2_above(wvi_ceil_div(g->row_tiles, v->tile_b > 1 ? FEW_TILES : MAX_UNROLL)), WVI_BLOCK);
  v->family = WVI_FOLD_HELD;
  v->threads_b = (uint16_t)wvi_max_i64(threads, FEW_TILES);
  v->threads_a = (uint16_t)wvi_max_i64(1, HELD_BLOCK / v->threads_b);
  v->unroll = (uint8_t)wvi_ceil_div(g->row_tiles, v->threads_b);
  v->spare = g->row_tiles % v->threads_b != 0;
  g->blocks = wvi_ceil_div(g->outer_tiles, v->threads_a);
}

void wvi_choose_fold(const wvi_launch_traits *s, wvi_variant *v, wvi_geometry *g) {
  const wvi_kernel *kernel = s->launch->kernel;
  v->dim_a = (uint8_t)(kernel->outer_rank - 1);
  v->dim_b = (int8_t)(s->rank - 1);
  if (wvi_kernel_scans(kernel)) {
    choose_scanning(s, v, g);
    return;
  }
  if (choose_slight(s, v, g)) return;
  choose_tile(s, v);
  for (;;) {
    g->splits = 1;
    v->split = false;
    wvi_fit_tiles(s, v, g);
    g->whole_row_tiles = g->row_tiles - (v->ragged_b && kernel->reduced_rank == 1);
    /* Such as a pool's, for which a loop would cost more than the loads. */
    const bool is_window =
        s->points >= WVI_LARGE && v->across_rows && kernel->reduced_rank > 1 && row_length(s) <= WVI_THIN;
    if ((kernel->pass_count > 1 || g->row_tiles == 1 || is_window) && choose_held(s, v, g)) break;
    choose_streamed(s, v, g);
    if (fits_shared(s, v)) break;
    v->tile_a = (uint8_t)wvi_pow2_below(v->tile_a - 1);
  }
  g->blocks = wvi_ceil_div(g->outer_tiles, v->threads_a) * g->splits;
}
