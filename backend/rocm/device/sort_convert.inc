/* Turns fewer than 2^31 real numbers into keys, or keys back into numbers, for the module to sort. A zero
 * comes back positive, and a NaN as any NaN. `to` may be `from`. */

INLINE element number_of(element key, sort_word flip) {
  const sort_word word = key.part[0] ^ flip;
  const element e = {{(PART)(!FLOATING ? word : word >= SIGN ? word - SIGN : SIGN | (SIGN - word))}};
  return e;
}

INLINE void sort_main(sort_arguments a) {
  const i64 count = a.rows * a.length;
  for (i64 at = (i64)block_id() * TILE + thread_id(); at < count; at += (i64)a.blocks * TILE) {
    element held[ITEMS];
    FOR_ITEMS held[i] = ((const element *)a.from)[at + i * THREADS < count ? at + i * THREADS : at];
    FOR_ITEMS if (at + i * THREADS < count) {
      const u32 place = (u32)at + (u32)i * THREADS;
      ((element *)a.to)[place] = a.decodes ? number_of(held[i], (sort_word)a.flip)
                                           : key_of(held[i], (sort_word)a.infinity, (sort_word)a.flip);
      if (a.to_indices) ((u32 *)a.to_indices)[place] = place - divide_by_length(place, a) * (u32)a.length;
    }
  }
}
