/* WVI_OP_SUM_EXP for one floating-point type T. A partial result is the sum of exp(a - extreme). */

/* Raises -inf to a finite value, so that a part with nothing else sums to 0 and not to NaN. */
ALWAYS_INLINE VECTOR FN(shift_of)(VECTOR extreme) { return FN(larger)(FN(splat)(-FN(highest)), extreme); }

static void FN(sum_exp_along)(const wvi_fold_call *call) {
  const size_t width = call->width;
  for (size_t y = 0; y < call->height; y++) {
    const T *line = (const T *)wvi_view_line(&call->in, y), extreme = FN(max_line)(line, width);
    const VECTOR shift = FN(shift_of)(FN(splat)(extreme));
    VECTOR sum = FN(splat)(0);
    size_t x = 0;
    while (x + LANES(T) <= width) {
      VECTOR part = FN(splat)(0); /* of a few terms, for accuracy */
      for (const size_t end = wvi_min(x + 32 * LANES(T), width); x + LANES(T) <= end; x += LANES(T))
        part += FN(exp_lanes)(FN(load)(line + x) - shift);
      sum += part;
    }
    if (x < width)
      sum += (VECTOR)((MASK)FN(exp_lanes)(FN(load)(line + x) - shift) &
                      (MASK)FN(load)(FN(first_lanes)(width - x)));
    T lanes[LANES(T)];
    FN(store)(lanes, sum);
    ((T *)call->out.extreme)[y] = extreme;
    ((T *)call->out.result)[y] = FN(sum_line)(lanes, LANES(T));
  }
}

static void FN(sum_exp_across)(const wvi_fold_call *call) {
  wvi_fold_call extremes = *call;
  extremes.out.result = call->out.extreme;
  FN(max_across)(&extremes);
  for (size_t x = 0; x < call->width; x += LANES(T)) {
    const VECTOR shift = FN(shift_of)(FN(load)((const T *)call->out.extreme + x));
    VECTOR sum = FN(splat)(0);
    for (size_t y = 0; y < call->height; y++)
      sum += FN(exp_lanes)(FN(load)((const T *)wvi_view_line(&call->in, y) + x) - shift);
    FN(store)((T *)call->out.result + x, sum);
  }
}

/* The sum with the smaller extreme is scaled down to the other's. */
static void FN(sum_exp_merge)(wvi_partial into, wvi_partial later, size_t rows) {
  for (size_t x = 0; x < rows; x += LANES(T)) {
    const VECTOR a = FN(shift_of)(FN(load)((const T *)into.extreme + x));
    const VECTOR b = FN(shift_of)(FN(load)((const T *)later.extreme + x));
    const VECTOR sum_a = FN(load)((const T *)into.result + x), sum_b = FN(load)((const T *)later.result + x);
    const VECTOR factor = FN(exp_lanes)(-FN(magnitude)(a - b));
    FN(store)
    ((T *)into.result + x, FN(select)((MASK)(a > b), sum_a + sum_b * factor, sum_b + sum_a * factor));
    FN(store)((T *)into.extreme + x, FN(larger)(a, b));
  }
}
