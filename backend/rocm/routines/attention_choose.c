/* Which kernels make an attention or its gradients, and their launches. */
#include "backend/rocm/kernel_utils.h"
#include "backend/rocm/routines/attention.h"
#include "backend/rocm/routines/matmul.h"
#include "base/integers.h"

enum { THREADS = 256, MOST_COLUMNS = 256 };

/* Of a thread's 256 registers, what its tiles may take; AMD's compiler needs more for the rest. With
 * FEW_REGISTERS, two blocks of THREADS fit a unit. */
#define TILE_REGISTERS(card) ((card)->nvidia ? 224 : 180)
#define FEW_REGISTERS 96
#define RDNA_RESERVE 36 /* for the gradients of wide heads, its compiler needs more still */

/* Blocks may share a tile. More parts, or shorter ones of a gradient, would take long to merge. */
#define MOST_PARTS 64
#define LEAST_KEY_STEPS 8
#define KEY_ROUNDS 4

#define OTHER_LDS_BYTES 2048 /* beside the panels */

static int64_t longest_line(const wvi_attention *a) { return wvi_max_i64(a->width, a->value_width); }

static int result_count(const wvi_attention_variant *v) { return __builtin_popcount(v->makes); }

/* The products of own and other lines in a step. */
static int product_count(const wvi_attention_variant *v) {
  return v->makes & (WVI_MAKES_QUERIES | WVI_MAKES_KEYS) ? 2 : 1;
}

/* Sums, scores, own lines, the other lines that are on their way, and the addresses of their masks. */
static int unit_registers(const wvi_attention_variant *v, const wvi_card *card) {
  const int elements = v->columns * result_count(v) + v->others * product_count(v);
  const int held = v->holds ? product_count(v) * v->columns / (v->units == '3' ? 1 : 2) : 0;
  const int mask_rows = !v->mask ? 0 : wvi_owns_keys(v) ? v->others / 2 : card->nvidia ? 24 : 0;
  return (v->own_tile * (elements + held) + v->others * v->columns) / (v->waves * card->wave_size) +
         mask_rows;
}

static int lds_bytes(const wvi_attention_variant *v, int stages) {
  return stages * 4 * v->others * (v->columns + 8) + OTHER_LDS_BYTES;
}

static bool fits(const wvi_attention_variant *v, const wvi_card *card) {
  const bool is_wide_gradient = v->makes != WVI_MAKES_RESULT && v->columns > 128;
  const int reserve = is_wide_gradient && !card->nvidia && card->wave_size == 32 ? RDNA_RESERVE : 0;
  /* For CDNA, the compiler puts the scaled sums of float16 in scratch memory if a step is this short. */
  if (is_wide_gradient && v->units == 'm' && v->dtype == WV_FLOAT16 && v->others == 16) return false;
  return unit_registers(v, card) + reserve <= TILE_REGISTERS(card) && lds_bytes(v, 1) <= card->shared_bytes;
}

/* It gives up in turn what matters least. False if even the last is too much. */
static bool choose_units(const wvi_attention *a, const wvi_card *card, wvi_attention_variant *v) {
  const int64_t lines = wvi_owns_keys(v) ? a->n : a->rows;
  v->columns = (uint16_t)(wvi_ceil_div(longest_line(a), 32) * 32);
  v->is_full = wvi_min_i64(a->width, a->value_width) == v->columns;
  /* Two blocks of four waves keep a unit busier than one of eight, but each fetches all the other lines.
   * AMD's compiler runs out of registers with those, and with a backward pass that takes 64 other lines. */
  if (v->columns <= (lines <= 64 ? 128 : card->nvidia ? 64 : 0)) v->waves = 4;
  const uint8_t strip = (uint8_t)(16 * v->waves);
  v->own_tile = lines > strip ? 128 : strip;
  const uint8_t most_others = card->nvidia || v->makes == WVI_MAKES_RESULT ? 64 : 32;
  v->others = most_others;
  v->holds = true;
  if (!fits(v, card)) v->others = 32;
  if (!fits(v, card)) v->own_tile = strip, v->others = most_others;
  if (!fits(v, card)) v->others = 32;
  if (!fits(v, card)) v->others = 16;
  if (!fits(v, card)) v->holds = false, v->others = 32;
  if (!fits(v, card)) v->others = 16;
  const bool is_small =
      v->waves * card->wave_size < THREADS || (unit_registers(v, card) <= FEW_REGISTERS && !v->mask);
  v->resident_blocks = is_small ? 2 : 1;
  /* AMD's cards have all their LDS for one block, so two stages must leave room for another. */
  v->stages = lds_bytes(v, 2) <= card->shared_bytes / (card->nvidia ? 1 : 2) ? 2 : 1;
  return fits(v, card);
}

