/* The bucket sort's loops for elements that are one WORD(word), and floats if FLOATING. NAME(x) names them.
 */

#define SIZE sizeof(WORD(word))
#define SIGN ((WORD(word))1 << (8 * SIZE - 1))

INLINE WORD(word) NAME(at)(const char *elements, size_t i) {
  WORD(word) bits;
  memcpy(&bits, elements + i * SIZE, SIZE);
  return bits;
}

INLINE WORD(word) NAME(key)(wvi_sort_order order, WORD(word) bits) {
  return (FLOATING ? WORD(float_key)(bits, SIGN, (WORD(word))order.infinity) : bits) ^ (WORD(word))order.flip;
}

INLINE size_t NAME(cell)(wvi_sort_order order, WORD(word) bits, cells c) {
  return (size_t)((NAME(key)(order, bits) - (WORD(word))c.low) >> c.shift);
}

static key_range NAME(range)(wvi_sort_order order, const char *from, size_t length) {
  WORD(word) low = ~(WORD(word))0, high = 0;
  for (size_t i = 0; i < length; i++) {
    const WORD(word) key = NAME(key)(order, NAME(at)(from, i));
    low = key < low ? key : low;
    high = key > high ? key : high;
  }
  return (key_range){low, high};
}

static void NAME(count)(wvi_sort_order order, const char *from, size_t length, cells c, size_t *counts) {
  for (size_t i = 0; i < length; i++) counts[NAME(cell)(order, NAME(at)(from, i), c)]++;
}

static void NAME(deal)(wvi_sort_order order, const char *from, size_t length, cells c,
                       const uint16_t *buckets, size_t *places, char *to) {
  for (size_t i = 0; i < length; i++) {
    const WORD(word) bits = NAME(at)(from, i);
    char *place = to + places[buckets[NAME(cell)(order, bits, c)]]++ * SIZE;
    memcpy(place, &bits, SIZE);
    /* The processor follows far fewer streams than there are buckets. */
    wvi_prefetch((uintptr_t)place + 64, 1);
  }
}

/* `to` may be `from`. */
static void NAME(insert)(wvi_sort_order order, const char *from, char *to, size_t length) {
  WORD(word) largest = 0;
  for (size_t i = 0; i < length; i++) {
    const WORD(word) bits = NAME(at)(from, i), key = NAME(key)(order, bits);
    size_t place = i;
    if (key >= largest) {
      largest = key;
    } else {
      do memcpy(to + place * SIZE, to + (place - 1) * SIZE, SIZE);
      while (--place && key < NAME(key)(order, NAME(at)(to, place - 1)));
    }
    memcpy(to + place * SIZE, &bits, SIZE);
  }
}

INLINE void NAME(scatter)(wvi_sort_order order, const char *from, char *to, size_t length, cells c,
                          size_t mask, uint32_t *places) {
  for (size_t i = 0; i < length; i++) {
    const WORD(word) bits = NAME(at)(from, i);
    memcpy(to + places[NAME(cell)(order, bits, c) & mask]++ * SIZE, &bits, SIZE);
  }
}

/* Orders the elements by their cells, with a counting sort of one digit or of two. Returns what is left to
 * do. */
static stretch NAME(split)(wvi_sort_order order, stretch s, cells c, uint32_t *counts) {
  if (c.count <= DIGIT_VALUES) {
    memset(counts, 0, c.count * sizeof *counts);
    for (size_t i = 0; i < s.length; i++) counts[NAME(cell)(order, NAME(at)(s.from, i), c)]++;
    find_places(counts, c.count);
    NAME(scatter)(order, s.from, s.into, s.length, c, SIZE_MAX, counts);
    return (stretch){s.into, s.back, s.into, s.to, s.length, s.wanted};
  }
  const int low_bits = bit_width(c.count - 1) / 2;
  const size_t mask = ((size_t)1 << low_bits) - 1;
  const cells high = {c.low, c.shift + low_bits, ((c.count - 1) >> low_bits) + 1};
  uint32_t *high_counts = counts + mask + 1;
  memset(counts, 0, (mask + 1 + high.count) * sizeof *counts);
  for (size_t i = 0; i < s.length; i++) {
    const size_t cell = NAME(cell)(order, NAME(at)(s.from, i), c);
    counts[cell & mask]++;
    high_counts[cell >> low_bits]++;
  }
  find_places(counts, mask + 1);
  find_places(high_counts, high.count);
  NAME(scatter)(order, s.from, s.into, s.length, c, mask, counts);
  NAME(scatter)(order, s.into, s.back, s.length, high, SIZE_MAX, high_counts);
  return (stretch){s.back, s.into, s.back, s.to, s.length, s.wanted};
}

