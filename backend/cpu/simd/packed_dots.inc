/* Dot products of staged rows with lines of blocks. A step is one vector of groups; see packed_vectors.inc.
 */

#define STEP_VALUES (GROUPS * GROUP_VALUES)

/* For each run, the values that meet byte i of the words of codes. */
typedef struct {
  vector_f32 at[2][4];
} staged_floats;

/* What the offset or the bias of the other operand multiplies is summed in advance. */
typedef struct {
  vector_u32 codes[2];
  vector_f32 scale;
  vector_i32 sums[2];
} staged_codes;

_Static_assert(sizeof(staged_floats) * WVI_STAGED_VALUES == WVI_STAGED_FLOATS * STEP_VALUES &&
                   sizeof(staged_codes) * WVI_STAGED_VALUES == WVI_STAGED_CODES * STEP_VALUES,
               "as packed_loops.h says");

/* A last group without a neighbour gets zeros for one. */
static void stage_floats(char *room, const f32 *from, size_t k) {
  static const f32 zeros[GROUP_VALUES];
  staged_floats *to = (staged_floats *)room;
  for (size_t at = 0; at < k; at += STEP_VALUES, to++) {
    const f32 *first = from + at,
              *second = at + STEP_VALUES <= k ? first + STEP_VALUES - GROUP_VALUES : zeros;
    UNROLLED for (size_t run = 0; run < 2; run++) {
      vector_f32 words[4];
      UNROLLED for (size_t w = 0; w < 4; w++) words[w] =
          (vector_f32)load_runs(first + run * RUN_VALUES + 4 * w, second + run * RUN_VALUES + 4 * w);
      UNROLLED for (i32 i = 0; i < 4; i++) to->at[run][i] = column_of(words, i);
    }
  }
}

/* One term of the step at a place of a line of the format f, for a product with one of `other`. If that has
 * offsets, the sums are yet to be scaled. It notes codes of -128. */
ALWAYS_INLINE staged_codes read_term(int f, const u8 *from, size_t at, size_t k, int other, bool second,
                                     vector_i8 *too_low) {
  const vector_u32 ones = EACH_BYTE(1) - (vector_u32){0};
  const u8 *blocks[GROUPS];
  u32 groups[GROUPS];
  f32 scales[GROUPS];
  UNROLLED for (size_t g = 0; g < GROUPS; g++) {
    const bool exists = at + g * GROUP_VALUES < k;
    const size_t number = at / GROUP_VALUES + g * exists;
    blocks[g] = from + number / block_groups(f) * block_bytes(f);
    groups[g] = (u32)(number % block_groups(f));
    scales[g] = exists ? run_factor(f, blocks[g], 2 * groups[g] + second, second && has_offsets(f)) : 0;
  }
  staged_codes x = {.scale = BY_GROUP(vector_f32, scales[0], scales[GROUPS - 1])};
  vector_i16 sums[2];
  UNROLLED for (u32 half = 0; half < 2; half++) {
    const group_places places = {blocks[0], blocks[GROUPS - 1], groups[0], groups[GROUPS - 1]};
    vector_i8 codes = (vector_i8)stored_codes(f, places, half) - (i8)code_bias(f);
    const vector_i8 lowest = f == Q8_0 ? codes == -128 : (vector_i8){0};
    *too_low |= lowest;
    if (f == Q6_K)
      codes &= (i8)(half == second ? -1 : 0);
    else
      codes = !second ? codes - lowest : has_offsets(f) ? (vector_i8)ones : lowest;
    x.codes[half] = (vector_u32)codes;
    sums[half] = pair_sums(ones, false, x.codes[half]);
  }
  const i32 bias = has_offsets(other) ? 1 : (i32)code_bias(other);
  x.sums[0] = word_sums(other == Q6_K ? sums[0] : sums[0] + sums[1]) * bias;
  x.sums[1] = word_sums(sums[1]) * (i32)code_bias(Q6_K);
  return x;
}

ALWAYS_INLINE vector_f32 add_integer_step(int f, const group_vectors *g, const staged_codes *x,
                                          vector_f32 sum) {
  const vector_i16 first = pair_sums(g->codes[0], f == Q8_0, x->codes[0]),
                   second = pair_sums(g->codes[1], f == Q8_0, x->codes[1]);
  if (f == Q6_K) {
    const vector_f32 both = multiply_add_f32(to_floats(word_sums(first) - x->sums[0]), g->scales[0],
                                             to_floats(word_sums(second) - x->sums[1]) * g->scales[1]);
    return multiply_add_f32(both, x->scale, sum);
  }
  /* Codes of up to five bits leave room for four products in 16 bits. */
  vector_i32 dot = f == Q8_0 ? word_sums(first) + word_sums(second) : word_sums(first + second);
  if (code_bias(f)) dot -= x->sums[0];
  if (has_offsets(f)) sum = multiply_add_f32(g->offset, (vector_f32)x->sums[0], sum);
  return multiply_add_f32(to_floats(dot), g->scales[0] * x->scale, sum);
}

/* A tile of the result has this many elements: in one row, or in one column. */
#define TILE 4

typedef struct {
  const char *rows[TILE];
  const u8 *columns[TILE];
  vector_f32 sums[TILE][2];
} tile;

