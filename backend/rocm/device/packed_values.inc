/* Decodes for a product, which may take two instructions for a value. It follows block_formats.inc. */

/* The values of `count` words of a run, from word `first` on. They are exact, but a zero has no sign, and an
 * infinite scale gives NaN. */
INLINE void decode_values(int f, const stored_run *stored, u32 run, u32 first, int count, f32 *values) {
  const f32 scale = factor_in(f, stored->scales, run, 0);
  const f32 offset =
      has_offsets(f) ? factor_in(f, stored->scales, run, 1) : scale * -(f32)(f == Q8_0 ? 128 : code_bias(f));
  UNROLL for (int w = 0; w < count; w++) {
    f32 codes[4];
    floats_of_bytes(biased_codes(f, stored, run, first, w) ^ EACH_BYTE(f == Q8_0 ? 128 : 0), codes);
    UNROLL for (int i = 0; i < 4; i++) values[4 * w + i] =
        __builtin_fmaf(scale * BYTE_FACTOR, codes[i], offset);
  }
}
