/* The links that start a fold, in a chain of type T. See links.h. */

/* NaN is rare, so one test for a whole block lets the steps after it ignore it. */
ALWAYS_INLINE bool has_nan(const VECTOR *x, size_t vectors) {
  MASK found = {0};
  EACH_PAIR(k) found |= FN(either_nan)(x[k], x[k + 1]);
  return __builtin_expect(FN(any)(found), 0);
}

ALWAYS_INLINE VECTOR identity_of(fold_kind kind) {
  return FN(splat)(kind == SUM ? 0 : kind == MAX ? -INFINITY : INFINITY);
}

/* A long line's blocks take turns between several results, to keep a sum accurate. */
ALWAYS_INLINE void add_to_line(place at, const wvi_bound_link *link, fold_kind kind, VECTOR block) {
  T *results = (T *)link->operands[0].line;
  const size_t lane = link->x + at.x, count = (size_t)link->detail;
  T *to = results + (lane / (WVI_BLOCK_VECTORS * WIDTH) & (count - 1)) * WIDTH;
  if (__builtin_expect(lane == at.first_x, 0))
    for (size_t i = 0; i < count; i++) FN(store)(results + i * WIDTH, identity_of(kind));
  FN(store)(to, combine(kind, FN(load)(to), block, true));
}

/* Whether a block is what is left of its line after the whole ones. */
ALWAYS_INLINE bool is_end(place at, const wvi_bound_link *link, size_t vectors) {
  return vectors < WVI_BLOCK_VECTORS || __builtin_expect(link->x + at.x + vectors * WIDTH > at.tile_width, 0);
}

/* Native loops fold in this same order: see native/native_fold.inc. */
ALWAYS_INLINE void fold_along(place at, const wvi_bound_link *link, fold_kind kind, const VECTOR *x,
                              size_t vectors) {
  const VECTOR identity = identity_of(kind);
  const size_t lane = link->x + at.x;
  VECTOR all;
  if (is_end(at, link, vectors) || (kind != SUM && has_nan(x, vectors))) {
    const MASK lanes = FN(lane_numbers)() + (i32)lane - (i32)at.tile_width;
    all = identity;
    EACH(k)
    all = combine(kind, all, FN(select)((MASK)(lanes + (i32)(k * WIDTH) < 0), x[k], identity), true);
  } else {
    VECTOR pairs[WVI_BLOCK_VECTORS / 2];
    EACH_PAIR(k) pairs[k / 2] = combine(kind, x[k], x[k + 1], false);
    UNROLLED for (size_t k = 2; k < vectors / 2; k++) pairs[k % 2] =
        combine(kind, pairs[k % 2], pairs[k], false);
    all = combine(kind, pairs[0], pairs[1], false);
  }
  add_to_line(at, link, kind, all);
}

ALWAYS_INLINE void fold_across(place at, const wvi_bound_link *link, fold_kind kind, const VECTOR *x,
                               size_t vectors) {
  T *to = (T *)link->operands[0].line + at.x;
  if (link->y + at.y) {
    EACH(k) FN(store)(to + k * WIDTH, combine(kind, FN(load)(to + k * WIDTH), x[k], true));
  } else {
    EACH(k) FN(store)(to + k * WIDTH, x[k]);
  }
}

/* The products are exact, so fusing them changes no bits. */
ALWAYS_INLINE void scaled_sum_along(place at, const wvi_bound_link *link, const VECTOR *x, VECTOR scale,
                                    size_t vectors) {
  VECTOR terms[WVI_BLOCK_VECTORS];
  if (is_end(at, link, vectors)) {
    EACH(k) terms[k] = x[k] * scale;
    fold_along(at, link, SUM, terms, vectors);
    return;
  }
  EACH_PAIR(k) terms[k / 2] = FN(multiply_add)(x[k], scale, x[k + 1] * scale);
  UNROLLED for (size_t k = 2; k < vectors / 2; k++) terms[k % 2] += terms[k];
  add_to_line(at, link, SUM, terms[0] + terms[1]);
}

ALWAYS_INLINE void scaled_sum_across(place at, const wvi_bound_link *link, const VECTOR *x, VECTOR scale,
                                     size_t vectors) {
  T *to = (T *)link->operands[0].line + at.x;
  if (link->y + at.y) {
    EACH(k) FN(store)(to + k * WIDTH, FN(multiply_add)(x[k], scale, FN(load)(to + k * WIDTH)));
  } else {
    EACH(k) FN(store)(to + k * WIDTH, x[k] * scale);
  }
}
