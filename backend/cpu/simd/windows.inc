/* The loops over windows of an image of type T, or of the 16-bit float HALF. See windows.c. */

#ifdef HALF
#define STORED u16
#define OWN(name) JOIN(name##_, HALF)
#define READ_ONE(from) JOIN(f32_of_, HALF)(from)
#define ROUNDED(a) JOIN(HALF, _of_f32)(a)
#else
#define STORED T
#define OWN FN
#define READ_ONE(from) (from)
#define ROUNDED(a) (a)
#endif

/* The features of `lines` by `vectors`, from this line and lane on. A vector that would pass the end of its
 * line is moved back, and so does some lanes again. */
ALWAYS_INLINE void OWN(window_tile)(const wvi_window_lines *l, size_t line, size_t lane, size_t lines,
                                    size_t vectors, bool maximum) {
  const STORED *image = (const STORED *)l->image + (ptrdiff_t)line * l->pitch;
  const ptrdiff_t pitch = l->pitch;
  size_t lanes[TILE_LINES];
  VECTOR results[TILE_LINES][TILE_LINES];
  UNROLLED for (size_t v = 0; v < vectors; v++) {
    lanes[v] = wvi_min(lane + v * LANES(T), l->width - LANES(T));
    UNROLLED for (size_t r = 0; r < lines; r++) results[r][v] = FN(splat)(maximum ? -INFINITY : 0);
  }
  EACH_TAP(l) {
    UNROLLED for (size_t v = 0; v < vectors; v++) {
      const VECTOR weight = maximum ? (VECTOR){0} : FN(load)((const T *)l->filter + tap + lanes[v]);
      UNROLLED for (size_t r = 0; r < lines; r++) {
        const VECTOR a = OWN(load)(image + at + lanes[v] + (ptrdiff_t)r * pitch);
        results[r][v] = maximum ? (VECTOR)((MASK)FN(larger)(a, results[r][v]) | FN(is_nan)(a))
                                : FN(multiply_add)(a, weight, results[r][v]);
      }
    }
  }
  char *const features = l->features;
  const ptrdiff_t features_pitch = l->features_pitch;
  const bool wide = sizeof(STORED) < sizeof(T) && l->wide;
  UNROLLED for (size_t r = 0; r < lines; r++) {
    UNROLLED for (size_t v = 0; v < vectors; v++) {
      const ptrdiff_t to = (ptrdiff_t)(line + r) * features_pitch + (ptrdiff_t)lanes[v];
      if (wide)
        FN(store)((T *)features + to, results[r][v]);
      else
        OWN(store)((STORED *)features + to, results[r][v]);
    }
  }
}

/* One lane of several lines that are narrower than a vector. Lines past the end repeat the last. */
ALWAYS_INLINE void OWN(window_column)(const wvi_window_lines *l, size_t line, size_t lane, bool maximum) {
  const STORED *lines[SHORT_LINES];
  T results[SHORT_LINES];
  UNROLLED for (size_t r = 0; r < SHORT_LINES; r++) {
    lines[r] = (const STORED *)l->image + (ptrdiff_t)wvi_min(line + r, l->height - 1) * l->pitch + lane;
    results[r] = maximum ? -INFINITY : 0;
  }
  EACH_TAP(l) {
    const T weight = maximum ? 0 : ((const T *)l->filter)[tap + (ptrdiff_t)lane];
    UNROLLED for (size_t r = 0; r < SHORT_LINES; r++) {
      const T a = READ_ONE(lines[r][at]), larger = a > results[r] ? a : results[r];
      /* It rounds as a vector does, since the number of threads decides which lanes are left over. */
      const T sum = WIDE ? MATH(fma)(a, weight, results[r]) : results[r] + a * weight;
      results[r] = !maximum ? sum : isnan(a) ? a : larger;
    }
  }
  for (size_t r = 0; r < wvi_min(SHORT_LINES, l->height - line); r++) {
    const ptrdiff_t to = (ptrdiff_t)(line + r) * l->features_pitch + (ptrdiff_t)lane;
    if (l->wide)
      ((T *)l->features)[to] = results[r];
    else
      ((STORED *)l->features)[to] = ROUNDED(results[r]);
  }
}

