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

/* Moves the elements to their cells, and leaves the end of each in `ends`. Returns how many the fullest has.
 */
static size_t NAME(split)(wvi_sort_order order, stretch s, cells c, uint32_t *ends) {
  memset(ends, 0, c.count * sizeof *ends);
  for (size_t i = 0; i < s.length; i++) ends[NAME(cell)(order, NAME(at)(s.from, i), c)]++;
  uint32_t start = 0, fullest = 0;
  for (size_t cell = 0; cell < c.count; cell++) {
    const uint32_t count = ends[cell];
    ends[cell] = start;
    start += count;
    fullest = count > fullest ? count : fullest;
  }
  for (size_t i = 0; i < s.length; i++) {
    const WORD(word) bits = NAME(at)(s.from, i);
    memcpy(s.into + ends[NAME(cell)(order, bits, c)]++ * SIZE, &bits, SIZE);
  }
  return fullest;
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
  const cells c = cells_over(range, bits_for(s->length));
  const size_t fullest = NAME(split)(order, *s, c, counts);
  if (c.shift == 0) {
    const stretch sorted = part_of(s, 0, s->length, SIZE);
    keep_order(&sorted, SIZE);
    return;
  }
  size_t done = 0;
  for (size_t cell = 0, start = 0; fullest > MAX_INSERTED && cell < c.count; start = counts[cell++]) {
    if (counts[cell] - start <= MAX_INSERTED) continue;
    NAME(insert)(order, s->into + done * SIZE, s->to + done * SIZE, start - done);
    const stretch crowded = part_of(s, start, counts[cell] - start, SIZE);
    NAME(finish)(order, &crowded, counts + c.count);
    done = counts[cell];
  }
  NAME(insert)(order, s->into + done * SIZE, s->to + done * SIZE, s->length - done);
}

static const wvi_bucket_loops NAME(loops) = {SIZE, NAME(range), NAME(count), NAME(deal), NAME(finish)};

#undef SIZE
#undef SIGN
#undef NAME
#undef WORD
