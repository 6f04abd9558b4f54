/* Division of integers of WIDTH bits by one divisor for each line. See integers.c. */

#define WORD JOIN(u, WIDTH)
#define WORDS JOIN(words_, WIDTH)

/* `negate` is all ones for a negative divisor, which negates both numbers. Then a negative n gives the
 * complement of the quotient of its complement, which rounds down. */
ALWAYS_INLINE void JOIN(divide_line_, WIDTH)(WORD *to, const WORD *from, size_t width, WORD divisor,
                                             WORD negate, reciprocal r, bool is_signed,
                                             bool gives_remainder) {
  _Pragma("GCC unroll 2") for (size_t x = 0; x < width; x += sizeof(WORDS) / (WIDTH / 8)) {
    WORDS n;
    memcpy(&n, from + x, sizeof n);
#if WIDTH == 64
    const WORDS below = -(u64)((i64)(n ^ negate) < (i64)negate);
#else
    typedef JOIN(i, WIDTH) signed_words __attribute__((vector_size(VECTOR_BYTES)));
    const WORDS below = (WORDS)((signed_words)(n ^ negate) < (JOIN(i, WIDTH))negate);
#endif
    const WORDS magnitude = is_signed ? ((n ^ negate) - negate) ^ below : n;
#if WIDTH == 8
    WORDS result = byte_quotients(magnitude, r);
#else
    const WORDS t = JOIN(upper_product_, WIDTH)(magnitude, (WORD)r.factor);
    WORDS result = (t + ((magnitude - t) >> r.halve)) >> r.shift;
#endif
    if (is_signed) result ^= below;
    if (gives_remainder) result = n - result * divisor;
    memcpy(to + x, &result, sizeof result);
  }
}

ALWAYS_INLINE void JOIN(divide_lines_, WIDTH)(const wvi_view *out, const wvi_view *numerators,
                                              const wvi_view *divisors, size_t width, size_t height,
                                              bool is_signed, bool gives_remainder) {
  reciprocal r = {0};
  for (size_t y = 0; y < height; y++) {
    WORD *to = (WORD *)wvi_view_line(out, y);
    const WORD *from = (const WORD *)wvi_view_line(numerators, y),
               divisor = *(const WORD *)wvi_view_line(divisors, y);
    if (!divisor) {
      memset(to, 0, width * sizeof *to);
      continue;
    }
    const WORD negate = is_signed && divisor >> (WIDTH - 1) ? (WORD)-1 : 0;
    if (!r.factor || divisors->pitch) r = reciprocal_of((WORD)((divisor ^ negate) - negate), WIDTH);
    if (!negate && r.halve) /* a divisor above 1 gets a loop in which both are constants */
      JOIN(divide_line_, WIDTH)
    (to, from, width, divisor, 0, (reciprocal){r.factor, 1, r.shift}, is_signed, gives_remainder);
    else JOIN(divide_line_, WIDTH)(to, from, width, divisor, negate, r, is_signed, gives_remainder);
  }
}

#undef WORD
#undef WORDS
#undef WIDTH
