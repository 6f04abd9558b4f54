/* Chooses, writes and launches the kernel of device/scan.inc. */
#include "backend/routines/scan.h"

#include <stdlib.h>

#include "backend/buffer.h"
#include "backend/rocm/choose/traits.h"
#include "backend/rocm/device_code.h"
#include "backend/rocm/module/module.h"
#include "backend/rocm/programs.h"
#include "backend/rocm/write/combiner.h"
#include "backend/rocm/write/source.h"

#define HELD_WORDS 32   /* of states, in a thread */
#define MOST_EFFORT 512 /* of the folds of a thread's states, once each */
#define MOST_TILES 32
#define CHEAP_EFFORT 8        /* of a fold that needs few registers of its own */
#define LONG_ROW 256          /* from here on, a row may start within a run */
#define LARGE (1 << 22)       /* elements, from which a chain holds twice as much, to wait half as often */
#define BYTES_AHEAD (4 << 20) /* of input that a chain asks for before its blocks start */
#define BOARD_START 16        /* 64-bit words, which keep the ticket counter in a cache line of its own */

/* With the combiner, this decides the source. */
typedef struct {
  uint16_t threads_b;
  uint8_t across_rows, tiles, run, chained, reverse, inclusive, rank, wide;
  uint8_t ragged;   /* whether runs may reach beyond a row */
  uint8_t resident; /* the blocks that a compute unit should have registers for, or 0 */
  uint8_t inputs[WV_MAX_PARTS], results[WV_MAX_PARTS]; /* dtypes */
} variant;

typedef struct {
  const wvi_routine_call *call;
  const wvi_scan_params *params;
  const wvi_combiner *combiner;
  wvi_scan_space space;
  variant v;
  int64_t groups, segments;
} scan;

static int threads_a_of(const variant *v) { return WVI_BLOCK / v->threads_b; }

/* The elements of a 16-byte access to the widest operand, or as many as keep every access aligned. Long rows
 * need only be out of line alike in every operand. */
static int longest_run(const scan *s) {
  const wvi_scan_space *space = &s->space;
  if (space->along.strides[WVI_SCAN_RESULT] != 1) return 1;
  uint64_t bits = space->along.size < LONG_ROW ? (uint64_t)space->along.size | 16 : 16;
  for (int p = 0; p < s->combiner->parts; p++) {
    const unsigned size = wvi_dtypes[s->v.inputs[p]].size;
    if (space->along.strides[p] != 1) return 1;
    bits |= 16 / size | 16U / wvi_dtypes[s->v.results[p]].size | (uintptr_t)s->call->inputs[p].data / size;
    for (int d = 0; d < space->rank; d++)
      bits |= (uint64_t)(space->dims[d].strides[p] - space->dims[d].strides[WVI_SCAN_RESULT]);
  }
  return (int)(bits & -bits);
}

