/* The start of a float32 fold, in the order of simd/chain.c. Along a line, that is first the line's end, a
 * vector at a time, and then each whole block, as two sums of every other pair of vectors. */

#define BLOCK_LANES (8 * LANES(f32))

typedef enum { FOLD_sum, FOLD_max, FOLD_min } fold_kind;

typedef struct {
  vector_f32 next, other; /* the part of the block that takes the next pair, and the one that took the last */
} block_fold;

INLINE vector_f32 combine(fold_kind kind, vector_f32 a, vector_f32 b) {
  return kind == FOLD_sum ? a + b : kind == FOLD_max ? maximum_f32(a, b) : minimum_f32(a, b);
}

/* What a line's results start as. */
INLINE vector_f32 identity_of(fold_kind kind) {
  return splat_f32(kind == FOLD_sum ? 0 : kind == FOLD_max ? -INFINITY : INFINITY);
}

/* Only -0 changes no sum at all. */
INLINE block_fold empty_block(fold_kind kind) {
  const vector_f32 nothing = kind == FOLD_sum ? splat_f32(-0.0F) : identity_of(kind);
  return (block_fold){nothing, nothing};
}

/* `count` is the number of results that the line's blocks take turns between. */
INLINE vector_f32 *result_at(vector_f32 *results, size_t count, size_t x) {
  return results + (x / BLOCK_LANES & (count - 1));
}

INLINE void take_end(fold_kind kind, vector_f32 *result, vector_f32 a, ptrdiff_t lanes_left) {
  const mask_f32 wanted = (mask_f32)(lane_numbers_f32() < (i32)lanes_left);
  *result = combine(kind, *result, select_f32(wanted, a, identity_of(kind)));
}

INLINE void take_pair(fold_kind kind, block_fold *block, vector_f32 pair) {
  *block = (block_fold){block->other, combine(kind, block->next, pair)};
}

INLINE void take_block(fold_kind kind, vector_f32 *result, block_fold block) {
  *result = combine(kind, *result, combine(kind, block.next, block.other));
}

INLINE void take_across(fold_kind kind, char *results, vector_f32 a, bool is_first) {
  store_f32(results, is_first ? a : combine(kind, load_f32(results), a));
}

INLINE void take_scaled_across(char *results, vector_f32 a, vector_f32 scale, bool is_first) {
  store_f32(results, is_first ? a * scale : multiply_add_f32(a, scale, load_f32(results)));
}
