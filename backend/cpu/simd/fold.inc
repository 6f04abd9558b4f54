/* One fold of one type T. Whoever includes it defines:
 *   FOLD(name)     the name of each function
 *   COMBINE(a, b)  and its IDENTITY
 *   PART, RESULT   the types that it accumulates in and gives, if they are not T
 *   COLUMN_PART    what it accumulates in across the lines, if that is not PART
 *   OWN_ALONG      if it defines FOLD(along) itself
 *   OWN_LINE       if it has defined FOLD(line) itself
 *   EXCEEDS(a, b)  for an extreme, whose place is then found too
 *   PICK(a, b)     for an extreme of floats, the same as COMBINE on vectors that have no NaN */

#ifndef PART
#define PART T
#define RESULT T
#endif
#ifndef COLUMN_PART
#define COLUMN_PART PART
#endif

ALWAYS_INLINE void FOLD(clear)(PART *lanes) { EACH_LANE(i, LANES(T)) lanes[i] = IDENTITY; }

ALWAYS_INLINE void FOLD(take)(PART *lanes, const T *from) {
  EACH_LANE(i, LANES(T)) lanes[i] = COMBINE(lanes[i], CONVERT(PART, from[i]));
}

ALWAYS_INLINE void FOLD(join)(PART *lanes, const PART *others, size_t count) {
  EACH_LANE(i, count) lanes[i] = COMBINE(lanes[i], others[i]);
}

#if defined(PICK) && KIND == KIND_FLOAT
/* Looks for NaN apart from the extreme, which takes fewer steps. A last vector overlaps the one before. */
INLINE T FOLD(line)(const T *line, size_t width) {
  if (width < LANES(T)) {
    T extreme = line[0];
    for (size_t x = 1; x < width; x++) extreme = COMBINE(extreme, line[x]);
    return extreme;
  }
  VECTOR a = FN(load)(line + width - LANES(T)), b = a;
  MASK nans = FN(is_nan)(a);
  size_t x = 0;
  for (; x + 4 * LANES(T) <= width; x += 4 * LANES(T)) {
    const VECTOR p = FN(load)(line + x), q = FN(load)(line + x + LANES(T));
    const VECTOR r = FN(load)(line + x + 2 * LANES(T)), s = FN(load)(line + x + 3 * LANES(T));
    nans |= FN(either_nan)(p, q) | FN(either_nan)(r, s);
    a = PICK(a, PICK(p, q)), b = PICK(b, PICK(r, s));
  }
  for (; x + LANES(T) < width; x += LANES(T)) {
    nans |= FN(is_nan)(FN(load)(line + x));
    a = PICK(a, FN(load)(line + x));
  }
  if (FN(any)(nans)) return line[FN(find)(line, (T)NAN)];
  a = PICK(a, b);
  UNROLLED for (int round = 0; round < __builtin_ctzll(LANES(T)); round++) a =
      PICK(a, FN(permute)(a, FN(lane_numbers)() ^ (int8_t)(1 << round)));
  return a[0];
}
#elif !defined(OWN_LINE)
/* Four vectors are folded side by side, to hide the latency of each step. */
INLINE PART FOLD(line)(const T *line, size_t width) {
  PART a[LANES(T)];
  FOLD(clear)(a);
  size_t x = 0;
  if (width >= 4 * LANES(T)) {
    PART b[LANES(T)], c[LANES(T)], d[LANES(T)];
    FOLD(clear)(b), FOLD(clear)(c), FOLD(clear)(d);
    for (; x + 4 * LANES(T) <= width; x += 4 * LANES(T)) {
      FOLD(take)(a, line + x), FOLD(take)(b, line + x + LANES(T));
      FOLD(take)(c, line + x + 2 * LANES(T)), FOLD(take)(d, line + x + 3 * LANES(T));
    }
    FOLD(join)(a, b, LANES(T)), FOLD(join)(c, d, LANES(T)), FOLD(join)(a, c, LANES(T));
  }
  for (; x + LANES(T) <= width; x += LANES(T)) FOLD(take)(a, line + x);
  if (x < width) {
    const COUNTER *wanted = FN(first_lanes)(width - x);
    EACH_LANE(i, LANES(T)) {
      const PART taken = COMBINE(a[i], CONVERT(PART, line[x + i])), before = a[i];
      a[i] = wanted[i] ? taken : before;
    }
  }
  if (LANES(T) > 32) FOLD(join)(a, a + LANES(T) / 2, 32);
  if (LANES(T) > 16) FOLD(join)(a, a + 16 % LANES(T), 16);
  if (LANES(T) > 8) FOLD(join)(a, a + 8 % LANES(T), 8);
  if (LANES(T) > 4) FOLD(join)(a, a + 4 % LANES(T), 4);
  if (LANES(T) > 2) FOLD(join)(a, a + 2 % LANES(T), 2);
  return LANES(T) > 1 ? COMBINE(a[0], a[1 % LANES(T)]) : a[0];
}

#endif

