/* A search, and the building of its tree: see backend/routines/search.h. A thread takes a value, or a key. An
 * element has PARTS parts of the unsigned type PART, which hold floats if FLOATING. A node has 2^SHIFT keys.
 */

#define SIGN ((sort_word)1 << (8 * sizeof(PART) - 1))

/* Only a complex number has a low word. */
typedef struct {
  sort_word high, low;
} key;

typedef struct __attribute__((aligned(16))) {
  sort_word keys[1 << SHIFT];
} node;

INLINE key key_at(search_arguments a, const void *elements, i64 place) {
  const PART *parts = (const PART *)elements + place * PARTS;
  const sort_word real =
      FLOATING ? float_key(parts[0], SIGN, (sort_word)a.infinity) : parts[0] ^ (sort_word)a.flip;
#if PARTS == 2
  const sort_word imaginary = float_key(parts[1], SIGN, (sort_word)a.infinity);
  const key k = {high_complex_key(real, imaginary, SIGN), low_complex_key(real, imaginary, SIGN)};
#else
  const key k = {real, 0};
#endif
  return k;
}

INLINE i64 nodes_of_level(search_arguments a, int level) { return (a.length >> level * SHIFT >> SHIFT) + 1; }

/* The division of 64 bits is slow, and there is mostly one row. */
INLINE i64 row_of(i64 at, i64 row_length) { return at < row_length ? 0 : (i64)((u64)at / (u64)row_length); }

INLINE void build(search_arguments a, i64 at) {
  const i64 row = row_of(at, a.tree_keys);
  i64 place = at - row * a.tree_keys;
  int level = a.levels;
  for (; place >= nodes_of_level(a, level) << SHIFT; level--) place -= nodes_of_level(a, level) << SHIFT;
  sort_word word = ~(sort_word)0;
  if (place < a.length >> level * SHIFT)
    word = key_at(a, a.sorted,
                  row * a.sorted_strides[0] + (((place + 1) << level * SHIFT) - 1) * a.sorted_strides[1])
               .high;
  ((sort_word *)a.keys)[at] = word;
}

/* The key that the elements before a value's place are smaller than; none if that is the end for any row. */
INLINE key bound_of(search_arguments a, i64 row, i64 column, int *out_is_last) {
  key bound = key_at(a, a.values, row * a.value_strides[0] + column * a.value_strides[1]);
  /* What is no larger than a key is smaller than the next key, if there is one. */
  if (PARTS == 2) bound.low += (sort_word)a.right;
  const int carries = a.right && bound.low == 0;
  bound.high += (sort_word)carries;
  *out_is_last = carries && bound.high == 0;
  return bound;
}

INLINE void find(search_arguments a, i64 at) {
  const i64 row = row_of(at, a.columns), own_row = a.rows == 1 ? 0 : row;
  int is_last;
  const key bound = bound_of(a, row, at - row * a.columns, &is_last);
  i64 place = 0, first_node = own_row * (a.tree_keys >> SHIFT);
  NO_UNROLL for (int level = a.levels; level > 0; level--) {
    const node visited = ((const node *)a.keys)[first_node + (place >> SHIFT)];
    int smaller = 0;
    UNROLL for (int k = 0; k < 1 << SHIFT; k++) smaller += visited.keys[k] < bound.high;
    place = (place + smaller) << SHIFT;
    first_node += nodes_of_level(a, level);
  }
  NO_UNROLL for (i64 step = a.leaf_step; step > 0; step >>= 1) {
    if (place + step > a.length) continue;
    const key k =
        key_at(a, a.sorted, own_row * a.sorted_strides[0] + (place + step - 1) * a.sorted_strides[1]);
    if (k.high < bound.high || (PARTS == 2 && k.high == bound.high && k.low < bound.low)) place += step;
  }
  a.output[at] = is_last ? a.length : place;
}

#if IN_LDS
/* One short row of real numbers, and one of values. Each block holds the keys as a binary tree of `levels`
 * levels, in which node i has the children 2i and 2i + 1. So a level's nodes are neighbours, and lie in
 * different banks. */
INLINE void search_main(search_arguments a) {
  SHARED sort_word tree[LDS_KEYS];
  const u32 leaves = 1U << a.levels;
  NO_UNROLL for (u32 rank = thread_id() + 1; rank < leaves; rank += THREADS) {
    const u32 height = count_ones((rank & (0 - rank)) - 1);
    tree[(leaves + rank) >> height >> 1] =
        rank <= a.length ? key_at(a, a.sorted, (rank - 1) * a.sorted_strides[1]).high : ~(sort_word)0;
  }
  barrier();
  NO_UNROLL for (i64 first = (i64)block_id() * THREADS * ITEMS + thread_id(); first < a.work;
                 first += a.threads * ITEMS) {
    sort_word bounds[ITEMS];
    u32 nodes[ITEMS];
    int is_last[ITEMS];
    UNROLL for (int i = 0; i < ITEMS; i++) {
      bounds[i] = bound_of(a, 0, least(first + i * THREADS, a.work - 1), &is_last[i]).high;
      nodes[i] = 1;
    }
    NO_UNROLL for (int level = 0; level < a.levels; level++) {
      UNROLL for (int i = 0; i < ITEMS; i++) nodes[i] = 2 * nodes[i] + (tree[nodes[i]] < bounds[i]);
    }
    UNROLL for (int i = 0; i < ITEMS; i++) {
      if (first + i * THREADS < a.work)
        a.output[first + i * THREADS] = is_last[i] ? a.length : nodes[i] - leaves;
    }
  }
}
#else
INLINE void search_main(search_arguments a) {
  NO_UNROLL for (i64 at = (i64)grid_rank(THREADS); at < a.work; at += a.threads) {
    if (BUILDS)
      build(a, at);
    else
      find(a, at);
  }
}
#endif
