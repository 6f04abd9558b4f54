/* Sorts of rows that fit in LDS. A tile is `tile_rows` whole rows, and `to` may be `from`. */

/* `first` is the tile's place in the array, and `origin` an element's in the tile. */
INLINE INDEX index_from(sort_arguments a, i64 first, u32 origin) {
  if (a.from_indices) return ((const INDEX *)a.from_indices)[first + origin];
  return origin - divide_by_length(origin, a) * (u32)a.length;
}

INLINE int elements_in_tile(sort_arguments a, i64 row) {
  return (int)((a.rows - row < a.tile_rows ? a.rows - row : a.tile_rows) * a.length);
}

#if KIND == COMPARE_KERNEL

INLINE int precedes(element a, element b, int wins_ties) {
  const int by_low = (a.part[0] < b.part[0]) | ((a.part[0] == b.part[0]) & wins_ties);
  if (PARTS == 1) return by_low;
  return (a.part[PARTS - 1] < b.part[PARTS - 1]) | ((a.part[PARTS - 1] == b.part[PARTS - 1]) & by_low);
}

/* Each element counts those in its row that go before it. */
INLINE void sort_tile(sort_arguments a, i64 row) {
  SHARED element keys[TILE];
  const i64 first = row * a.length;
  const int valid = elements_in_tile(a, row), length = (int)a.length;
  element held[ITEMS];
  FOR_ITEMS {
    const int place = i * THREADS + (int)thread_id();
    held[i] = ((const element *)a.from)[first + (place < valid ? place : 0)];
  }
  barrier();
  FOR_ITEMS keys[i * THREADS + thread_id()] = key_of(held[i], (sort_word)a.infinity, (sort_word)a.flip);
  barrier();
  FOR_ITEMS {
    const int place = i * THREADS + (int)thread_id();
    if (place >= valid) continue;
    const int start = (int)divide_by_length((u32)place, a) * length;
    const element key = keys[place];
    int sorted = start;
    for (int other = start; other < start + length; other++)
      sorted += precedes(keys[other], key, other < place);
    if (a.to) ((element *)a.to)[first + sorted] = held[i];
    if (a.to_indices) store_index(a, first + sorted, index_from(a, first, (u32)place));
  }
}

#else

/* A radix sort of the whole tile by the keys, and then by the rows' numbers. Places beyond the last row take
 * the largest digit each time, so they stay at the end. */
INLINE void sort_tile(sort_arguments a, i64 row) {
  SHARED element staged[TILE];
  SHARED u16 origins[TILE];
  const i64 first = row * a.length;
  const element *from = (const element *)a.from + first;
  const int valid = elements_in_tile(a, row), items = (valid + THREADS - 1) / THREADS,
            own = first_item(items);
  element keys[ITEMS];
  u32 places[ITEMS], came_from[ITEMS];
  FOR_ITEMS {
    came_from[i] = (u32)(own + i * WAVE);
    keys[i] =
        key_of(from[own + i * WAVE < valid ? own + i * WAVE : 0], (sort_word)a.infinity, (sort_word)a.flip);
  }
  NO_UNROLL for (u32 digit = 0; digit < a.digit + (a.tile_rows > 1); digit++) {
    FOR_ITEMS {
      const u32 value = digit < a.digit ? digit_of(keys[i], digit) : divide_by_length(came_from[i], a);
      places[i] = own + i * WAVE < valid ? value : 255;
    }
    rank_tile(places, items);
    FOR_ITEMS if (i < items) {
      staged[places[i]] = keys[i];
      origins[places[i]] = (u16)came_from[i];
    }
    barrier();
    FOR_ITEMS if (i < items) {
      keys[i] = staged[own + i * WAVE];
      came_from[i] = origins[own + i * WAVE];
    }
  }

  if (a.to_indices) {
    FOR_ITEMS if (i < items && own + i * WAVE < valid)
        store_index(a, first + own + i * WAVE, index_from(a, first, came_from[i]));
  }
  if (!a.to) return;
  /* A key does not keep the bits of a zero or a NaN, so the elements are read again. */
  FOR_ITEMS if (i < items) staged[own + i * WAVE] = from[own + i * WAVE < valid ? own + i * WAVE : 0];
  barrier();
  FOR_ITEMS if (i < items && own + i * WAVE < valid)((element *)a.to)[first + own + i * WAVE] =
      staged[came_from[i]];
}

#endif

INLINE void sort_main(sort_arguments a) {
  for (i64 row = (i64)block_id() * a.tile_rows; row < a.rows; row += (i64)a.blocks * a.tile_rows)
    sort_tile(a, row);
}