#ifndef OWN_ALONG
/* A long line of floats goes in parts, so that no lane takes many steps. */
INLINE void FOLD(along)(const wvi_fold_call *call) {
  const size_t width = call->width, part = KIND >= KIND_FLOAT ? 128 * LANES(T) : WVI_MAX_TILE_WIDTH;
  for (size_t y = 0; y < call->height; y++) {
    const T *line = (const T *)wvi_view_line(&call->in, y);
    PART total = FOLD(line)(line, wvi_min(width, part));
    for (size_t x = part; x < width; x += part)
      total = COMBINE(total, FOLD(line)(line + x, wvi_min(width - x, part)));
    ((RESULT *)call->out.result)[y] = CONVERT(RESULT, total);
  }
}

#endif

/* Folds one vector's lanes, or those of two side by side. */
ALWAYS_INLINE void FOLD(columns)(RESULT *results, const char *line, ptrdiff_t pitch, size_t height,
                                 bool two) {
  COLUMN_PART a[LANES(T)], b[LANES(T)];
  const T *from = (const T *)line;
  EACH_LANE(i, LANES(T)) a[i] = CONVERT(COLUMN_PART, from[i]);
  if (two) EACH_LANE(i, LANES(T)) b[i] = CONVERT(COLUMN_PART, from[LANES(T) + i]);
  for (size_t y = 1; y < height; y++) {
    from = (const T *)(line += pitch);
    prefetch_along(from);
    EACH_LANE(i, LANES(T)) a[i] = CONVERT(COLUMN_PART, COMBINE(a[i], CONVERT(COLUMN_PART, from[i])));
    if (two) EACH_LANE(i, LANES(T))
    b[i] = CONVERT(COLUMN_PART, COMBINE(b[i], CONVERT(COLUMN_PART, from[LANES(T) + i])));
  }
  EACH_LANE(i, LANES(T)) results[i] = CONVERT(RESULT, a[i]);
  if (two) EACH_LANE(i, LANES(T)) results[LANES(T) + i] = CONVERT(RESULT, b[i]);
}

INLINE void FOLD(across)(const wvi_fold_call *call) {
  const wvi_view in = call->in;
  const size_t width = call->width, height = call->height;
  RESULT *results = call->out.result;
  size_t x = 0;
  for (; x + LANES(T) < width; x += 2 * LANES(T))
    FOLD(columns)(results + x, in.data + x * sizeof(T), in.pitch, height, true);
  if (x < width) FOLD(columns)(results + x, in.data + x * sizeof(T), in.pitch, height, false);
}

#ifdef EXCEEDS
ALWAYS_INLINE int FOLD(beats)(T later, T earlier) {
  return (EXCEEDS(later, earlier) | IS_NAN(later)) & !IS_NAN(earlier);
}

/* Finds each line's extreme first, and looks for its place only if that may be the row's. */
INLINE void FOLD(place_along)(const wvi_fold_call *call) {
  for (size_t y = 0; y < call->height; y++) {
    const T *line = (const T *)wvi_view_line(&call->in, y), extreme = FOLD(line)(line, call->width);
    const bool wanted = !call->to_beat || FOLD(beats)(extreme, ((const T *)call->to_beat)[y]);
    ((T *)call->out.extreme)[y] = extreme;
    ((i64 *)call->out.result)[y] = wanted ? call->place + (i64)FN(find)(line, extreme) : 0;
  }
}

INLINE void FOLD(place_across)(const wvi_fold_call *call) {
  const wvi_view in = call->in;
  const size_t width = call->width, height = call->height;
  const i64 place = call->place;
  T *extremes = call->out.extreme;
  i64 *places = call->out.result;
  for (size_t x = 0; x < width; x += LANES(T)) {
    T best[LANES(T)];
    COUNTER lines[LANES(T)];
    EACH_LANE(i, LANES(T)) best[i] = ((const T *)in.data)[x + i], lines[i] = 0;
    for (size_t y = 1; y < height; y++) {
      const T *line = (const T *)wvi_view_line(&in, y) + x;
      prefetch_along(line);
      EACH_LANE(i, LANES(T)) {
        const T next = line[i], before = best[i];
        const COUNTER line_before = lines[i];
        const int wins = FOLD(beats)(next, before);
        best[i] = wins ? next : before;
        lines[i] = wins ? (COUNTER)y : line_before;
      }
    }
    EACH_LANE(i, LANES(T)) extremes[x + i] = best[i], places[x + i] = place + (i64)lines[i];
  }
}

INLINE void FOLD(place_merge)(wvi_partial into, wvi_partial later, size_t rows) {
  T *extremes = into.extreme;
  i64 *places = into.result;
  for (size_t x = 0; x < rows; x += LANES(T)) {
    EACH_LANE(i, LANES(T)) {
      const T next = ((const T *)later.extreme)[x + i], before = extremes[x + i];
      const i64 next_place = ((const i64 *)later.result)[x + i], place_before = places[x + i];
      const int wins = FOLD(beats)(next, before);
      extremes[x + i] = wins ? next : before;
      places[x + i] = wins ? next_place : place_before;
    }
  }
}
#endif

#undef FOLD
#undef COMBINE
#undef IDENTITY
#undef PART
#undef RESULT
#undef EXCEEDS
#undef PICK
#undef COLUMN_PART
#undef OWN_LINE
#undef OWN_ALONG
