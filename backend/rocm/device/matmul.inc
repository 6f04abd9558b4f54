/* What the kernels of a matrix product share. A and B are the operands' dtypes, of A_SIZE and B_SIZE bytes,
 * and C that of the result. Sums have the type T, and KIND says how it multiplies. */

/* Filled in by routines/matmul.c. */
typedef struct {
  const char *a, *b;
  char *c, *parts;
  u32 *counters;
  extent batch[BATCH_RANK], pieces[4]; /* each kernel says what its pieces are; the last varies fastest */
  idx a_batch[BATCH_RANK], b_batch[BATCH_RANK];
  idx a_row, a_column, b_row, b_column, c_row, c_column;
  idx m, n, k, part_depth;
  idx first_block; /* more blocks than a grid can have take several launches */
  idx lane_bits;
  idx a_aligned, b_aligned; /* whether the operand's dense lines all start on 16 bytes */
#if STORE_PROGRAM
  store_arguments store;
#endif
} arguments;

#define BATCH_START(args, batch_number, operand, size)                                                       \
  (args.operand + (i64)elem_to_loc(batch_number, args.batch, BATCH_RANK, args.operand##_batch, ~0U) * (size))

#if KIND == 'c'
#define ZERO FN(make)(0, 0)
INLINE T add(T a, T b) { return FN(make)(a.re + b.re, a.im + b.im); }

INLINE T multiply_add(T a, T b, T sum) {
  return FN(make)(MATH(fma)(-a.im, b.im, MATH(fma)(a.re, b.re, sum.re)),
                  MATH(fma)(a.im, b.re, MATH(fma)(a.re, b.im, sum.im)));
}
#else
#define ZERO ((T)0)
INLINE T add(T a, T b) {
#if KIND == 'b'
  return a | b;
#else
  return a + b;
#endif
}

INLINE T multiply_add(T a, T b, T sum) {
#if KIND == 'f'
  return MATH(fma)(a, b, sum);
#else
  return add(a * b, sum);
#endif
}
#endif

/* Element i of packed words. */
#define A_VALUE(words, i) JOIN(get_, A)(words, i)
#define B_VALUE(words, i) JOIN(get_, B)(words, i)

INLINE void store_sum(char *c, idx place, T sum) {
  const T values[4] = {sum, ZERO, ZERO, ZERO};
  u32 words[4];
  UNROLL for (int i = 0; i < (C_SIZE + 3) / 4; i++) words[i] = JOIN(word_, C)(values, i);
  store_chunk(c + (i64)place * C_SIZE, words, C_SIZE);
}

/* An operand from the start of a tile on: lines of `depth` elements along k. */
typedef struct {
  const char *start;
  idx line_step, k_step, lines, depth, aligned;
  idx first_line; /* for one that is packed across k, whose `start` is that of its matrix */
} source;

/* Where a tile goes. It starts at element `corner` of the result, which has `rows` by `columns` from there
 * on. */
typedef struct {
  char *result;
  idx corner, pitch, rows, columns;
#if STORE_PROGRAM
  const store_arguments *store;
#define DESTINATION(args, ...)                                                                               \
  { __VA_ARGS__, &(args).store }
#else
#define DESTINATION(args, ...)                                                                               \
  { __VA_ARGS__ }
#endif
} destination;

INLINE char *address_in(const destination *to, idx row, idx column) {
  return to->result + (i64)to->corner * C_SIZE + (i64)(row * to->pitch + column) * C_SIZE;
}

/* Hands an aligned run of results, as they would lie in memory, to the store program if there is one. */
INLINE void store_run(const destination *to, idx row, idx column, const u32 *words, int run) {
  const int bytes = run * C_SIZE;
  if (KEEPS_RESULT)
    store_aligned(address_in(to, row, column), words, bytes, bytes < 16 ? bytes : 16, bytes, C_SIZE);
#if STORE_PROGRAM
  store_program(*to->store, (idx)((u32)(to->corner + row * to->pitch + column) / (u32)run), words);
#endif
}
