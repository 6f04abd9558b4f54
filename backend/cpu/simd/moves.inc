/* The wvi_move for elements as wide as T. See moves.c. */

/* Fills a dense line from elements that are `stride` of them apart. */
ALWAYS_INLINE void FN(gather)(T *to, const T *from, ptrdiff_t stride, size_t width) {
  size_t x = 0;
  /* The last element is left to the scalar loop, as vector loads also read the gap after each. */
  for (; x + LANES(T) < width + (stride < 2); x += LANES(T)) {
    const T *block = from + (ptrdiff_t)x * stride;
    EACH_LANE(i, LANES(T)) to[x + i] = block[(ptrdiff_t)i * stride];
  }
  for (; x < width; x++) to[x] = from[(ptrdiff_t)x * stride];
}

static void FN(move_line)(char *to, const wvi_grid *to_grid, const char *from, const wvi_grid *from_grid,
                          size_t width) {
  const ptrdiff_t to_lane = to_grid->lane, from_lane = from_grid->lane, size = sizeof(T);
  const ptrdiff_t *to_lanes = to_grid->lanes, *from_lanes = from_grid->lanes;
  if (from_lanes) {
    _Pragma("GCC unroll 4") for (size_t x = 0; x < width; x++)((T *)to)[x] =
        *(const T *)(from + from_lanes[x]);
  } else if (to_lanes) {
    for (size_t x = 0; x < width; x++)
      *(T *)(to + to_lanes[x]) = *(const T *)(from + (ptrdiff_t)x * from_lane);
  } else if (to_lane == size && from_lane == 0) {
    const T value = *(const T *)from;
    FN(gather)((T *)to, &value, 0, width);
  } else if (to_lane == size && from_lane == -size) {
    FN(gather)((T *)to, (const T *)from, -1, width);
  } else if (to_lane == size && from_lane == 2 * size) {
    FN(gather)((T *)to, (const T *)from, 2, width);
  } else {
    _Pragma("GCC unroll 4") for (ptrdiff_t x = 0; x < (ptrdiff_t)width; x++) * (T *)(to + x * to_lane) =
        *(const T *)(from + x * from_lane);
  }
}

static bool FN(transpose)(char *to, ptrdiff_t to_pitch, const char *from, ptrdiff_t from_pitch, size_t runs,
                          size_t length) {
  return transpose(to, to_pitch, from, from_pitch, runs, length, sizeof(T));
}

static void FN(move)(const wvi_grid *to, const wvi_grid *from, size_t width, size_t height) {
  const ptrdiff_t size = sizeof(T);
  if (!to->lanes && !from->lanes) {
    if (to->lane == size && from->lane == size) {
      for (ptrdiff_t y = 0; y < (ptrdiff_t)height; y++)
        copy_bytes(to->data + y * to->line, from->data + y * from->line, width * sizeof(T));
      return;
    }
    if (to->lane == size && from->line == size && from->lane &&
        FN(transpose)(to->data, to->line, from->data, from->lane, width, height))
      return;
    if (to->line == size && from->lane == size &&
        FN(transpose)(to->data, to->lane, from->data, from->line, height, width))
      return;
  }
  for (ptrdiff_t y = 0; y < (ptrdiff_t)height; y++)
    FN(move_line)(to->data + y * to->line, to, from->data + y * from->line, from, width);
}

#undef T