static void NAME(finish)(wvi_sort_order order, const stretch *s, uint32_t *counts);

static void NAME(select_within)(wvi_sort_order order, const stretch *s, key_range range, uint32_t *counts) {
  uint32_t ends[1 << SELECTION_BITS];
  const cells c = cells_over(range, (int)wvi_min((size_t)bit_width(s->length), SELECTION_BITS));
  const stretch rest = NAME(split)(order, *s, c, ends);
  for (size_t cell = 0, start = 0; cell < c.count; start = ends[cell++]) {
    const stretch part = part_of(&rest, start, ends[cell] - start, SIZE);
    if (is_wanted(&part, SIZE)) NAME(finish)(order, &part, counts);
  }
}

static void NAME(finish_within)(wvi_sort_order order, const stretch *s, key_range range, uint32_t *counts) {
  if (s->wanted) {
    NAME(select_within)(order, s, range, counts);
    return;
  }
  const cells c = cells_for(range, s->length);
  const stretch rest = NAME(split)(order, *s, c, counts);
  if (c.shift == 0) {
    keep_order(&rest, SIZE);
    return;
  }
  /* A cell in which two probes fall is crowded. The others have under twice as many elements as lie between
   * probes. */
  size_t done = 0;
  for (size_t probe = 0; probe + MAX_INSERTED < s->length;) {
    const size_t cell = NAME(cell)(order, NAME(at)(rest.from, probe), c);
    size_t first = probe;
    probe += MAX_INSERTED;
    if (NAME(cell)(order, NAME(at)(rest.from, probe), c) != cell) continue;
    while (first > done && NAME(cell)(order, NAME(at)(rest.from, first - 1), c) == cell) first--;
    while (probe < s->length && NAME(cell)(order, NAME(at)(rest.from, probe), c) == cell) probe++;
    NAME(insert)(order, rest.from + done * SIZE, s->to + done * SIZE, first - done);
    const stretch crowded = part_of(&rest, first, probe - first, SIZE);
    NAME(finish)(order, &crowded, counts);
    done = probe;
  }
  NAME(insert)(order, rest.from + done * SIZE, s->to + done * SIZE, s->length - done);
}

static void NAME(finish)(wvi_sort_order order, const stretch *s, uint32_t *counts) {
  if (s->length <= MAX_INSERTED) {
    NAME(insert)(order, s->from, s->to, s->length);
    return;
  }
  const key_range range = NAME(range)(order, s->from, s->length);
  if (range.low == range.high) {
    keep_order(s, SIZE);
    return;
  }
  /* Floats of one sign, with no zero or NaN, have the order of their bits, or the reverse. Their keys are
   * those bits, or their complement, plus a constant. */
  const bool negative = range.high < SIGN;
  const bool of_one_sign = negative || (SIGN < range.low && range.high < WORD(largest_key)(SIGN));
  if (of_one_sign && FLOATING && !order.flip) {
    const uint64_t constant = negative ? 1 : SIGN;
    const wvi_sort_order of_bits = {.flip = negative ? UINT64_MAX : 0};
    WORD(finish_within_integer)(of_bits, s, (key_range){range.low - constant, range.high - constant}, counts);
    return;
  }
  NAME(finish_within)(order, s, range, counts);
}

static const wvi_bucket_loops NAME(loops) = {SIZE, NAME(range), NAME(count), NAME(deal), NAME(finish)};

#undef SIZE
#undef SIGN
#undef NAME
#undef WORD
