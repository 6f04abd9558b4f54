/* Blocks in vectors, by the places and shifts of block_formats.inc. Each 16 bytes of a vector belong to one
 * group: they are the codes of one of its runs, or four copies of its scale. */

#define GROUPS (VECTOR_BYTES / 16)

typedef i16 vector_i16 __attribute__((vector_size(VECTOR_BYTES)));
typedef u16 vector_u16 __attribute__((vector_size(VECTOR_BYTES)));
typedef i8 vector_i8 __attribute__((vector_size(VECTOR_BYTES)));
typedef mask_f32 vector_i32;

ALWAYS_INLINE vector_f32 to_floats(vector_i32 a) { return __builtin_convertvector(a, vector_f32); }

/* Element i of each of four vectors, in each 16 bytes: a row of their transposition. */
ALWAYS_INLINE vector_f32 column_of(const vector_f32 *rows, i32 i) {
  return every_other(every_other(rows[0], rows[1], i % 2), every_other(rows[2], rows[3], i % 2), i / 2);
}

#if WIDE
#define UNROLLED_IF_WIDE UNROLLED

#define BY_GROUP(type, first, second) ((type){first, first, first, first, second, second, second, second})

ALWAYS_INLINE vector_u32 load_runs(const void *first, const void *second) {
  const __m256i both = _mm256_broadcastsi128_si256(_mm_loadu_si128(first));
  if (__builtin_constant_p(first == second) && first == second) return (vector_u32)both;
  return (vector_u32)_mm256_inserti128_si256(both, _mm_loadu_si128(second), 1);
}

/* Of a word in memory for each group. Loads do the spreading. */
ALWAYS_INLINE vector_f32 spread_words(const void *first, const void *second) {
  return _mm256_blend_ps(_mm256_broadcast_ss(first), _mm256_broadcast_ss(second), 0xf0);
}

/* Of the first or the second float16 of each group's block. */
ALWAYS_INLINE vector_f32 spread_halves(const u8 *first, const u8 *second, int which) {
  const __m128 words =
      _mm_blend_ps(_mm_broadcast_ss((const void *)first), _mm_broadcast_ss((const void *)second), 12);
  return _mm256_cvtph_ps(_mm_shuffle_epi8(
      (__m128i)words, _mm_setr_epi32(which ? 0x03020302 : 0x01000100, which ? 0x03020302 : 0x01000100,
                                     which ? 0x0b0a0b0a : 0x09080908, which ? 0x0b0a0b0a : 0x09080908)));
}

ALWAYS_INLINE vector_f32 load_signed_bytes(const void *from) {
  return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64(from)));
}

ALWAYS_INLINE vector_u32 shuffled_bytes(vector_u32 a, vector_u32 places) {
  return (vector_u32)_mm256_shuffle_epi8((__m256i)a, (__m256i)places);
}

/* Byte i of each word. */
ALWAYS_INLINE vector_i32 byte_of_words(vector_u32 a, u32 i) {
  if (i == 0 || i == 3) return (vector_i32)(i ? a >> 24 : a & 255);
  return (vector_i32)shuffled_bytes(a, (vector_u32){0, 4, 8, 12, 0, 4, 8, 12} + (0x80808000 + i));
}

/* A byte for each of a run's 16 bits of a word, which holds that bit in its own place. */
ALWAYS_INLINE vector_u32 bytes_for_bits(vector_u32 word, u32 run) {
  const u32 low = EACH_BYTE(2 * run), high = EACH_BYTE(2 * run + 1);
  return shuffled_bytes(word, (vector_u32){low, low, high, high, low, low, high, high});
}

/* The sums of two neighbouring products of bytes, the first of which are signed or not. The second are above
 * -128. */
ALWAYS_INLINE vector_i16 pair_sums(vector_u32 a, bool is_signed, vector_u32 b) {
  if (!is_signed) return (vector_i16)_mm256_maddubs_epi16((__m256i)a, (__m256i)b);
  return (vector_i16)_mm256_maddubs_epi16(_mm256_abs_epi8((__m256i)a),
                                          _mm256_sign_epi8((__m256i)b, (__m256i)a));
}
#else
#define UNROLLED_IF_WIDE _Pragma("GCC unroll 1")
#define BY_GROUP(type, first, second) ((void)(second), (first) - (type){0})

ALWAYS_INLINE vector_u32 load_runs(const void *first, const void *second) {
  return (void)second, (vector_u32)load_f32(first);
}

ALWAYS_INLINE vector_f32 spread_words(const void *first, const void *second) {
  return (vector_f32)BY_GROUP(vector_u32, word_at(first), second);
}

ALWAYS_INLINE vector_f32 spread_halves(const u8 *first, const u8 *second, int which) {
  return BY_GROUP(vector_f32, f32_of_f16(half_word_at(first + 2 * which)), second);
}

ALWAYS_INLINE vector_f32 load_signed_bytes(const void *from) {
  const i8 *b = from;
  return to_floats((vector_i32){b[0], b[1], b[2], b[3]});
}

