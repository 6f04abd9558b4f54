/* Integer products of many rows. A few columns are unpacked into a *panel*, in which each lane is one column.
 * Four codes of a row are then spread over a vector, and nothing is ever added across lanes. */

#define PANEL_VECTORS 2
#define PANEL_COLUMNS (PANEL_VECTORS * LANES(f32))
#define PANEL_ROWS 3 /* at a time */

typedef struct {
  vector_u32 codes[8][PANEL_VECTORS];   /* as they are stored */
  vector_f32 factors[2][PANEL_VECTORS]; /* the scale and the offset; in Q6_K, each run's scale */
} panel_group;

/* The sums are as in staged_codes, but of a whole group or run. */
typedef struct {
  u32 codes[8];
  f32 scale;
  i32 sums[2];
} row_group;

_Static_assert(sizeof(row_group) * WVI_STAGED_VALUES <= WVI_STAGED_ROW_CODES * GROUP_VALUES &&
                   sizeof(panel_group) * WVI_PANEL_DEPTH <= WVI_PANEL_BYTES * GROUP_VALUES,
               "as packed_loops.h says");

ALWAYS_INLINE void put_row_groups(row_group *to, const staged_codes *from, int other) {
  const vector_f32 sums[] = {(vector_f32)from->sums[0], (vector_f32)from->sums[1]};
  vector_i32 totals =
      (vector_i32)every_other(sums[0], sums[1], 0) + (vector_i32)every_other(sums[0], sums[1], 1);
  totals += (vector_i32)permute_f32((vector_f32)totals, lane_numbers_f32() ^ 1);
  UNROLLED for (size_t g = 0; g < GROUPS; g++) {
    UNROLLED for (size_t half = 0; half < 2; half++)
        memcpy(to[g].codes + 4 * half, (const char *)&from->codes[half] + 16 * g, 16);
    to[g].scale = from->scale[4 * g];
    to[g].sums[0] = has_offsets(other) ? (i32)bits_of_f32((f32)totals[4 * g] * to[g].scale) : totals[4 * g];
    to[g].sums[1] = totals[4 * g + 2];
  }
}

/* Of a line of the format f, for a product with one of `other`. */
ALWAYS_INLINE bool stage_codes(int f, char *to, const u8 *from, size_t k, int other, int flags) {
  vector_i8 too_low = {0};
  for (size_t step = 0; step * STEP_VALUES < k; step++) {
    staged_codes x = read_term(f, from, step * STEP_VALUES, k, other, flags & WVI_SECOND_TERM, &too_low);
    if (flags & WVI_FOR_PANELS) {
      put_row_groups((row_group *)to + step * GROUPS, &x, other);
      continue;
    }
    if (has_offsets(other)) x.sums[0] = (vector_i32)(to_floats(x.sums[0]) * x.scale);
    ((staged_codes *)to)[step] = x;
  }
  return has_offsets(f) || f == Q6_K || byte_mask((mask_f32)too_low);
}

/* A column past the end repeats the first. */
ALWAYS_INLINE void make_panel(int f, panel_group *to, const wvi_packed_dots *p, size_t first) {
  const u8 *lines[PANEL_COLUMNS];
  for (size_t c = 0; c < PANEL_COLUMNS; c++)
    lines[c] = p->b + (ptrdiff_t)(first + c < p->n ? first + c : first) * p->b_column;
  for (size_t g = 0; g < p->k / GROUP_VALUES; g++, to++) {
    const size_t at = g / block_groups(f) * block_bytes(f);
    const u32 group = (u32)(g % block_groups(f));
    for (size_t c = 0; c < PANEL_COLUMNS; c++) {
      __builtin_prefetch((const void *)((uintptr_t)lines[c] + at + PANEL_COLUMNS * (uintptr_t)p->b_column), 0,
                         2);
      ((f32 *)to->factors[0])[c] = run_scale(f, lines[c] + at, 2 * group);
      ((f32 *)to->factors[1])[c] =
          f == Q6_K ? run_scale(f, lines[c] + at, 2 * group + 1) : run_offset(f, lines[c] + at, 2 * group);
    }
    for (u32 part = 0; part < 2 * PANEL_VECTORS; part++) {
      const u8 *const *own = lines + part / 2 * LANES(f32);
      vector_f32 words[4];
      UNROLLED for (size_t c = 0; c < 4; c++) words[c] = (vector_f32)stored_codes(
          f, (group_places){own[c] + at, own[c + 4 * (GROUPS - 1)] + at, group, group}, part % 2);
      UNROLLED for (u32 i = 0; i < 4; i++) to->codes[part % 2 * 4 + i][part / 2] =
          (vector_u32)column_of(words, (i32)i);
    }
  }
}

