/* The start of a fold of floats of type T, in the order of simd/chain_folds.inc. Along a line, that is first
 * the line's end, a vector at a time, and then each whole block, as two sums of every other pair of vectors.
 */

#define BLOCK_LANES(type) (8 * LANES(type))

typedef struct {
  VECTOR next, other; /* the part of the block that takes the next pair, and the one that took the last */
} FN(block_fold);

INLINE VECTOR FN(combine)(fold_kind kind, VECTOR a, VECTOR b) {
  return kind == FOLD_sum ? a + b : kind == FOLD_max ? FN(maximum)(a, b) : FN(minimum)(a, b);
}

/* What a line's results start as. */
INLINE VECTOR FN(identity_of)(fold_kind kind) {
  return FN(splat)(kind == FOLD_sum ? 0 : kind == FOLD_max ? -INFINITY : INFINITY);
}

/* Only -0 changes no sum at all. */
INLINE VECTOR FN(no_terms)(fold_kind kind) {
  return kind == FOLD_sum ? FN(splat)(-0.0F) : FN(identity_of)(kind);
}

/* `count` is the number of results that the line's blocks take turns between. */
INLINE VECTOR *FN(result_at)(VECTOR *results, size_t count, size_t x) {
  return results + (x / BLOCK_LANES(T) & (count - 1));
}

INLINE void FN(take_end)(fold_kind kind, VECTOR *result, VECTOR a, ptrdiff_t lanes_left) {
  const MASK wanted = (MASK)(FN(lane_numbers)() < (i32)lanes_left);
  *result = FN(combine)(kind, *result, FN(select)(wanted, a, FN(identity_of)(kind)));
}

INLINE void FN(take_pair)(fold_kind kind, FN(block_fold) * block, VECTOR pair) {
  *block = (FN(block_fold)){block->other, FN(combine)(kind, block->next, pair)};
}

INLINE void FN(take_block)(fold_kind kind, VECTOR *result, FN(block_fold) block) {
  *result = FN(combine)(kind, *result, FN(combine)(kind, block.next, block.other));
}

#undef T
