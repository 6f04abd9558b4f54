/* The search's loops for one type of element, which the macros describe as they do for sort_loops.inc. */

#define SIGN ((WORD(word))1 << (8 * sizeof(PART) - 1))
#define FANOUT ((int)(NODE_BYTES / sizeof(WORD(word))))

/* Only a complex number has a low word. */
typedef struct {
  WORD(word) high, low;
} NAME(key);

INLINE NAME(key) NAME(key_at)(wvi_sort_order order, line from, int64_t i) {
  PART parts[PARTS];
  memcpy(parts, from.data + i * from.stride, sizeof parts);
  if (!FLOATING) return (NAME(key)){parts[0] ^ (WORD(word))order.flip, 0};
  const WORD(word) real = WORD(float_key)(parts[0], SIGN, (WORD(word))order.infinity);
  if (PARTS == 1) return (NAME(key)){real, 0};
  const WORD(word) imaginary = WORD(float_key)(parts[PARTS - 1], SIGN, (WORD(word))order.infinity);
  return (NAME(key)){WORD(high_complex_key)(real, imaginary, SIGN),
                     WORD(low_complex_key)(real, imaginary, SIGN)};
}

static void NAME(fill)(const searcher *s, line row, int level, void *keys, int64_t begin, int64_t end) {
  const int shift = level * s->tree.shift;
  const int64_t filled = s->sorted->shape[1] >> shift;
  for (int64_t i = begin; i < end; i++)
    ((WORD(word) *)keys)[i] =
        i < filled ? NAME(key_at)(s->order, row, ((i + 1) << shift) - 1).high : ~(WORD(word))0;
}

/* Takes each place from a node of one level to a node of the next, and asks for that node's memory. */
INLINE void NAME(descend)(const WORD(word) * level, const NAME(key) * bounds, size_t count, line below,
                          int64_t *places) {
  for (size_t i = 0; i < count; i++) {
    const WORD(word) *node = level + places[i], bound = bounds[i].high;
    WORD(word) smaller = 0;
    /* Only words of 32 bits can be compared as vectors on every processor. */
    if (sizeof bound == 4) {
      _Pragma("GCC unroll 1") for (int k = 0; k < FANOUT; k++) smaller += node[k] < bound;
    } else {
      for (int k = 0; k < FANOUT; k++) smaller += node[k] < bound;
    }
    places[i] = (places[i] + (int64_t)smaller) * FANOUT;
    wvi_prefetch((uintptr_t)below.data + (uintptr_t)(places[i] * below.stride), 1);
  }
}

static void NAME(find)(const searcher *s, line row, const void *keys, line values, size_t count,
                       int64_t *out_places) {
  const wvi_sort_order order = s->order;
  const int64_t length = s->sorted->shape[1];
  NAME(key) bounds[BATCH];
  int64_t places[BATCH] = {0};
  bool is_last[BATCH];
  /* What is no larger than a key is smaller than the next key, if there is one. */
  for (size_t i = 0; i < count; i++) {
    bounds[i] = NAME(key_at)(order, values, (int64_t)i);
    const bool carries =
        PARTS == 1 ? s->right : __builtin_add_overflow(bounds[i].low, s->right, &bounds[i].low);
    is_last[i] = __builtin_add_overflow(bounds[i].high, carries, &bounds[i].high);
  }
  for (int level = PARTS == 1 ? s->tree.levels : 0; level > 0; level--) {
    const WORD(word) *next = (const WORD(word) *)keys + wvi_search_level_keys(length, level, s->tree.shift);
    NAME(descend)(keys, bounds, count, level > 1 ? (line){(const char *)next, sizeof *next} : row, places);
    keys = next;
  }
  for (int64_t step = s->tree.leaf_step; step > 0; step /= 2)
    for (size_t i = 0; i < count; i++) {
      const bool exists = places[i] + step <= length;
      const NAME(key) key = NAME(key_at)(order, row, (exists ? places[i] + step : length) - 1);
      const bool smaller = (key.high < bounds[i].high) |
                           ((PARTS == 2) & (key.high == bounds[i].high) & (key.low < bounds[i].low));
      places[i] += step & -(int64_t)(exists & smaller);
    }
  for (size_t i = 0; i < count; i++) out_places[i] = is_last[i] ? length : places[i];
}

static const search_loops NAME(loops) = {NAME(fill), NAME(find)};

#undef SIGN
#undef FANOUT
#undef PART
#undef NAME
#undef WORD
