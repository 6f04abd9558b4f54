/* The loops for elements of PARTS parts of type PART, which are floats if FLOATING. NAME(x) names them. */

#define SIGN ((sort_word)1 << (8 * sizeof(PART) - 1))
#define BYTES (PARTS * sizeof(PART))

INLINE sort_word NAME(key)(wvi_sort_order order, const char *element, bool high) {
  PART parts[PARTS];
  memcpy(parts, element, BYTES);
  if (!FLOATING) return parts[0] ^ order.flip;
  const sort_word real = float_key(parts[0], SIGN, order.infinity);
  if (PARTS == 1) return real ^ order.flip;
  const sort_word imaginary = float_key(parts[PARTS - 1], SIGN, order.infinity);
  return (high ? high_complex_key(real, imaginary, SIGN) : low_complex_key(real, imaginary, SIGN)) ^
         order.flip;
}

INLINE uint8_t NAME(digit)(const wvi_sort_pass *pass, const char *element) {
  return (uint8_t)(NAME(key)(pass->order, element, pass->digit >= sizeof(PART)) >>
                   pass->digit % sizeof(PART) * 8);
}

static void NAME(count)(const wvi_sort_pass *shared, size_t *counts) {
  const wvi_sort_pass pass = *shared;
  for (size_t i = pass.begin; i < pass.end; i++) counts[NAME(digit)(&pass, pass.from.elements + i * BYTES)]++;
}

static void NAME(scatter)(const wvi_sort_pass *shared, size_t *places) {
  const wvi_sort_pass pass = *shared;
  for (size_t i = pass.begin; i < pass.end; i++) {
    const char *element = pass.from.elements + i * BYTES;
    const size_t place = places[NAME(digit)(&pass, element)]++;
    if (pass.to.elements) memcpy(pass.to.elements + place * BYTES, element, BYTES);
    if (pass.to.indices) move_index(&pass, place, i);
  }
}

static void NAME(rank)(wvi_sort_order order, const char *from, wvi_sort_row to, size_t length) {
  char elements[WVI_MAX_RANKED_ROW * BYTES];
  PART high[WVI_MAX_RANKED_ROW], low[WVI_MAX_RANKED_ROW];
  uint32_t ranks[WVI_MAX_RANKED_ROW];
  memcpy(elements, from, length * BYTES);
  for (size_t i = 0; i < length; i++) {
    high[i] = (PART)NAME(key)(order, from + i * BYTES, true);
    low[i] = (PART)NAME(key)(order, from + i * BYTES, false);
    uint32_t rank = (uint32_t)i;
    for (size_t j = 0; j < i; j++) {
      const uint32_t larger = (high[j] > high[i]) | ((PARTS == 2) & (high[j] == high[i]) & (low[j] > low[i]));
      ranks[j] += larger;
      rank -= larger;
    }
    ranks[i] = rank;
  }
  for (size_t i = 0; i < length; i++) {
    if (to.indices)
      memcpy(to.indices + ranks[i] * sizeof(int64_t), &(int64_t){(int64_t)i}, sizeof(int64_t));
    else
      memcpy(to.elements + ranks[i] * BYTES, elements + i * BYTES, BYTES);
  }
}

static const wvi_sort_loops NAME(loops) = {NAME(count), NAME(scatter), NAME(rank)};

#undef SIGN
#undef BYTES
#undef PART
#undef NAME