/* Adds a step of one column to the sums of `rows` rows, from `first` on. */
ALWAYS_INLINE void add_step(int f, bool integers, tile *t, size_t first, size_t rows, size_t step,
                            group_vectors g) {
  if (integers) {
    UNROLLED for (size_t r = 0; r < rows; r++) t->sums[first + r][0] =
        add_integer_step(f, &g, (const staged_codes *)t->rows[r] + step, t->sums[first + r][0]);
    return;
  }
  const f32 bias = f == Q8_0 ? 128 : (f32)code_bias(f);
  UNROLLED for (u32 run = 0; run < 2; run++) {
    const vector_u32 codes = f == Q8_0 ? g.codes[run] ^ EACH_BYTE(128) : g.codes[run];
    const vector_f32 offset = has_offsets(f) ? g.offset : g.scales[run] * -bias;
    UNROLLED for (u32 i = 0; i < 4; i++) {
      const vector_f32 values = multiply_add_f32(to_floats(byte_of_words(codes, i)), g.scales[run], offset);
      UNROLLED for (size_t r = 0; r < rows; r++) {
        vector_f32 *sum = &t->sums[first + r][rows > 1 ? i % 2 : 0];
        *sum = multiply_add_f32(values, ((const staged_floats *)t->rows[r])[step].at[run][i], *sum);
      }
    }
  }
}

/* How far ahead of a line's reading its bytes are asked for. */
#define AHEAD 1024

ALWAYS_INLINE void sum_tile(int f, bool integers, tile *t, size_t rows, size_t k) {
  const size_t columns = TILE / rows, bytes = block_bytes(f),
               stride = is_k_format(f) ? bytes : GROUPS * bytes;
  block_factors factors[TILE];
  UNROLLED for (size_t i = 0; i < TILE; i++) t->sums[i][0] = t->sums[i][1] = (vector_f32){0};
  for (size_t step = 0, at = 0; step * STEP_VALUES < k; at += stride) {
    const size_t second = is_k_format(f) || (step + 1) * STEP_VALUES > k ? at : at + (GROUPS - 1) * bytes;
    UNROLLED for (size_t c = 0; c < columns; c++) {
      UNROLLED for (size_t x = 0; x < stride; x += 64)
          __builtin_prefetch((const void *)((uintptr_t)t->columns[c] + at + x + AHEAD));
      if (is_k_format(f)) read_factors(f, t->columns[c] + at, &factors[c]);
    }
    UNROLLED_IF_WIDE for (u32 group = 0; group < block_groups(f); group += GROUPS, step++) {
      UNROLLED for (size_t c = 0; c < columns; c++) {
        const group_places places = {t->columns[c] + at, t->columns[c] + second, group,
                                     is_k_format(f) ? group + GROUPS - 1 : 0};
        add_step(f, integers, t, c, rows, step, read_groups(f, places, &factors[c]));
      }
    }
  }
}

ALWAYS_INLINE four_f32 totals(const tile *t, bool has_two_each) {
  vector_f32 sums[TILE];
  UNROLLED for (size_t i = 0; i < TILE; i++) sums[i] =
      has_two_each ? t->sums[i][0] + t->sums[i][1] : t->sums[i][0];
  return totals_of_pairs(neighbour_sums(sums[0], sums[1]), neighbour_sums(sums[2], sums[3]));
}

/* A single row meets four columns at a time, which lie far apart: memory is quickest with several streams.
 * More rows share the work of reading a column. Either way, a tile past the end repeats its first element. */
ALWAYS_INLINE void dots(int f, bool integers, const wvi_packed_dots *p) {
  tile t;
  const size_t apart = wvi_divide_up(p->n, TILE);
  for (size_t j = 0; p->m == 1 && j < apart; j++) {
    t.rows[0] = p->a;
    UNROLLED for (size_t c = 0; c < TILE; c++) t.columns[c] =
        p->b + (ptrdiff_t)(j + c * apart < p->n ? j + c * apart : j) * p->b_column;
    sum_tile(f, integers, &t, 1, p->k);
    const four_f32 sums = totals(&t, false);
    UNROLLED for (size_t c = 0; c < TILE; c++) {
      if (j + c * apart < p->n) p->c[j + c * apart] = p->adds ? p->c[j + c * apart] + sums[c] : sums[c];
    }
  }
  for (size_t i = 0; p->m > 1 && i < p->m; i += TILE) {
    UNROLLED for (size_t r = 0; r < TILE; r++) t.rows[r] =
        p->a + (ptrdiff_t)(i + r < p->m ? i + r : i) * p->a_row;
    for (size_t j = 0; j < p->n; j++) {
      t.columns[0] = p->b + (ptrdiff_t)j * p->b_column;
      sum_tile(f, integers, &t, TILE, p->k);
      const four_f32 sums = totals(&t, !integers);
      UNROLLED for (size_t r = 0; r < TILE; r++) {
        if (i + r >= p->m) continue;
        f32 *c = p->c + (ptrdiff_t)(i + r) * p->c_row + j;
        *c = p->adds ? *c + sums[r] : sums[r];
      }
    }
  }
}
