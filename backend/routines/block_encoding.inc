/* Rounds values to a block of block_formats.inc, with the least squared error that a short search finds. Both
 * backends compile this.
 *
 * Each group is fitted by itself; then each is coded, in units that suit all the block's groups; and then the
 * block is packed. A GPU gives each group a thread, with a barrier between the steps. Sums go through PARTS
 * partial ones, which a CPU keeps in a vector. */

enum { PARTS = 8 };

typedef struct {
  f32 values[GROUP_VALUES];
  f32 scales[2], offset;       /* as fitted; only Q6_K has a scale for each run */
  f32 units[2];                /* the block's two float16 numbers */
  i32 multiples[2];            /* of those units; in Q6_K, of the first for each run */
  i32 codes[GROUP_VALUES + 1]; /* with one spare, to spread a GPU's threads over its banks */
} group_encoding;

INLINE f32 lesser(f32 a, f32 b) { return a < b ? a : b; }
INLINE f32 greater(f32 a, f32 b) { return a > b ? a : b; }
INLINE f32 inverse_or_zero(f32 a) { return a != 0 ? 1 / a : 0; }

/* The nearest whole number within a range; its lowest for a NaN. */
INLINE f32 nearest_within(f32 a, f32 lowest, f32 highest) {
  return (lesser(greater(a, lowest), highest) + 0x1.8p23F) - 0x1.8p23F;
}

INLINE f32 lowest_code(int f) { return f == Q8_0 ? -127 : -(f32)code_bias(f); }
INLINE f32 highest_code(int f) { return f == Q8_0 ? 127 : (f32)((1U << code_bits(f)) - 1 - code_bias(f)); }

INLINE f32 nearest_code(int f, f32 value, f32 inverse, f32 offset) {
  return nearest_within((value - offset) * inverse, lowest_code(f), highest_code(f));
}

INLINE f32 sum_of_parts(const f32 *p) {
  return ((p[0] + p[4]) + (p[2] + p[6])) + ((p[1] + p[5]) + (p[3] + p[7]));
}

typedef struct {
  f32 least, most, extreme; /* the last is whichever is further from 0 */
  f32 flaw;                 /* NaN if a value is not finite, and else 0 */
} value_range;

INLINE value_range range_of(const f32 *values, int count) {
  f32 least[PARTS], most[PARTS], flaws[PARTS];
  UNROLL for (int i = 0; i < PARTS; i++) least[i] = most[i] = values[i], flaws[i] = values[i] * 0;
  for (int at = PARTS; at < count; at += PARTS) {
    UNROLL for (int i = 0; i < PARTS; i++) {
      const f32 value = values[at + i];
      least[i] = lesser(least[i], value), most[i] = greater(most[i], value), flaws[i] += value * 0;
    }
  }
  UNROLL for (int i = 0; i < 4; i++) least[i] = lesser(least[i], least[i + 4]),
                                     most[i] = greater(most[i], most[i + 4]);
  value_range r;
  r.least = lesser(lesser(least[0], least[2]), lesser(least[1], least[3]));
  r.most = greater(greater(most[0], most[2]), greater(most[1], most[3]));
  r.extreme = r.most > -r.least ? r.most : r.least;
  r.flaw = sum_of_parts(flaws);
  return r;
}

/* The sums that a least-squares fit needs, of the codes q and of the values y above an offset. */
typedef struct {
  f32 q, y, qq, qy;
} code_sums;

INLINE code_sums sums_for(int f, const f32 *values, int count, f32 inverse, f32 offset) {
  f32 q[PARTS], y[PARTS], qq[PARTS], qy[PARTS];
  UNROLL for (int i = 0; i < PARTS; i++) q[i] = y[i] = qq[i] = qy[i] = 0;
  for (int at = 0; at < count; at += PARTS) {
    UNROLL for (int i = 0; i < PARTS; i++) {
      const f32 code = nearest_code(f, values[at + i], inverse, offset), above = values[at + i] - offset;
      q[i] += code, y[i] += above, qq[i] += code * code, qy[i] += code * above;
    }
  }
  const code_sums sums = {sum_of_parts(q), sum_of_parts(y), sum_of_parts(qq), sum_of_parts(qy)};
  return sums;
}