static void choose_threads(scan *s, const wvi_card *card) {
  variant *v = &s->v;
  const int64_t length = s->space.along.size;
  const bool waits = length > (int64_t)WVI_BLOCK * HELD_WORDS && length * s->space.rows >= LARGE;
  const int held =
      wvi_pow2_below(wvi_max_i64(1, wvi_min_i64((waits ? 2 : 1) * HELD_WORDS / wvi_state_words(s->combiner),
                                                MOST_EFFORT / wvi_combiner_effort(s->combiner))));
  v->across_rows = s->space.along.strides[WVI_SCAN_RESULT] != 1;
  v->run = (uint8_t)wvi_min_i64(longest_run(s), held);
  v->ragged = length % v->run != 0;
  const int64_t skew = v->ragged && s->space.rows > 1 ? v->run - 1 : 0,
                runs = wvi_ceil_div(length + skew, v->run);
  const int64_t most_tiles = wvi_min_i64(held / v->run, MOST_TILES);
  int64_t threads_b = wvi_pow2_above(wvi_ceil_div(runs, most_tiles));
  if (v->across_rows) {
    /* Enough lanes for a wave, and for 128 bytes. */
    const int lanes =
        (int)wvi_max_i64(card->wave_size, wvi_min_i64(64, 128 / wvi_dtypes[v->results[0]].size));
    threads_b = wvi_min_i64(
        threads_b, WVI_BLOCK / wvi_pow2_above(wvi_min_i64(lanes, s->space.dims[s->space.rank - 1].size)));
  } else {
    /* Enough lanes for whole sectors, while each still has a few runs. */
    threads_b = wvi_max_i64(threads_b, wvi_min_i64(wvi_pow2_above(runs) / 2, v->run > 1 ? 8 : 32));
  }
  v->threads_b = (uint16_t)wvi_min_i64(threads_b, WVI_BLOCK);
  v->tiles = (uint8_t)wvi_min_i64(most_tiles, wvi_pow2_above(wvi_ceil_div(runs, v->threads_b)));
  s->segments = wvi_ceil_div(runs, (int64_t)v->threads_b * v->tiles);
  s->groups = wvi_ceil_div(s->space.rows, threads_a_of(v));
  v->chained = s->segments > 1;
  /* More blocks hide more waiting. */
  if (wvi_combiner_effort(s->combiner) <= CHEAP_EFFORT && wvi_state_words(s->combiner) <= 2)
    v->resident = v->tiles * v->run * wvi_state_words(s->combiner) > HELD_WORDS ? 2
                  : v->run > 1 && !v->ragged                                    ? 4
                                                                                : 3;
}

static bool needs_wide(const scan *s, const wvi_card *card) {
  const int64_t limit = INT32_MAX - (1 << 16), blocks = s->groups * s->segments;
  for (int i = 0; i <= WVI_SCAN_RESULT; i++) {
    int64_t reach = llabs(s->space.along.strides[i]) * (s->space.along.size - 1);
    for (int d = 0; d < s->space.rank; d++)
      reach += llabs(s->space.dims[d].strides[i]) * (s->space.dims[d].size - 1);
    if (reach > limit) return true;
  }
  return card->max_blocks < 65536 || wvi_grid_for(card, blocks, WVI_BLOCK) < blocks;
}

static void write_part(wvi_text *text, const variant *v, const wvi_combiner *c, int part) {
  const wv_dtype type = wvi_part_type(c, part), loaded = (wv_dtype)wvi_dtypes[v->inputs[part]].compute;
  wvi_line(text, "#define PART %d\n#define T %s", part, wvi_compute_type((int)type));
  wvi_line(text, "#define INPUT %s\n#define INPUT_SIZE %d", wvi_storage_type(v->inputs[part]),
           wvi_dtypes[v->inputs[part]].size);
  wvi_line(text, "#define OUTPUT %s\n#define OUTPUT_SIZE %d", wvi_storage_type(v->results[part]),
           wvi_dtypes[v->results[part]].size);
  wvi_line(text, "#define CONVERT(a) (%s)",
           loaded == type ? "a" : wvi_cast_expression(loaded, type, "(a)").s);
  wvi_paste(text, wvi_scan_part_code);
}

