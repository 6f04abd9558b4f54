/* The loops of attention_loops.h.
 *
 * A block's queries lie across the lanes, and its keys go down. So the keys and values are multiplied where
 * they lie, and a softmax needs no sum across a vector. A block of few rows is the other way round. */
#include "backend/cpu/simd/math.h"

#define VECTOR FN(vector)
#define MASK FN(mask)

/* A block of few rows has as many scores as any other. */
#define FEW_ROWS_KEYS (WVI_BLOCK_KEYS * WVI_BLOCK_ROWS / WVI_FEW_ROWS)

/* Where the elements of a matrix are, by the block's row and by key or column. */
typedef struct {
  ptrdiff_t row, other;
} layout;

typedef enum { ALL_PLAIN, SOME_BIASED, ALL_HIDDEN } coverage;

/* An operand's line for each of the block's rows. Spare lanes repeat the last. */
static void find_rows(const wvi_attention_block *b, wvi_attention_operand which, size_t count,
                      const char **out) {
  const wvi_attention *a = b->of;
  const char *start = wvi_slab_start(a, which, b->slab);
  int64_t query = b->first_row / a->sharing, head = b->first_row % a->sharing;
  for (size_t r = 0; r < count; r++) {
    out[r] = r < b->rows ? start + head * a->in[which].head + query * a->in[which].row : out[r - 1];
    if (++head == a->sharing) head = 0, query++;
  }
}

/* The number of a row in a dense output. */
static size_t output_row(const wvi_attention_block *b, size_t r) {
  const int64_t row = b->first_row + (int64_t)r, sharing = b->of->sharing;
  return (size_t)((b->slab * sharing + row % sharing) * b->of->m + row / sharing);
}

ALWAYS_INLINE void widen_f32(f32 *to, const char *from, wv_dtype dtype, size_t count) {
  const u16 *halves = (const u16 *)from;
  size_t x = 0;
  if (dtype == WV_FLOAT32) {
    memcpy(to, from, count * sizeof *to);
  } else if (dtype == WV_BFLOAT16) {
    for (; x + LANES(f32) <= count; x += LANES(f32)) store_f32(to + x, load_bf16(halves + x));
    for (; x < count; x++) to[x] = f32_of_bf16(halves[x]);
  } else {
    for (; x + LANES(f32) <= count; x += LANES(f32)) store_f32(to + x, load_f16(halves + x));
    for (; x < count; x++) to[x] = f32_of_f16(halves[x]);
  }
}

ALWAYS_INLINE void widen_f64(f64 *to, const char *from, wv_dtype dtype, size_t count) {
  (void)dtype;
  memcpy(to, from, count * sizeof *to);
}

static void round_to_f32(char *to, wv_dtype dtype, const f32 *from, size_t count) {
  u16 *halves = (u16 *)to;
  size_t x = 0;
  if (dtype == WV_FLOAT32) {
    memcpy(to, from, count * sizeof *from);
    return;
  }
  for (; x + LANES(f32) <= count; x += LANES(f32))
    (dtype == WV_BFLOAT16 ? store_bf16 : store_f16)(halves + x, load_f32(from + x));
  for (; x < count; x++) halves[x] = dtype == WV_BFLOAT16 ? bf16_of_f32(from[x]) : f16_of_f32(from[x]);
}

static void round_to_f64(char *to, wv_dtype dtype, const f64 *from, size_t count) {
  (void)dtype;
  memcpy(to, from, count * sizeof *from);
}

/* exp of a number that is not positive. A subnormal would slow the products down, so it is 0. */
ALWAYS_INLINE vector_f32 weight_f32(vector_f32 x) {
  const vector_f32 floor = splat_f32(-EXP_IS_NORMAL);
  return (vector_f32)((mask_f32)exp_if_normal(larger_f32(floor, x), false) & ~(mask_f32)(x < floor));
}

ALWAYS_INLINE vector_f64 weight_f64(vector_f64 x) {
  const vector_f64 floor = splat_f64(-700);
  return (vector_f64)((mask_f64)exp_lanes_f64(larger_f64(floor, x)) & ~(mask_f64)(x < floor));
}

#define T f32
#define DTYPE WV_FLOAT32
#include "backend/cpu/simd/attention_blocks.inc"
#include "backend/cpu/simd/attention_forward.inc"
#include "backend/cpu/simd/attention_gradient.inc"
#undef T
#undef DTYPE
#define T f64
#define DTYPE WV_FLOAT64
#include "backend/cpu/simd/attention_blocks.inc"
#include "backend/cpu/simd/attention_forward.inc"
#include "backend/cpu/simd/attention_gradient.inc"

void VARIANT(wvi_add_attention)(wvi_cpu_loops *loops) {
  loops->attention[0] =
      (wvi_attention_loops){forward_f32, merge_forward_f32, backward_f32, merge_backward_f32};
  loops->attention[1] =
      (wvi_attention_loops){forward_f64, merge_forward_f64, backward_f64, merge_backward_f64};
}