ALWAYS_INLINE vector_i32 byte_of_words(vector_u32 a, u32 i) { return (vector_i32)(a >> 8 * i & 255); }

ALWAYS_INLINE vector_u32 bytes_for_bits(vector_u32 word, u32 run) {
  const u32 low = EACH_BYTE(word[0] >> 16 * run & 255), high = EACH_BYTE(word[0] >> (16 * run + 8) & 255);
  return (vector_u32){low, low, high, high};
}

ALWAYS_INLINE vector_i16 widened(vector_u32 a, bool is_signed, bool odd) {
  const vector_u16 high = odd ? (vector_u16)a : (vector_u16)a << 8;
  return is_signed ? (vector_i16)high >> 8 : (vector_i16)(high >> 8);
}

ALWAYS_INLINE vector_i16 pair_sums(vector_u32 a, bool is_signed, vector_u32 b) {
  return widened(a, is_signed, false) * widened(b, true, false) +
         widened(a, is_signed, true) * widened(b, true, true);
}
#endif

ALWAYS_INLINE vector_i32 word_sums(vector_i16 a) {
#ifdef X86
  return (vector_i32)X86(madd_epi16)((X86_INT)a, X86(set1_epi16)(1));
#else
  return ((vector_i32)((vector_u32)a << 16) >> 16) + ((vector_i32)a >> 16);
#endif
}

/* The blocks of a vector's groups, and their numbers in those. */
typedef struct {
  const u8 *first, *second;
  u32 group, second_group;
} group_places;

/* One run of each group, as it is stored: with the bias. */
ALWAYS_INLINE vector_u32 stored_codes(int f, group_places at, u32 half) {
  const u32 run = 2 * at.group + half, next = 2 * at.second_group + half;
  vector_u32 codes = load_runs(at.first + low_place(f, run), at.second + low_place(f, next));
  if (f == Q8_0) return codes;
  if (GROUPS == 1 || (__builtin_constant_p(next - run) && next == run) ||
      (__builtin_constant_p(run) && low_shift(f, run) == low_shift(f, next)))
    codes = codes >> low_shift(f, run) & EACH_BYTE(15);
  else
    codes = codes >> BY_GROUP(vector_u32, low_shift(f, run), low_shift(f, next)) & EACH_BYTE(15);
  if (code_bits(f) == 4) return codes;
  if (is_k_format(f)) {
    const vector_u32 high = load_runs(at.first + high_place(f, run), at.second + high_place(f, next));
    return codes | (high >> BY_GROUP(vector_u32, high_shift(f, run), high_shift(f, next)) & high_mask(f))
                       << 4;
  }
  const vector_u32 fifths =
      (vector_u32)spread_words(at.first + high_place(f, 0), at.second + high_place(f, 0));
  const vector_i8 bits = (vector_i8)((i64)0x8040201008040201ULL + (mask_f64){0});
  return codes | ((vector_u32)(((vector_i8)bytes_for_bits(fifths, half) & bits) == bits) & EACH_BYTE(16));
}

/* Of a block of a K format: each run's scale in Q6_K, and else each group's scale and then each one's offset.
 */
typedef struct {
  f32 at[16];
} block_factors;

ALWAYS_INLINE void read_factors(int f, const u8 *block, block_factors *out) {
  u32 multiples[4];
  UNROLLED for (u32 i = 0; i < 4; i++) multiples[i] =
      f == Q6_K ? word_at(block + Q6_MULTIPLES_PLACE + 4 * i) : read_multiples(block, i >= 2, i % 2 != 0);
  UNROLLED for (u32 i = 0; i < 16; i += LANES(f32)) {
    const f32 unit = f32_of_f16(half_word_at(block + (f == Q6_K ? Q6_UNIT_PLACE : i / 8 * 2)));
    store_f32(out->at + i,
              (f != Q6_K && i >= 8 ? -unit : unit) * load_signed_bytes((const char *)multiples + i));
  }
  __asm__("" : "+m"(*out)); /* loads spread these more cheaply than shuffles would */
}

typedef struct {
  vector_u32 codes[2];
  vector_f32 scales[2], offset; /* the scales differ only in Q6_K */
} group_vectors;

/* Of neighbours along a line: two blocks, or in a K format two groups of one. */
ALWAYS_INLINE group_vectors read_groups(int f, group_places at, const block_factors *factors) {
  group_vectors g = {.codes = {stored_codes(f, at, 0), stored_codes(f, at, 1)}};
  UNROLLED for (u32 half = 0; half < 2; half++) {
    const f32 *own = factors->at + (f == Q6_K ? 2 * at.group + half : at.group);
    g.scales[half] = is_k_format(f) ? spread_words(own, own + (f == Q6_K ? 2 : 1) * (GROUPS - 1))
                                    : spread_halves(at.first, at.second, 0);
  }
  if (has_offsets(f))
    g.offset = is_k_format(f) ? spread_words(factors->at + 8 + at.group, factors->at + 7 + GROUPS + at.group)
                              : spread_halves(at.first, at.second, 1);
  return g;
}