INLINE f32 squared_error(int f, const f32 *values, int count, f32 scale, f32 offset) {
  const f32 inverse = inverse_or_zero(scale);
  f32 errors[PARTS];
  UNROLL for (int i = 0; i < PARTS; i++) errors[i] = 0;
  for (int at = 0; at < count; at += PARTS) {
    UNROLL for (int i = 0; i < PARTS; i++) {
      const f32 error = scale * nearest_code(f, values[at + i], inverse, offset) + offset - values[at + i];
      errors[i] += error * error;
    }
  }
  return sum_of_parts(errors);
}

/* A search tries to span the range with a few more or fewer steps than there are, in these increments. For
 * each set of codes that results, the best scale and offset have a closed form. */
#define SEARCH_STEP 0.25F
enum { SEARCH_REACH = 6 };

INLINE f32 fit_scale(int f, const f32 *values) {
  const value_range r = range_of(values, RUN_VALUES);
  f32 best = 0, best_gain = 0;
  for (int i = -2 * SEARCH_REACH; i <= SEARCH_REACH / 2; i++) {
    const f32 inverse = (lowest_code(f) - (f32)i * SEARCH_STEP) * inverse_or_zero(r.extreme);
    const code_sums s = sums_for(f, values, RUN_VALUES, inverse, 0);
    const f32 scale = s.qy * inverse_or_zero(s.qq);
    if (!(scale * s.qy <= best_gain)) best = scale, best_gain = scale * s.qy;
  }
  return best + r.flaw;
}

/* All of a block's offsets are multiples of one unit, so none may be above zero. */
INLINE void fit_scale_and_offset(int f, group_encoding *g) {
  const value_range r = range_of(g->values, GROUP_VALUES);
  const f32 base = lesser(r.least, 0), n = GROUP_VALUES;
  f32 best_scale = (r.most - base) / highest_code(f), best_shift = 0, best_gain = 0;
  for (int i = -SEARCH_REACH; i <= SEARCH_REACH; i++) {
    const f32 inverse = (highest_code(f) + (f32)i * SEARCH_STEP) * inverse_or_zero(r.most - base);
    const code_sums s = sums_for(f, g->values, GROUP_VALUES, inverse, base);
    const f32 shift = lesser((s.qq * s.y - s.q * s.qy) * inverse_or_zero(n * s.qq - s.q * s.q), -base);
    const f32 scale = (s.qy - shift * s.q) * inverse_or_zero(s.qq);
    const f32 gain = scale * (s.qy - shift * s.q) + shift * (2 * s.y - n * shift);
    if (gain > best_gain) best_scale = scale, best_shift = shift, best_gain = gain;
  }
  g->scales[0] = best_scale + r.flaw;
  g->offset = base + best_shift;
}

INLINE void fit_group(int f, group_encoding *g) {
  if (f == Q6_K) {
    for (int run = 0; run < 2; run++) g->scales[run] = fit_scale(f, g->values + run * RUN_VALUES);
  } else if (is_k_format(f)) {
    fit_scale_and_offset(f, g);
  } else {
    const value_range r = range_of(g->values, GROUP_VALUES);
    g->offset = has_offsets(f) ? r.least : 0;
    g->scales[0] = r.flaw + (has_offsets(f) ? (r.most - r.least) / highest_code(f)
                             : f == Q8_0    ? greater(r.most, -r.least) / highest_code(f)
                                            : r.extreme / lowest_code(f));
  }
}

INLINE f32 as_f16(f32 a) { return f32_of_f16(f16_of_f32(a)); }

INLINE void choose_codes(int f, group_encoding *g, int first, int count, f32 scale, f32 offset) {
  const f32 inverse = inverse_or_zero(scale);
  for (int i = first; i < first + count; i++)
    g->codes[i] = (i32)nearest_code(f, g->values[i], inverse, offset);
}

/* The largest scale is -128 units. Each run takes the best of the multiples around its own. */
INLINE void code_by_runs(int f, const group_encoding *block, group_encoding *g) {
  f32 extreme = 0, flaw = 0;
  for (int run = 0; run < 16; run++) {
    const f32 scale = block[run / 2].scales[run % 2];
    extreme = greater(scale, -scale) > greater(extreme, -extreme) ? scale : extreme;
    flaw += scale * 0;
  }
  const f32 unit = g->units[0] = as_f16(extreme / -128 + flaw);
  for (int run = 0; run < 2; run++) {
    f32 best = 0, least_error = 0;
    for (int i = -1; i <= 1; i++) {
      const f32 multiple = nearest_within(g->scales[run] * inverse_or_zero(unit) + (f32)i, -128, 127);
      const f32 error = squared_error(f, g->values + run * RUN_VALUES, RUN_VALUES, unit * multiple, 0);
      if (i < 0 || error < least_error) best = multiple, least_error = error;
    }
    g->multiples[run] = (i32)best;
    choose_codes(f, g, run * RUN_VALUES, RUN_VALUES, unit * best, 0);
  }
}

