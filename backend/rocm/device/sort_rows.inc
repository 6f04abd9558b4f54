/* Sorts of rows that fit in LDS. A tile is `tile_rows` whole rows, and `to` may be `from`. */

/* `first` is the tile's place in the array, and `origin` an element's in the tile. */
INLINE INDEX index_from(sort_arguments a, i64 first, u32 origin) {
  if (a.from_indices) return ((const INDEX *)a.from_indices)[first + origin];
  return origin - divide_by_length(origin, a) * (u32)a.length;
}

INLINE int elements_in_tile(sort_arguments a, i64 block) {
  const i64 rows_left = a.rows - block * a.tile_rows;
  return (int)((rows_left < a.tile_rows ? rows_left : a.tile_rows) * a.length);
}

#if KIND == COMPARE_KERNEL

INLINE int precedes(element a, element b, int wins_ties) {
  const int by_low = (a.part[0] < b.part[0]) | ((a.part[0] == b.part[0]) & wins_ties);
  if (PARTS == 1) return by_low;
  return (a.part[PARTS - 1] < b.part[PARTS - 1]) | ((a.part[PARTS - 1] == b.part[PARTS - 1]) & by_low);
}

/* Each element counts those in its row that go before it. */
INLINE void sort_main(sort_arguments a, i64 block) {
  SHARED element staged[TILE];
  const i64 first = block * a.tile_rows * a.length;
  const int valid = elements_in_tile(a, block), length = (int)a.length;
  element held[ITEMS], keys[ITEMS];
  int starts[ITEMS], columns[ITEMS], ranks[ITEMS];
  load_items(held, (const element *)a.from + first, valid);
  FOR_ITEMS {
    const int place = clamped_item(i, valid);
    staged[place_of_item(i)] = keys[i] = key_of(held[i], (sort_word)a.infinity, (sort_word)a.flip);
    starts[i] = (int)divide_by_length((u32)place, a) * length;
    columns[i] = place - starts[i];
    ranks[i] = 0;
  }
  barrier();
  if (!wave_has_items(valid)) return;
  NO_UNROLL for (int other = 0; other < length; other++) {
    FOR_ITEMS ranks[i] += precedes(staged[starts[i] + other], keys[i], other < columns[i]);
  }
  FOR_ITEMS {
    const i64 place = first + starts[i] + ranks[i];
    if (a.to) ((element *)a.to)[place] = held[i];
    if (a.to_indices) store_index(a, place, index_from(a, first, (u32)(starts[i] + columns[i])));
  }
}

#else

/* A radix sort of the whole tile by the keys, and then by the rows' numbers. Places beyond the last row have
 * the largest key and a later row's number, so they stay at the end. */
INLINE void sort_main(sort_arguments a, i64 block) {
  SHARED element staged[TILE];
  SHARED u16 origins[TILE];
  const i64 first = block * a.tile_rows * a.length;
  const element *from = (const element *)a.from + first;
  const int valid = elements_in_tile(a, block), active = wave_has_items(valid);
  element keys[ITEMS];
  u32 places[ITEMS], came_from[ITEMS];
  load_items(keys, from, valid);
  FOR_ITEMS {
    came_from[i] = (u32)place_of_item(i);
    keys[i] = key_of(keys[i], (sort_word)a.infinity, (sort_word)a.flip);
    UNROLL for (int p = 0; p < PARTS; p++) keys[i].part[p] |= (PART)(i64)beyond(i, valid);
  }
  NO_UNROLL for (u32 digit = 0; digit < a.digit + (a.tile_rows > 1); digit++) {
    if (digit < a.digit) {
      FOR_ITEMS places[i] = digit_of(keys[i], digit);
    } else {
      FOR_ITEMS places[i] = divide_by_length(came_from[i], a);
    }
    rank_tile(places, active);
    if (active) {
      FOR_ITEMS staged[places[i]] = keys[i], origins[places[i]] = (u16)came_from[i];
    }
    barrier();
    if (active) {
      FOR_ITEMS keys[i] = staged[place_of_item(i)], came_from[i] = origins[place_of_item(i)];
    }
  }

  if (a.to_indices) {
    NO_UNROLL for (int place = (int)thread_id(); place < valid; place += THREADS)
        store_index(a, first + place, index_from(a, first, origins[place]));
  }
  if (!a.to) return;
  /* A key does not keep the bits of a zero or a NaN, so the elements are read again. */
  load_items(keys, from, valid);
  FOR_ITEMS staged[place_of_item(i)] = keys[i];
  barrier();
  for (int place = (int)thread_id(); place < valid; place += THREADS)
    ((element *)a.to)[first + place] = staged[origins[place]];
}

#endif
