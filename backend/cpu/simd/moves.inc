/* The wvi_move for elements as wide as T. See moves.c. */

/* Fills a dense line from elements that are a constant number of them apart. */
ALWAYS_INLINE void FN(gather)(T *to, const T *from, ptrdiff_t stride, size_t width) {
  size_t x = 0;
  if (stride < 2)
    for (; x + LANES(T) <= width; x += LANES(T)) {
      const T *block = from + (ptrdiff_t)x * stride;
      EACH_LANE(i, LANES(T)) to[x + i] = block[(ptrdiff_t)i * stride];
    }
  else if (sizeof(T) < 16)
    x = shuffle_gather((char *)to, (const char *)from, (size_t)stride, width, sizeof(T));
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
  } else if (to_lane == size && from_lane == 3 * size) {
    FN(gather)((T *)to, (const T *)from, 3, width);
  } else if (to_lane == size && from_lane == 4 * size) {
    FN(gather)((T *)to, (const T *)from, 4, width);
  } else {
    _Pragma("GCC unroll 4") for (ptrdiff_t x = 0; x < (ptrdiff_t)width; x++) * (T *)(to + x * to_lane) =
        *(const T *)(from + x * from_lane);
  }
}

static bool FN(transpose)(char *to, ptrdiff_t to_pitch, const char *from, ptrdiff_t from_pitch,
                          ptrdiff_t ahead, size_t runs, size_t length) {
  size_t runs_left = runs, length_left = length;
  if (!transpose(to, to_pitch, from, from_pitch, ahead, &runs_left, &length_left, sizeof(T))) return false;
  for (size_t r = runs_left ? runs - runs_left : 0; r < runs && runs_left + length_left; r++)
    for (size_t i = length_left ? length - length_left : 0; i < length; i++)
      ((T *)(to + (ptrdiff_t)i * to_pitch))[r] = ((const T *)(from + (ptrdiff_t)r * from_pitch))[i];
  return true;
}

static void FN(move)(const wvi_grid *to, const wvi_grid *from, size_t width, size_t height) {
  const ptrdiff_t size = sizeof(T);
  if (from->lanes && from->line == size &&
      transpose_scattered(to->data, to->line, from, width, height, sizeof(T)))
    return;
  if (!to->lanes && !from->lanes) {
    if (to->lane == size && from->lane == size) {
      copy_lines(to, from, width * sizeof(T), height);
      return;
    }
    if ((size == 4 || size == 8) && to->lane == size && from->lane == 2 * size && width > LANES(T)) {
      gather_alternate(to, from, width, height, size == 8 ? 8 : 4);
      return;
    }
    const bool shuffles =
        WIDE && height * sizeof(T) < 16 && from->lane > 0 && from->lane <= SMALL_STRIDE * size;
    if (to->lane == size && from->line == size && from->lane && !shuffles &&
        FN(transpose)(to->data, to->line, from->data, from->lane, from->ahead, width, height))
      return;
    if (to->line == size && from->lane == size &&
        FN(transpose)(to->data, to->lane, from->data, from->line, 0, height, width))
      return;
  }
  for (ptrdiff_t y = 0; y < (ptrdiff_t)height; y++)
    FN(move_line)(to->data + y * to->line, to, from->data + y * from->line, from, width);
}

#undef T
