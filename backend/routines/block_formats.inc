/* GGUF's block formats: where each part of a block lies, and how it decodes. Both backends compile this; see
 * kernel/scalar_types.inc. They define UNROLL, and load_words(to, from, count, alignment). A card that
 * relies on the last is given blocks that lie on block_alignment.
 *
 * A block is one *group* of 32 values, or eight, and a group is two *runs* of 16. A value is scale * code,
 * plus an offset in some formats. That product is exact in float32.
 *
 *   Q4_0   f16 scale                                   16 bytes of nibbles
 *   Q4_1   f16 scale, f16 offset                       16 bytes of nibbles
 *   Q5_0   f16 scale,             32 fifth bits,       16 bytes of nibbles
 *   Q5_1   f16 scale, f16 offset, 32 fifth bits,       16 bytes of nibbles
 *   Q8_0   f16 scale                                   32 signed bytes
 *   Q4_K   f16 units of the scales and of the negated offsets, 6-bit multiples of both for each group,
 *          128 bytes of nibbles
 *   Q5_K   the same, with 256 fifth bits before the nibbles
 *   Q6_K   128 bytes of nibbles, 64 of bit pairs, a signed multiple for each run, the f16 unit of the scales
 */

enum { Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, Q4_K, Q5_K, Q6_K }; /* as wv_quantization */
enum {
  RUN_VALUES = 16,
  GROUP_VALUES = 32,
  MULTIPLES_PLACE = 4,
  Q6_MULTIPLES_PLACE = 192,
  Q6_UNIT_PLACE = 208
};

#define EACH_BYTE(byte) (0x01010101U * (u32)(byte))

INLINE int is_k_format(int f) { return f == Q4_K || f == Q5_K || f == Q6_K; }

INLINE int has_offsets(int f) { return f == Q4_1 || f == Q5_1 || f == Q4_K || f == Q5_K; }

INLINE u32 code_bits(int f) {
  return f == Q8_0 ? 8 : f == Q6_K ? 6 : f == Q5_0 || f == Q5_1 || f == Q5_K ? 5 : 4;
}

/* What is stored is the code plus this. */
INLINE u32 code_bias(int f) { return has_offsets(f) || f == Q8_0 ? 0 : 1U << (code_bits(f) - 1); }

INLINE u32 block_groups(int f) { return is_k_format(f) ? 8 : 1; }

/* The bytes that are not codes. */
INLINE u32 scale_bytes(int f) { return f == Q6_K ? 18 : is_k_format(f) ? 16 : has_offsets(f) ? 4 : 2; }

INLINE u32 block_bytes(int f) { return scale_bytes(f) + 4 * code_bits(f) * block_groups(f); }

/* The low four bits of a run's codes, or all eight, are in the 16 bytes from this place on, so far up. */
INLINE u32 low_place(int f, u32 run) {
  if (f == Q6_K) return run / 8 * 64 + run % 4 * 16;
  const u32 first = scale_bytes(f) + (code_bits(f) == 5 ? 4 * block_groups(f) : 0);
  return first + (is_k_format(f) ? run / 4 * 32 + run % 2 * 16 : f == Q8_0 ? run * 16 : 0);
}

INLINE u32 low_shift(int f, u32 run) {
  return f == Q8_0 ? 0 : 4 * ((f == Q6_K ? run / 4 : is_k_format(f) ? run / 2 : run) % 2);
}

/* The same for the bits above the fourth. Q5_0 and Q5_1 have them side by side instead, in 2 bytes. */
INLINE u32 high_place(int f, u32 run) {
  return f == Q6_K ? 128 + run / 8 * 32 + run % 2 * 16 : scale_bytes(f) + run % 2 * (f == Q5_K ? 16 : 2);
}

INLINE u32 high_shift(int f, u32 run) { return f == Q6_K ? run / 2 % 4 * 2 : run / 2; }

INLINE u32 high_mask(int f) { return EACH_BYTE(f == Q6_K ? 3 : 1); }

INLINE u16 half_word_at(const u8 *from) { return *(const u16 *)from; }

INLINE u32 block_alignment(int f) { return (block_bytes(f) | 16) & -(block_bytes(f) | 16); }

/* Some words of a run, and its block's scales, as they are stored. */
typedef struct {
  u32 low[4], high[4], scales[4];
} stored_run;