/* The largest scale and offset are 63 units. Each group takes the best of the four pairs around its own. */
INLINE void code_with_offsets(int f, const group_encoding *block, group_encoding *g) {
  f32 scale = 0, depth = 0, flaw = 0;
  for (int i = 0; i < 8; i++) {
    scale = greater(block[i].scales[0], scale), depth = greater(-block[i].offset, depth);
    flaw += block[i].scales[0] * 0;
  }
  const f32 scale_unit = g->units[0] = as_f16(scale / 63 + flaw),
            depth_unit = g->units[1] = as_f16(depth / 63);
  f32 least_error = 0;
  for (int i = 0; i < 4; i++) {
    scale = nearest_within(g->scales[0] * inverse_or_zero(scale_unit) + (i & 1 ? 0.49F : -0.49F), 0, 63);
    depth = nearest_within(-g->offset * inverse_or_zero(depth_unit) + (i & 2 ? 0.49F : -0.49F), 0, 63);
    const f32 error = squared_error(f, g->values, GROUP_VALUES, scale_unit * scale, -depth_unit * depth);
    if (!i || error < least_error)
      g->multiples[0] = (i32)scale, g->multiples[1] = (i32)depth, least_error = error;
  }
  choose_codes(f, g, 0, GROUP_VALUES, scale_unit * (f32)g->multiples[0], -depth_unit * (f32)g->multiples[1]);
}

/* g is one of the block's groups, which have all been fitted. */
INLINE void code_group(int f, const group_encoding *block, group_encoding *g) {
  if (f == Q6_K) {
    code_by_runs(f, block, g);
  } else if (is_k_format(f)) {
    code_with_offsets(f, block, g);
  } else {
    g->units[0] = as_f16(g->scales[0]), g->units[1] = has_offsets(f) ? as_f16(g->offset) : 0;
    choose_codes(f, g, 0, GROUP_VALUES, g->units[0], g->units[1]);
  }
}

INLINE void pack_scales(int f, const group_encoding *block, u8 *out) {
  *(u16 *)(out + (f == Q6_K ? Q6_UNIT_PLACE : 0)) = f16_of_f32(block->units[0]);
  if (has_offsets(f)) *(u16 *)(out + 2) = f16_of_f32(block->units[1]);
  for (int run = 0; f == Q6_K && run < 16; run++)
    out[Q6_MULTIPLES_PLACE + run] = (u8)block[run / 2].multiples[run % 2];
  for (int i = 0; (f == Q4_K || f == Q5_K) && i < 4; i++) {
    const i32 *early = block[i].multiples, *late = block[i + 4].multiples;
    out[MULTIPLES_PLACE + i] = (u8)(early[0] | late[0] >> 4 << 6);
    out[MULTIPLES_PLACE + 4 + i] = (u8)(early[1] | late[1] >> 4 << 6);
    out[MULTIPLES_PLACE + 8 + i] = (u8)((late[0] & 15) | late[1] << 4);
  }
}

/* To an even address. */
INLINE void pack_block(int f, const group_encoding *__restrict block, u8 *__restrict out) {
  for (u32 i = 0; f != Q8_0 && i < block_bytes(f); i++) out[i] = 0;
  pack_scales(f, block, out);
  for (u32 run = 0; run < 2 * block_groups(f); run++) {
    const i32 *codes = block[run / 2].codes + run % 2 * RUN_VALUES;
    u8 *low = out + low_place(f, run), *high = out + high_place(f, run);
    for (u32 i = 0; i < RUN_VALUES; i++)
      low[i] = (u8)(f == Q8_0 ? (u32)codes[i]
                              : low[i] | (((u32)codes[i] + code_bias(f)) & 15) << low_shift(f, run));
    for (u32 i = 0; f != Q8_0 && code_bits(f) > 4 && i < RUN_VALUES; i++)
      high[is_k_format(f) ? i : i / 8] |=
          (u8)(((u32)codes[i] + code_bias(f)) >> 4 << (is_k_format(f) ? high_shift(f, run) : i % 8));
  }
}
