/* What attention's kernels share. See backend/routines/attention.h.
 *
 * A block has OWN_TILE *own* lines, and goes through the *other* lines OTHERS at a time. The own lines are
 * rows of queries and the others keys, unless OWNS_KEYS. attention_units.inc and attention_lanes.inc each
 * give the kernels these:
 *
 *   scores, SCORE(s, r, c)    a thread's part of own by other lines: own_line(r) for r below OWNED, by
 *                             first_other() + other_step(c) for c below MET. Lanes that differ in the bits
 * from FIRST_SHARER to LAST_SHARER have the same own lines. sums, SUM(s, r, c)        the same for COLUMNS
 * columns of a result: column_of(c) for c below SUMMED, in neighbouring pairs. It can be read after
 * finish_sums. held, hold an operand's own lines stream, fetch, stash      an operand's other lines, which
 * `fetch` asks for and `stash` makes current multiply, add_weighted    the two products WAVE_HAS(condition)
 * false only if the wave may pass over those
 *
 * C is the dtype of the queries and the results, K that of keys and values, and T the compute type. */

#define HIDDEN (-FN(infinity))

/* Strides are in bytes. */
typedef struct {
  const char *data;
  i64 batch[2], head, row;
} operand;

/* Filled in by routines/attention.c. */
typedef struct {
  operand queries, keys, values, cotangent, statistics, dots, mask;
  i64 mask_column;
  char *out[2];
  T *parts;
  u32 *counters;
  f64 scale;
  extent sharing,
      pieces[6]; /* two batch axes, the group, the run of columns, the tile, the part of the other lines */
  idx m, n, rows, width, value_width, reach, part_lines, first_block;
} arguments;

/* A block's work. */
typedef struct {
  idx piece[6], slab, first, count, first_column;
} task;

/* If the own lines are queries, the last tiles see the most keys, and go first. */
INLINE task task_of(const arguments *args) {
  task t;
  elem_to_point(args->first_block + (idx)block_id(), args->pieces, 6, t.piece);
  t.slab = (t.piece[0] * args->pieces[1].size + t.piece[1]) * args->pieces[2].size + t.piece[2];
  t.first = (OWNS_KEYS ? t.piece[4] : args->pieces[4].size - 1 - t.piece[4]) * OWN_TILE;
  t.count = least((OWNS_KEYS ? args->n : args->rows) - t.first, OWN_TILE);
  t.first_column = t.piece[3] * COLUMNS;
  return t;
}

/* An operand's part of a slab. */
typedef struct {
  const char *start;
  i64 head, row;
  extent sharing;
  idx count, width;
  int are_keys; /* or values; it is a constant */
} lines;

INLINE lines lines_of(const arguments *args, const task *t, const operand *of, idx width, int are_keys) {
  const i64 head = are_keys ? t->piece[2] : (i64)t->piece[2] * args->sharing.size;
  const lines l = {of->data + t->piece[0] * of->batch[0] + t->piece[1] * of->batch[1] + head * of->head,
                   of->head,
                   of->row,
                   args->sharing,
                   are_keys ? args->n : args->rows,
                   width,
                   are_keys};
  return l;
}

/* Lines past the end repeat the last. */
INLINE const char *line_at(const lines *l, idx number) {
  number = least(number, l->count - 1);
  if (l->are_keys) return l->start + number * l->row;
  const idx query = quotient(number, l->sharing);
  return l->start + (number - query * l->sharing.size) * l->head + query * l->row;
}

/* The number of a row of queries in a dense output. */
INLINE i64 output_row(const arguments *args, const task *t, idx row) {
  const idx query = quotient(row, args->sharing);
  return ((i64)t->slab * args->sharing.size + (row - query * args->sharing.size)) * args->m + query;
}

/* What a row of queries sees. One past the end sees nothing. */
typedef struct {
  const char *mask;
  idx keys_in_reach;
} sight;

INLINE idx keys_in_reach(const arguments *args, idx row) {
  const idx query = quotient(row, args->sharing);
  return query + least(args->reach + 1, args->n - query);
}

INLINE sight sight_of(const arguments *args, const task *t, idx row) {
  const lines mask = lines_of(args, t, &args->mask, 0, 0);
  const sight s = {MASKED ? line_at(&mask, row) : mask.start,
                   row < args->rows ? keys_in_reach(args, row) : 0};
  return s;
}

#if MASKED == 'f'
INLINE T bias_of(const arguments *args, sight s, idx key) {
  u32 words[4];
  load_chunk(words, s.mask + least(key, args->n - 1) * args->mask_column, M_SIZE);
  return JOIN(get_, M)(words, 0);
}
#define SCORE_OF(product, args, s, key) MATH(fma)(product, (T)(args)->scale, bias_of(args, s, key))
#define IS_LET_THROUGH(args, s, key) (bias_of(args, s, key) != HIDDEN)
#else
#define SCORE_OF(product, args, s, key) ((product) * (T)(args)->scale)
#define IS_LET_THROUGH(args, s, key)                                                                         \
  (!MASKED || (s).mask[least(key, (args)->n - 1) * (args)->mask_column] != 0)
#endif

/* It reads the mask in any case, so that no load waits for a branch. */
INLINE u32 sees(const arguments *args, sight s, idx key) {
  return (u32)(key < s.keys_in_reach) & (u32)IS_LET_THROUGH(args, s, key);
}

INLINE int is_finite(T a) { return MATH(fabs)(a) < FN(infinity); }

/* exp of a number that is not positive. */
INLINE T weight_of(T below) {
#if C_SIZE == 2
  return quick_exp2(below * 1.44269504088896340736F);
#else
  return MATH(exp)(below);
#endif
}

INLINE T from_lane(T a, u32 mask) {
#if C_SIZE == 8
  const u64 bits = bits_of_f64(a);
  return f64_of_bits(shuffle_xor((u32)bits, mask) | (u64)shuffle_xor((u32)(bits >> 32), mask) << 32);
#else
  return f32_of_bits(shuffle_xor(bits_of_f32(a), mask));
#endif
}

#define EACH_SHARER(mask) UNROLL for (u32 mask = FIRST_SHARER; mask <= LAST_SHARER; mask *= 2)
#define EACH_OWN(r) UNROLL for (u32 r = 0; r < OWNED; r++)
#define EACH_PAIR(r, c) EACH_OWN(r) UNROLL for (u32 c = 0; c < MET; c++)
#define EACH_SUM(r, c) EACH_OWN(r) UNROLL for (u32 c = 0; c < SUMMED; c++)

/* A bit of the pair_bits, which have one for each of a thread's pairs. */
#if OWN_TILE * OTHERS / THREADS > 32
typedef u64 pair_bits;
#else
typedef u32 pair_bits;
#endif
#define PAIR_BIT(r, c) ((pair_bits)1 << ((r)*MET + (c)))