ALWAYS_INLINE void OWN(window_tiles)(const wvi_window_lines *l, bool maximum) {
  size_t line = 0;
  if (l->width < LANES(T)) {
    for (; line < l->height; line += SHORT_LINES)
      for (size_t lane = 0; lane < l->width; lane++) OWN(window_column)(l, line, lane, maximum);
    return;
  }
  for (; line + TILE_LINES <= l->height; line += TILE_LINES)
    for (size_t lane = 0; lane < l->width; lane += 2 * LANES(T))
      OWN(window_tile)(l, line, lane, TILE_LINES, 2, maximum);
  for (; line < l->height; line++)
    for (size_t lane = 0; lane < l->width; lane += TILE_LINES * LANES(T))
      OWN(window_tile)(l, line, lane, 1, TILE_LINES, maximum);
}

static void OWN(convolve)(const wvi_window_lines *l) { OWN(window_tiles)(l, false); }

static void OWN(max_pool)(const wvi_window_lines *l) { OWN(window_tiles)(l, true); }

/* Each of these gives the offset of the place of a window's maximum from that of its first tap. */
static ptrdiff_t OWN(winner)(const wvi_window_lines *l, const STORED *image) {
  T best = -INFINITY;
  ptrdiff_t winner = 0;
  EACH_TAP(l) {
    const T a = READ_ONE(image[at]);
    if (!isnan(best) && !(a <= best)) best = a, winner = tap;
  }
  return winner;
}

ALWAYS_INLINE MASK OWN(winners)(const wvi_window_lines *l, const STORED *image) {
  VECTOR best = FN(splat)(-INFINITY);
  MASK winners = {0};
  EACH_TAP(l) {
    const VECTOR a = OWN(load)(image + at);
    const MASK stays = FN(is_nan)(best) | (MASK)(a <= best);
    best = FN(select)(stays, best, a);
    winners = (stays & winners) | (~stays & (i32)tap);
  }
  return winners;
}

static void OWN(argmax)(const wvi_window_lines *l) {
  ptrdiff_t farthest = 0;
  for (int i = 0; i < 3; i++) farthest += (ptrdiff_t)(l->taps[i].count - 1) * l->taps[i].filter;
  for (ptrdiff_t line = 0; line < (ptrdiff_t)l->height; line++) {
    const STORED *image = (const STORED *)l->image + line * l->pitch;
    i64 *places = (i64 *)l->features + line * l->features_pitch;
    const i64 first = l->place + line * l->place_pitch;
    size_t lane = 0;
    for (; farthest <= INT32_MAX && lane + LANES(T) <= l->width; lane += LANES(T)) {
      const MASK winners = OWN(winners)(l, image + lane);
      UNROLLED for (size_t i = 0; i < LANES(T); i++) places[lane + i] = first + winners[i];
    }
    for (; lane < l->width; lane++) places[lane] = first + OWN(winner)(l, image + lane);
  }
}

/* Adds the sums, over all the lines, of the products in so many vectors of lanes. */
ALWAYS_INLINE void OWN(add_products)(const wvi_window_lines *l, const STORED *image, const STORED *features,
                                     T *to, size_t vectors) {
  VECTOR sums[TILE_LINES] = {{0}};
  for (ptrdiff_t line = 0; line < (ptrdiff_t)l->height; line++) {
    UNROLLED for (size_t v = 0; v < vectors; v++) sums[v] =
        FN(multiply_add)(OWN(load)(image + line * l->pitch + v * LANES(T)),
                         OWN(load)(features + line * l->features_pitch + v * LANES(T)), sums[v]);
  }
  UNROLLED for (size_t v = 0; v < vectors; v++)
      FN(store)(to + v * LANES(T), FN(load)(to + v * LANES(T)) + sums[v]);
}

static void OWN(add_to_filter)(const wvi_window_lines *l) {
  const STORED *features = (const STORED *)l->features;
  EACH_TAP(l) {
    const STORED *image = (const STORED *)l->image + at;
    T *to = (T *)l->filter + tap;
    size_t lane = 0;
    for (; lane + TILE_LINES * LANES(T) <= l->width; lane += TILE_LINES * LANES(T))
      OWN(add_products)(l, image + lane, features + lane, to + lane, TILE_LINES);
    for (; lane + LANES(T) <= l->width; lane += LANES(T))
      OWN(add_products)(l, image + lane, features + lane, to + lane, 1);
    for (; lane < l->width; lane++) {
      T sum = 0;
      for (ptrdiff_t line = 0; line < (ptrdiff_t)l->height; line++)
        sum +=
            READ_ONE((image + lane)[line * l->pitch]) * READ_ONE((features + lane)[line * l->features_pitch]);
      to[lane] += sum;
    }
  }
}

#undef HALF
#undef STORED
#undef OWN
#undef READ_ONE
#undef ROUNDED
