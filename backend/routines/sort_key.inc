/* The order of a sort, as unsigned keys. It is compiled for the host as C and for a GPU as text. Whoever uses
 * it defines INLINE, KEY_NAME(name) to name the functions, and sort_word: an unsigned type of 32 bits or more
 * that holds a real number's bits. `sign` is that number's top bit, and `infinity` the bits of +infinity. */

INLINE sort_word KEY_NAME(largest_key)(sort_word sign) { return sign | (sign - 1); }

/* Both zeros have the key `sign`, and every NaN has the largest. */
INLINE sort_word KEY_NAME(float_key)(sort_word bits, sort_word sign, sort_word infinity) {
  const sort_word magnitude = bits & (sign - 1), negative = (sort_word)0 - (bits >= sign);
  const sort_word key = sign + ((magnitude ^ negative) - negative);
  return magnitude > infinity ? KEY_NAME(largest_key)(sign) : key;
}

/* A complex number's key has two words. No real number has either of the two largest keys, so as the high
 * word those mark the numbers with a NaN, which go by their other part. */
INLINE sort_word KEY_NAME(high_complex_key)(sort_word real_key, sort_word imaginary_key, sort_word sign) {
  const sort_word nan = KEY_NAME(largest_key)(sign);
  return real_key != nan && imaginary_key == nan ? nan - 1 : real_key;
}

INLINE sort_word KEY_NAME(low_complex_key)(sort_word real_key, sort_word imaginary_key, sort_word sign) {
  return imaginary_key == KEY_NAME(largest_key)(sign) ? real_key : imaginary_key;
}
