/* The loops for elements of PARTS parts of type PART, which are floats if FLOATING. NAME(x) names them, and
 * WORD(x) the functions of sort_key.inc for a word that holds a part. */

#define SIGN ((WORD(word))1 << (8 * sizeof(PART) - 1))
#define BYTES (PARTS * sizeof(PART))

INLINE WORD(word) NAME(key)(wvi_sort_order order, const char *element, bool high) {
  PART first, last;
  memcpy(&first, element, sizeof first);
  memcpy(&last, element + BYTES - sizeof last, sizeof last);
  WORD(word) key = FLOATING ? WORD(float_key)(first, SIGN, (WORD(word))order.infinity) : first;
  if (PARTS == 2) {
    const WORD(word) imaginary = WORD(float_key)(last, SIGN, (WORD(word))order.infinity);
    key = high ? WORD(high_complex_key)(key, imaginary, SIGN) : WORD(low_complex_key)(key, imaginary, SIGN);
  }
  return key ^ (WORD(word))order.flip;
}

/* A loop of its own, which the compiler can vectorise. */
static void NAME(digits)(const wvi_sort_pass *pass, size_t first, size_t count,
                         uint8_t *restrict out_digits) {
  const char *elements = pass->from.elements + first * BYTES;
  const bool high = pass->digit >= sizeof(PART);
  const unsigned shift = pass->digit % sizeof(PART) * 8;
  for (size_t i = 0; i < count; i++)
    out_digits[i] = (uint8_t)(NAME(key)(pass->order, elements + i * BYTES, high) >> shift);
}

static void NAME(count)(const wvi_sort_pass *pass, size_t *counts) {
  uint8_t digits[BLOCK];
  for (size_t first = pass->begin; first < pass->end; first += BLOCK) {
    const size_t count = wvi_min(BLOCK, pass->end - first);
    NAME(digits)(pass, first, count, digits);
    for (size_t i = 0; i < count; i++) counts[digits[i]]++;
  }
}

static void NAME(scatter)(const wvi_sort_pass *shared, size_t *places) {
  const wvi_sort_pass pass = *shared;
  uint8_t digits[BLOCK];
  for (size_t first = pass.begin; first < pass.end; first += BLOCK) {
    const size_t count = wvi_min(BLOCK, pass.end - first);
    NAME(digits)(shared, first, count, digits);
    for (size_t i = 0; i < count; i++) {
      const size_t place = places[digits[i]]++;
      if (pass.to.elements)
        memcpy(pass.to.elements + place * BYTES, pass.from.elements + (first + i) * BYTES, BYTES);
      if (pass.to.indices) move_index(&pass, place, first + i);
    }
  }
}

/* An element goes after the smaller ones, and after the equal ones that came before it. */
static void NAME(rank)(wvi_sort_order order, const char *from, wvi_sort_row to, size_t length) {
  char elements[WVI_MAX_RANKED_ROW * BYTES];
  PART high[WVI_MAX_RANKED_ROW], low[WVI_MAX_RANKED_ROW];
  uint8_t ties[WVI_MAX_RANKED_ROW];
  for (size_t i = 0; i < length; i++) {
    memcpy(elements + i * BYTES, from + i * BYTES, BYTES);
    high[i] = (PART)NAME(key)(order, from + i * BYTES, true);
    low[i] = (PART)NAME(key)(order, from + i * BYTES, false);
    ties[i] = 0;
  }
  for (size_t i = 0; i < length; i++) {
    PART smaller = 0;
    for (size_t j = 0; j < length; j++)
      smaller =
          (PART)(smaller + ((high[j] < high[i]) | ((PARTS == 2) & (high[j] == high[i]) & (low[j] < low[i]))));
    const size_t place = (size_t)smaller + ties[smaller]++;
    if (to.indices)
      memcpy(to.indices + place * sizeof(int64_t), &(int64_t){(int64_t)i}, sizeof(int64_t));
    else
      memcpy(to.elements + place * BYTES, elements + i * BYTES, BYTES);
  }
}

static const wvi_sort_loops NAME(loops) = {NAME(count), NAME(scatter), NAME(rank)};

#undef SIGN
#undef BYTES
#undef PART
#undef NAME
#undef WORD
