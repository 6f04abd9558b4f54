/* Turns fewer than 2^31 real numbers into keys, or keys back into numbers, for the module to sort. A zero
 * comes back positive, and a NaN as any NaN. `to` may be `from`. */

INLINE element number_of(element key, sort_word flip) {
  const sort_word word = key.part[0] ^ flip;
  const element e = {{(PART)(!FLOATING ? word : word >= SIGN ? word - SIGN : SIGN | (SIGN - word))}};
  return e;
}

INLINE void sort_main(sort_arguments a, i64 block) {
  const i64 first = block * TILE, left = a.rows * a.length - first;
  const int valid = left < TILE ? (int)left : TILE;
  element held[ITEMS];
  load_items(held, (const element *)a.from + first, valid);
  barrier(); /* the last element may be read by any thread */
  FOR_ITEMS {
    const u32 place = (u32)first + (u32)clamped_item(i, valid);
    ((element *)a.to)[place] = a.decodes ? number_of(held[i], (sort_word)a.flip)
                                         : key_of(held[i], (sort_word)a.infinity, (sort_word)a.flip);
    if (a.to_indices) ((u32 *)a.to_indices)[place] = place - divide_by_length(place, a) * (u32)a.length;
  }
}