static bool choose_lanes(const wvi_attention *a, const wvi_card *card, wvi_attention_variant *v) {
  const int size = wvi_dtypes[wvi_dtypes[a->dtype].compute].size;
  const int64_t width = v->makes & (WVI_MAKES_QUERIES | WVI_MAKES_KEYS) ? longest_line(a) : a->value_width;
  v->columns = (uint16_t)wvi_min_i64(wvi_ceil_div(width, 64) * 64, MOST_COLUMNS);
  v->others = (uint8_t)(256 / size);
  if (2 * v->others * 68 * size + OTHER_LDS_BYTES > card->shared_bytes) v->others /= 2;
  v->own_tile = v->others;
  v->resident_blocks = v->columns * result_count(v) <= 64 && size == 4 && !v->mask ? 2 : 1;
  return v->columns * result_count(v) <= MOST_COLUMNS;
}

/* Cuts the other lines until each compute unit has so many blocks, with `least_steps` each or more. The parts
 * must fit one launch, as they share counters with all others. */
static void cut(int64_t lines, int blocks_per_unit, int least_steps, const wvi_card *card,
                wvi_attention_launch *l) {
  const int64_t wanted =
      wvi_grid_for(card, blocks_per_unit * (int64_t)card->compute_units, THREADS) / l->blocks;
  const int64_t steps = wvi_max_i64(wvi_ceil_div(lines, l->variant.others), 1);
  const int64_t parts =
      l->blocks > WVI_GPU_COUNTERS ? 1 : wvi_min_i64(wvi_min_i64(wanted, MOST_PARTS), steps / least_steps);
  const int64_t part_steps = wvi_ceil_div(steps, wvi_max_i64(parts, 1));
  l->part_lines = part_steps * l->variant.others;
  l->pieces[5] = wvi_ceil_div(steps, part_steps);
  l->blocks *= l->pieces[5];
}

static bool choose(const wvi_attention *a, const wvi_card *card, int makes, wvi_attention_launch *l) {
  *l = (wvi_attention_launch){.variant = {.makes = (uint8_t)makes,
                                          .dtype = (uint8_t)a->dtype,
                                          .key_dtype = (uint8_t)a->in[WVI_IN_KEYS].dtype,
                                          .mask = a->has_mask ? (uint8_t)(a->in[WVI_IN_MASK].dtype + 1) : 0},
                              .pieces = {1, 1, a->groups, 1, 1, 1}};
  wvi_attention_variant *v = &l->variant;
  v->waves = (uint8_t)(THREADS / card->wave_size), v->stages = 1;
  if (wvi_is_half(a->dtype) && longest_line(a) <= MOST_COLUMNS) v->units = wvi_matrix_units(card, a->dtype);
  const bool is_within_limits = (v->units ? choose_units : choose_lanes)(a, card, v);
  for (int i = 0; i < 2 && i < a->batch_rank; i++) l->pieces[1 - i] = a->batch_shape[a->batch_rank - 1 - i];
  l->pieces[3] = wvi_ceil_div(wvi_max_i64(makes & (WVI_MAKES_QUERIES | WVI_MAKES_KEYS) ? a->width : 0,
                                          makes & (WVI_MAKES_RESULT | WVI_MAKES_VALUES) ? a->value_width : 0),
                              v->columns);
  l->pieces[4] = wvi_ceil_div(wvi_owns_keys(v) ? a->n : a->rows, v->own_tile);
  l->blocks = l->pieces[0] * l->pieces[1] * l->pieces[2] * l->pieces[3] * l->pieces[4];
  const int resident = card->nvidia ? v->resident_blocks : 2;
  if (makes == WVI_MAKES_RESULT) cut(a->n, resident, 1, card, l);
  /* If it is causal, the first keys have twice the average of work, so the card needs several rounds of
   * blocks. */
  if (wvi_owns_keys(v)) cut(a->rows, KEY_ROUNDS * resident, LEAST_KEY_STEPS, card, l);
  v->splits = wvi_owns_keys(v) && l->pieces[5] > 1;
  v->wide = wvi_forces_wide(card) || wvi_max_i64(wvi_max_i64(a->rows, a->n),
                                                 wvi_max_i64(l->blocks, longest_line(a))) >= WVI_NARROW_LIMIT;
  return is_within_limits;
}

int wvi_choose_attention(const wvi_attention *a, const wvi_card *card, wvi_attention_launch *out) {
  (void)choose(a, card, a->backward ? WVI_MAKES_QUERIES : WVI_MAKES_RESULT, &out[0]);
  if (!a->backward) return 1;
  /* One kernel for both spares a product, unless it has to read its own lines again at each step. */
  const bool is_joined = choose(a, card, WVI_MAKES_KEYS | WVI_MAKES_VALUES, &out[1]);
  if (is_joined && (!out[1].variant.units || out[1].variant.holds)) return 2;
  (void)choose(a, card, WVI_MAKES_KEYS, &out[1]);
  (void)choose(a, card, WVI_MAKES_VALUES, &out[2]);
  return 3;
}