INLINE void load_scales(int f, const u8 *block, u32 run, u32 *scales) {
  if (has_offsets(f))
    load_words(scales, block, is_k_format(f) ? 4 : 1, block_alignment(f));
  else
    scales[0] = half_word_at(block + (f == Q6_K ? Q6_UNIT_PLACE : 0));
  if (f == Q6_K) scales[1] = (u32)(i8)block[Q6_MULTIPLES_PLACE + run];
}

/* `count` words, from word `first` on, which is a multiple of that. */
INLINE void load_run(int f, const u8 *block, u32 run, u32 first, int count, stored_run *out) {
  load_words(out->low, block + low_place(f, run) + 4 * first, count, block_alignment(f));
  if (f == Q5_K || f == Q6_K)
    load_words(out->high, block + high_place(f, run) + 4 * first, count, block_alignment(f));
  if (f == Q5_0 || f == Q5_1) out->high[0] = half_word_at(block + high_place(f, run));
  load_scales(f, block, run, out->scales);
}

/* Word i of those, with a byte for each code plus its bias. */
INLINE u32 biased_codes(int f, const stored_run *stored, u32 run, u32 first, int i) {
  if (f == Q8_0) return stored->low[i];
  const u32 low = stored->low[i] >> low_shift(f, run) & EACH_BYTE(15);
  if (code_bits(f) == 4) return low;
  /* The multiplication moves each of four bits to a byte of its own. */
  const u32 above = is_k_format(f) ? stored->high[i] >> high_shift(f, run)
                                   : (stored->high[0] >> 4 * (first + (u32)i) & 15) * 0x204081U;
  return low | (above & high_mask(f)) << 4;
}

/* The 6-bit multiples of Q4_K and Q5_K for four groups, a byte each: those of the scales or of the offsets,
 * which each have a word of their own. The last four groups keep their low bits in a shared word, and their
 * top two above the first four's multiples. */
INLINE u32 multiples_of(u32 own, u32 shared, int of_offsets, u32 last_four) {
  const u32 first = own & EACH_BYTE(63),
            last = (shared >> 4 * (u32)of_offsets & EACH_BYTE(15)) | (own >> 2 & EACH_BYTE(48));
  return last_four ? last : first;
}

INLINE f32 factor_in(int f, const u32 *scales, u32 run, int is_offset) {
  const f32 unit = f32_of_f16((u16)(scales[0] >> 16 * is_offset));
  if (!is_k_format(f)) return unit;
  if (f == Q6_K) return unit * (f32)(i32)scales[1];
  const u32 multiples = multiples_of(scales[1 + is_offset], scales[3], is_offset, run & 8);
  const f32 factor = unit * (f32)(i32)(multiples >> (run & 6) * 4 & 63);
  return is_offset ? -factor : factor;
}

INLINE f32 value_of_code(int f, i8 code, f32 scale, f32 offset) {
  return has_offsets(f) ? scale * (f32)code + offset : scale * (f32)code;
}

/* The same words with their codes as signed bytes. */
typedef struct {
  u32 codes[4];
  f32 scale, offset;
} coded_run;

INLINE void decode_run(int f, const stored_run *stored, u32 run, u32 first, int count, coded_run *out) {
  UNROLL for (int i = 0; i < count; i++) {
    const u32 biased = biased_codes(f, stored, run, first, i);
    out->codes[i] = code_bias(f) ? (biased + EACH_BYTE(128 - code_bias(f))) ^ EACH_BYTE(128) : biased;
  }
  out->scale = factor_in(f, stored->scales, run, 0);
  out->offset = has_offsets(f) ? factor_in(f, stored->scales, run, 1) : 0;
}

/* `run` counts through the blocks of a row. */
INLINE void read_run(int f, const u8 *row, u64 run, u32 first, int count, coded_run *out) {
  const u32 runs = 2 * block_groups(f), own = (u32)(run % runs);
  stored_run stored;
  load_run(f, row + run / runs * block_bytes(f), own, first, count, &stored);
  decode_run(f, &stored, own, first, count, out);
}

INLINE f32 value_in_run(int f, const coded_run *run, int i) {
  return value_of_code(f, (i8)(run->codes[i / 4] >> i % 4 * 8), run->scale, run->offset);
}
