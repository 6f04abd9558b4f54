/* The sums of a tile's lines, for one floating-point type T. A line is first summed into a vector, and then
 * its lanes in a tree of neighbours. */

/* Four vectors are summed side by side, to hide the latency of each step. */
ALWAYS_INLINE VECTOR FN(sum_of_vectors)(const T *line, size_t width) {
  VECTOR a = FN(splat)(0);
  size_t x = 0;
  if (width >= 4 * LANES(T)) {
    VECTOR b = a, c = a, d = a;
    for (; x + 4 * LANES(T) <= width; x += 4 * LANES(T)) {
      a += FN(load)(line + x), b += FN(load)(line + x + LANES(T));
      c += FN(load)(line + x + 2 * LANES(T)), d += FN(load)(line + x + 3 * LANES(T));
    }
    a = (a + b) + (c + d);
  }
  for (; x + LANES(T) <= width; x += LANES(T)) a += FN(load)(line + x);
  if (x < width) a += (VECTOR)((MASK)FN(load)(line + x) & (MASK)FN(load)(FN(first_lanes)(width - x)));
  return a;
}

/* A long line goes in parts, so that no lane takes many steps. */
ALWAYS_INLINE VECTOR FN(sum_of_parts)(const T *line, size_t width) {
  const size_t part = 128 * LANES(T);
  VECTOR total = FN(splat)(0);
  for (size_t x = 0; x < width; x += part) total += FN(sum_of_vectors)(line + x, wvi_min(width - x, part));
  return total;
}

/* Gives each lane the sum of its group of `count`. */
ALWAYS_INLINE VECTOR FN(sum_groups)(VECTOR a, size_t count) {
  UNROLLED for (size_t apart = 1; apart < count; apart *= 2) a +=
      FN(permute)(a, FN(lane_numbers)() ^ (int8_t)apart);
  return a;
}

/* Those of a, and then those of b. */
ALWAYS_INLINE VECTOR FN(sum_neighbours)(VECTOR a, VECTOR b) {
  return FN(pick)(a, b, 2 * FN(lane_numbers)()) + FN(pick)(a, b, 2 * FN(lane_numbers)() + 1);
}

INLINE T FN(sum_line)(const T *line, size_t width) {
  return FN(sum_groups)(FN(sum_of_parts)(line, width), LANES(T))[0];
}

/* Four lines share the steps of their trees. */
INLINE void FN(sum_along)(const wvi_fold_call *call) {
  const wvi_view in = call->in;
  const size_t width = call->width, height = call->height, quarter = LANES(T) / 4;
  T *results = call->out.result;
  size_t y = 0;
  for (; quarter && y + 4 <= height; y += 4) {
    VECTOR sums[4];
    UNROLLED for (size_t i = 0; i < 4; i++) {
      const T *line = (const T *)wvi_view_line(&in, y + i);
      sums[i] = width == LANES(T) ? 0 + FN(load)(line) : FN(sum_of_parts)(line, width);
    }
    const VECTOR all = FN(sum_groups)(
        FN(sum_neighbours)(FN(sum_neighbours)(sums[0], sums[1]), FN(sum_neighbours)(sums[2], sums[3])),
        quarter);
    const VECTOR totals = FN(permute)(all, (FN(lane_numbers)() & 3) * (int8_t)quarter);
    memcpy(results + y, &totals, wvi_min(4 * sizeof(T), sizeof totals));
  }
  for (; y < height; y++) results[y] = FN(sum_line)((const T *)wvi_view_line(&in, y), width);
}
