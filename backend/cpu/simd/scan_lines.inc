/* The scans of a kernel's steps, for one floating-point type T. Each line of the tile is a whole row. */

ALWAYS_INLINE VECTOR FN(scan_op)(wvi_op op, VECTOR a, VECTOR b) {
  return op == WVI_OP_CUMSUM    ? a + b
         : op == WVI_OP_CUMPROD ? a * b
         : op == WVI_OP_CUMMAX  ? FN(maximum)(a, b)
                                : FN(minimum)(a, b);
}

/* Scans a run of a row after the total `before`, and returns the run's own total. Each vector is scanned by
 * itself, in doubling steps, and then takes the total of those before it. */
ALWAYS_INLINE VECTOR FN(scan_run)(wvi_op op, T identity, VECTOR before, T *to, const T *from, size_t mask,
                                  size_t start, size_t end) {
  const MASK lane = FN(lane_numbers)();
  VECTOR total = FN(splat)(identity);
  for (size_t x = start; x < end; x += LANES(T)) {
    VECTOR own = FN(load)(from + (x & mask));
    UNROLLED for (int round = 0; round < __builtin_ctzll(LANES(T)); round++) own =
        FN(scan_op)(op, FN(pick)(FN(splat)(identity), own, lane + (int8_t)(LANES(T) - (1U << round))), own);
    FN(store)(to + x, FN(scan_op)(op, before, FN(scan_op)(op, total, own)));
    total = FN(scan_op)(op, total, FN(splat)(own[LANES(T) - 1]));
  }
  return total;
}

/* The totals of the runs are merged in pairs, as a binary counter carries, so a sum's error grows with the
 * logarithm of the length. Other scans have one run: a product would gain nothing, and a part could overflow.
 */
ALWAYS_INLINE void FN(scan_lines)(wvi_op op, T identity, const wvi_view *out, const wvi_view *in,
                                  size_t width, size_t height) {
  const size_t run = op == WVI_OP_CUMSUM ? 8 * LANES(T) : width;
  VECTOR totals[32], prefixes[33]; /* of each unmerged stretch; and of all that lies before it */
  prefixes[0] = FN(splat)(identity);
  for (size_t y = 0; y < height; y++) {
    const T *from = (const T *)wvi_view_line(in, y);
    T *to = (T *)wvi_view_line(out, y);
    for (size_t x = 0, count = 0; x < width; x += run) {
      VECTOR total =
          FN(scan_run)(op, identity, prefixes[count], to, from, in->mask, x, wvi_min(x + run, width));
      for (size_t runs = x / run; runs & 1 && count; runs >>= 1)
        total = FN(scan_op)(op, totals[--count], total);
      totals[count] = total;
      prefixes[count + 1] = FN(scan_op)(op, prefixes[count], total);
      count++;
    }
  }
}

#define SCAN_LOOP(NAME, name, identity)                                                                      \
  static void FN(name)(const wvi_view *out, const wvi_view *first, const wvi_view *second,                   \
                       const wvi_view *third, size_t width, size_t height) {                                 \
    (void)second, (void)third;                                                                               \
    FN(scan_lines)(WVI_OP_##NAME, identity, out, first, width, height);                                      \
  }
SCAN_LOOP(CUMSUM, loop_cumsum, (T)-0.0)
SCAN_LOOP(CUMPROD, loop_cumprod, 1)
SCAN_LOOP(CUMMAX, loop_cummax, -FN(infinity))
SCAN_LOOP(CUMMIN, loop_cummin, FN(infinity))
#undef SCAN_LOOP

static void FN(add_scans)(wvi_loop **steps) {
  steps[WVI_OP_CUMSUM] = FN(loop_cumsum);
  steps[WVI_OP_CUMPROD] = FN(loop_cumprod);
  steps[WVI_OP_CUMMAX] = FN(loop_cummax);
  steps[WVI_OP_CUMMIN] = FN(loop_cummin);
}