static wvi_expression write_scan(wvi_text *text, const wvi_recipe *recipe, const wvi_card *card) {
  const variant *v = recipe->key;
  const wvi_combiner *c = recipe->second_key;
  const bool one_op = c->parts == 1 && c->step_count == 3;
  const wvi_expression name =
      wvi_format("scan_%s_%s_%s_%s_%dx%d_v%d%s%s", v->across_rows ? "cols" : "rows",
                 one_op ? wvi_ops[c->steps[2].op].name : "combine", wvi_storage_type(v->inputs[0]),
                 wvi_compute_type((int)wvi_part_type(c, 0)), threads_a_of(v), v->threads_b, v->run,
                 v->chained ? "_chained" : "", v->wide ? "_wide" : "");
  wvi_used_ops used = {0};
  wvi_note_steps(&used, c->steps, c->step_count);
  for (int p = 0; p < c->parts; p++) {
    const wvi_dtype_info *input = &wvi_dtypes[v->inputs[p]];
    used.types[input->compute] = used.types[wvi_dtypes[input->compute].real] = true;
  }
  /* With less effort, a compiler keeps every tile's shuffled words in registers until the stores. */
  wvi_paste(text, WVI_OPTIMIZE_FULLY);
  if (v->resident) wvi_line(text, "#define RESIDENT_BLOCKS %d", v->resident);
  wvi_write_utils(text, card, v->wide);
  wvi_write_used_ops(text, card, &used);
  wvi_write_combiner(text, c, "op");
  wvi_line(text, "#define PARTS %d\n#define RANK %d\n#define CONSTANT_WORDS %d", c->parts, v->rank,
           wvi_constant_words(c));
  wvi_line(
      text,
      "#define THREADS_A %d\n#define THREADS_B %d\n#define ACROSS_ROWS %d\n#define TILES %d\n#define RUN %d",
      threads_a_of(v), v->threads_b, v->across_rows, v->tiles, v->run);
  wvi_line(text, "#define REVERSE %d\n#define INCLUSIVE %d\n#define CHAINED %d\n#define BOARD_START %d",
           v->reverse, v->inclusive, v->chained, BOARD_START);
  wvi_line(text, "#define RAGGED %d", v->ragged);
  wvi_paste(text, wvi_scan_space_code);
  wvi_expression calls = {""};
  for (int p = 0; p < c->parts; p++) {
    write_part(text, v, c, p);
    calls = wvi_format("%s%s f##%d(__VA_ARGS__)", calls.s, p ? "," : "", p);
  }
  wvi_line(text, "#define EACH_PART(f, ...)%s", calls.s);
  wvi_paste(text, wvi_scan_code);
  wvi_line(text, "KERNEL(THREADS) %s(arguments args) { scan_blocks(&args); }", name.s);
  return name;
}

static int64_t blocks_ahead(const scan *s) {
  int64_t size = wvi_dtypes[s->v.inputs[0]].size;
  for (int p = 1; p < s->combiner->parts; p++) size += wvi_dtypes[s->v.inputs[p]].size;
  return BYTES_AHEAD / (size * WVI_BLOCK * s->v.tiles * s->v.run);
}

static void pack(const scan *s, const void *board, uint32_t grid, wvi_arguments *out) {
  const wvi_scan_space *space = &s->space;
  const int parts = s->combiner->parts;
  for (int p = 0; p < parts; p++) wvi_put_bytes(out, (const void *)&s->call->inputs[p].data, sizeof(void *));
  for (int p = 0; p < parts; p++) wvi_put_bytes(out, (const void *)&s->call->outputs[p].data, sizeof(void *));
  wvi_put_bytes(out, (const void *)&board, sizeof board);
  const int64_t counts[] = {space->along.size, space->rows, s->groups * s->segments, grid, blocks_ahead(s)};
  for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) wvi_put_index(out, counts[i]);
  for (int p = 0; p <= parts; p++) wvi_put_index(out, space->along.strides[p < parts ? p : WVI_SCAN_RESULT]);
  for (int p = 0; p <= parts; p++)
    for (int d = 0; d < space->rank; d++)
      wvi_put_index(out, space->dims[d].strides[p < parts ? p : WVI_SCAN_RESULT]);
  wvi_put_extent(out, s->groups);
  wvi_put_extent(out, s->segments);
  for (int d = 0; d < space->rank; d++) wvi_put_extent(out, space->dims[d].size);
  wvi_put_constants(out, s->combiner, s->params->folding.constants);
  wvi_finish_arguments(out);
}