typedef vector_f32 panel_sums[PANEL_ROWS][PANEL_VECTORS];

#define EACH_PANEL_SUM(r, v)                                                                                 \
  UNROLLED for (size_t r = 0; r < PANEL_ROWS; r++) UNROLLED for (size_t v = 0; v < PANEL_VECTORS; v++)

/* The words from `first` up to `end` of a group, which have one scale. */
ALWAYS_INLINE void add_words(int f, const panel_group *w, const row_group *const *x, size_t g, u32 first,
                             u32 end, panel_sums sums) {
  const u32 in_16_bits = f == Q8_0 ? 1 : 128U >> code_bits(f); /* so many words' products fit */
  vector_i32 dots[PANEL_ROWS][PANEL_VECTORS];
  vector_i16 pairs[PANEL_ROWS][PANEL_VECTORS];
  EACH_PANEL_SUM(r, v) dots[r][v] = (vector_i32){0}, pairs[r][v] = (vector_i16){0};
  UNROLLED_IF_WIDE for (u32 i = first; i < end; i++) {
    EACH_PANEL_SUM(r, v) {
      pairs[r][v] += pair_sums(w->codes[i][v], f == Q8_0, x[r][g].codes[i] - (vector_u32){0});
      KEEP_IN_REGISTER(pairs[r][v]);
      if ((i + 1) % in_16_bits) continue;
      dots[r][v] += word_sums(pairs[r][v]);
      KEEP_IN_REGISTER(dots[r][v]);
      pairs[r][v] = (vector_i16){0};
    }
  }
  EACH_PANEL_SUM(r, v) {
    const row_group *own = &x[r][g];
    if (code_bias(f)) dots[r][v] -= own->sums[first > 0];
    sums[r][v] = multiply_add_f32(to_floats(dots[r][v]), w->factors[first > 0][v] * own->scale, sums[r][v]);
    if (has_offsets(f))
      sums[r][v] = multiply_add_f32(w->factors[1][v], splat_f32(f32_of_bits((u32)own->sums[0])), sums[r][v]);
  }
}

ALWAYS_INLINE void panel_products(int f, const wvi_packed_dots *p, panel_group *panel) {
  for (size_t j = 0; j < p->n; j += PANEL_COLUMNS) {
    make_panel(f, panel, p, j);
    for (size_t i = 0; i < p->m; i += PANEL_ROWS) {
      const row_group *x[PANEL_ROWS];
      UNROLLED for (size_t r = 0; r < PANEL_ROWS; r++) x[r] =
          (const row_group *)(p->a + (ptrdiff_t)wvi_min(i + r, p->m - 1) * p->a_row);
      panel_sums sums;
      EACH_PANEL_SUM(r, v) sums[r][v] = (vector_f32){0};
      for (size_t g = 0; g < p->k / GROUP_VALUES; g++) {
        add_words(f, panel + g, x, g, 0, f == Q6_K ? 4 : 8, sums);
        if (f == Q6_K) add_words(f, panel + g, x, g, 4, 8, sums);
      }
      panel_sums done;
      EACH_PANEL_SUM(r, v) done[r][v] = sums[r][v];
      for (size_t r = 0; r < wvi_min(PANEL_ROWS, p->m - i); r++) {
        f32 *c = p->c + (ptrdiff_t)(i + r) * p->c_row + j;
        for (size_t at = 0; at < PANEL_COLUMNS && j + at < p->n; at += 4)
          put_four(c + at, ((const four_f32 *)done[r])[at / 4], p->n - j - at, p->adds);
      }
    }
  }
}