/* The zeroed board of a chained scan. */
static wv_status make_board(wvi_device *device, const scan *s, wvi_buffer **out_board) {
  int64_t entries = 1;
  for (int64_t count = s->segments; count > 1; count = wvi_ceil_div(count, s->v.threads_b)) entries += count;
  const int64_t words =
      BOARD_START + entries * s->groups * threads_a_of(&s->v) * wvi_state_words(s->combiner);
  const int64_t count = 2 * words, dense = 1, still = 0;
  uint32_t *zeros = NULL;
  WVI_TRY(wvi_gpu_counters((wvi_gpu *)device, &zeros));
  WVI_TRY(wvi_buffer_create(device, (size_t)words * sizeof(uint64_t), out_board));
  return wvi_copy_tensor(device, &(wvi_tensor){(*out_board)->memory, WV_UINT32, 1, &count, &dense},
                         &(wvi_tensor){zeros, WV_UINT32, 1, &count, &still});
}

/* The module folds in no fixed order, which only integers can bear. One block's work is not worth its
 * launches. */
static bool suits_module(const scan *s) {
  const wv_dtype from = s->call->inputs[0].dtype, to = s->call->outputs->dtype;
  const wvi_op op = s->params->primitive;
  if (op == WVI_OP_COMBINE || wvi_is_inexact(from) || wvi_is_inexact(to) || to == WV_BOOL) return false;
  return s->space.rows == 1 && s->v.chained && s->space.along.size <= INT32_MAX &&
         (from == to || op == WVI_OP_ADD || op == WVI_OP_MULTIPLY);
}

static wv_status scan_by_module(wvi_gpu *gpu, const scan *s) {
  static const uint8_t folds[WVI_OP_WHERE] = {[WVI_OP_ADD] = WVI_OP_SUM,
                                              [WVI_OP_MULTIPLY] = WVI_OP_PROD,
                                              [WVI_OP_MAXIMUM] = WVI_OP_MAX,
                                              [WVI_OP_MINIMUM] = WVI_OP_MIN};
  const wvi_scan_dim *along = &s->space.along;
  const wvi_tensor *in = &s->call->inputs[0], *out = s->call->outputs;
  return wvi_module_scan(
      gpu, (wvi_op)folds[s->params->primitive],
      &(wvi_tensor){in->data, in->dtype, 1, &along->size, along->strides},
      &(wvi_tensor){out->data, out->dtype, 1, &along->size, &along->strides[WVI_SCAN_RESULT]},
      s->params->reverse, s->params->inclusive);
}

wv_status wvi_gpu_scan(wvi_device *device, const wvi_routine_call *call) {
  wvi_gpu *gpu = (wvi_gpu *)device;
  const wvi_scan_params *params = (const wvi_scan_params *)call->params;
  scan s = {.call = call, .params = params, .combiner = wvi_combiner_of(&params->folding)};
  wvi_scan_space_of(call, &s.space);
  s.v = (variant){.reverse = params->reverse, .inclusive = params->inclusive, .rank = (uint8_t)s.space.rank};
  for (int p = 0; p < s.combiner->parts; p++) {
    s.v.inputs[p] = (uint8_t)call->inputs[p].dtype;
    s.v.results[p] = (uint8_t)params->dtypes[p];
  }
  choose_threads(&s, &gpu->card);
  if (suits_module(&s) && wvi_module_of(gpu)) return scan_by_module(gpu, &s);
  s.v.wide = needs_wide(&s, &gpu->card);

  const wvi_loaded_kernel *kernel = NULL;
  WVI_TRY(wvi_gpu_find(
      gpu, &(wvi_recipe){write_scan, &s.v, s.combiner, sizeof s.v, wvi_combiner_bytes(s.combiner)}, 1,
      &kernel));
  wvi_buffer *board = NULL;
  wv_status status = s.v.chained ? make_board(device, &s, &board) : WV_OK;
  if (status == WV_OK) {
    const uint32_t grid = wvi_grid_for(&gpu->card, s.groups * s.segments, WVI_BLOCK);
    wvi_arguments arguments = {.wide = s.v.wide};
    pack(&s, board ? board->memory : NULL, grid, &arguments);
    status = wvi_gpu_queue(gpu, kernel, grid, WVI_BLOCK, arguments.bytes, arguments.size);
  }
  wvi_buffer_release(board);
  return status;
}
