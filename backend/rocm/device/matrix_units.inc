/* The matrix instructions of each family, as one operation: a wave adds to 16 by 16 sums the products of 16
 * lines of one operand with 16 of the other, over 16 values of k. BRAIN says bfloat16, else float16. A lane's
 * sum number e is that of line sum_row(e) of the first operand and line sum_column(e) of the second.
 *
 * Fragments come from rows in LDS, which are `pitch` apart and start on 16 bytes. For load_fragment, a row is
 * a line. For load_turned, a row is a value of k, and 32 lines make two fragments: line l of fragment f is
 * the one in column TURNED_LINE(f, l).
 *
 * Sums can be an operand of the next product without leaving the registers, if the lines of the right
 * operand, the *own* one, stay its lines. That is the first on some cards and the second on others, which
 * multiply_own hides. Then:
 *
 * - A lane's sum SUM_NUMBER(r, c) is that of own line own_in_fragment(r), for r below OWN_PER_LANE, and
 *   other line FIRST_OTHER(lane) + OTHER_STEP(c), for c below OTHERS_PER_LANE.
 * - Lanes that differ in the bits from FIRST_SHARER to LAST_SHARER have the same own lines.
 * - fragment_of_sums gives the own lines, with the others as k.
 * - Word i of a fragment has own line number OWN_OF_WORD(i) at k_of_word(i). WORDS_IN_RUN lie together.
 * - If the others are two turned fragments, a lane's sums TURNED_SUM(c) of TURNED_FRAGMENT(c) are in pairs of
 *   neighbouring columns. */

#define LANE (thread_id() % WAVE)

#if BRAIN
#define pair_of_halves pair_bf16
#else
#define pair_of_halves pair_f16
#endif

#if UNITS == 'n' /* NVIDIA, from sm_80 on: two mma.m16n8k16 */
#define FRAGMENT_WORDS 4
typedef struct {
  u32 w[4];
} fragment;
typedef f32 sum_fragment[8];

#define LOAD_MATRICES(w, form, row)                                                                          \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0, %1, %2, %3}, [%4];"                    \
               : "=r"((w)[0]), "=r"((w)[1]), "=r"((w)[2]), "=r"((w)[3])                                      \
               : "r"((u32)__cvta_generic_to_shared(row))                                                     \
               : "memory")

/* Each run of eight lanes gives the rows of one of four 8 by 8 matrices. A second operand gets them in
 * another order, since its words 0 and 2 must be in neighbouring registers. */
INLINE fragment load_matrices(const u16 *rows, u32 pitch, int turns, int is_second) {
  const u32 low = LANE / 8 % 2 * 8, high = LANE / 16 * 8;
  const u16 *row =
      rows + (LANE % 8 + (turns == is_second ? low : high)) * pitch + (turns == is_second ? high : low);
  u32 w[4];
  if (turns)
    LOAD_MATRICES(w, ".trans", row);
  else
    LOAD_MATRICES(w, "", row);
  const fragment f = {{w[0], w[1 + is_second], w[2 - is_second], w[3]}};
  return f;
}

INLINE fragment load_fragment(const u16 *rows, u32 pitch, int is_second) {
  return load_matrices(rows, pitch, 0, is_second);
}

INLINE fragment load_turned(const u16 *rows, u32 pitch, u32 which, int is_second) {
  return load_matrices(rows + 16 * which, pitch, 1, is_second);
}

#if BRAIN
#define MMA "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
#else
#define MMA "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
#endif

INLINE void multiply_fragments(sum_fragment *sums, fragment a, fragment b) {
  UNROLL for (int half = 0; half < 2; half++) {
    f32 *s = *sums + 4 * half;
    asm(MMA "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(s[0]), "+f"(s[1]), "+f"(s[2]), "+f"(s[3])
        : "r"(a.w[0]), "r"(a.w[1]), "r"(a.w[2]), "r"(a.w[3]), "r"(b.w[half]), "r"(b.w[half + 2]));
  }
}

INLINE u32 sum_row(u32 e) { return LANE / 4 + e / 2 % 2 * 8; }

INLINE u32 sum_column(u32 e) { return LANE % 4 * 2 + e % 2 + e / 4 * 8; }

#define OTHER_IS_SECOND 1
#define multiply_own(sums, own, other) multiply_fragments(sums, own, other)
#define OWN_PER_LANE 2
#define OTHERS_PER_LANE 4
#define SUM_NUMBER(r, c) ((c) % 2 + 2 * (r) + (c) / 2 * 4)
#define own_in_fragment(r) sum_row(2 * (r))
#define FIRST_OTHER(lane) ((lane) % 4 * 2)
#define OTHER_STEP(c) ((c) % 2 + (c) / 2 * 8)
#define FIRST_SHARER 1
#define LAST_SHARER 2
#define WORDS_IN_RUN 1
#define OWN_OF_WORD(i) ((i) % 2)
#define k_of_word(i) (LANE % 4 * 2 + (i) / 2 * 8)
#define TURNED_FRAGMENT(c) ((c) / 4)
#define TURNED_SUM(c) ((c) % 4)
#define TURNED_LINE(f, line) (16 * (f) + (line))

INLINE fragment fragment_of_words(const u32 *words) {
  const fragment f = {{words[0], words[1], words[2], words[3]}};
  return f;
}

#else            /* A lane has HELD values of k, of line LANE % 16. */
#if UNITS == 'm' /* MFMA on CDNA */
#define HELD 4
#define FIRST_OTHER(lane) ((lane) / 16 * 4)
#define OTHER_STEP(c) (c)
#define F16_PRODUCT(a, b, sums) __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, sums, 0, 0, 0)
#define BF16_PRODUCT(a, b, sums) __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(a, b, sums, 0, 0, 0)
#elif UNITS == '3' /* WMMA on RDNA 3, where both halves of a wave hold the same operands */
#define HELD 16
#define FIRST_OTHER(lane) ((lane) / 16)
#define OTHER_STEP(c) (2 * (c))
#define F16_PRODUCT __builtin_amdgcn_wmma_f32_16x16x16_f16_w32
#define BF16_PRODUCT __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32
#else /* WMMA on RDNA 4 */
#define HELD 8
#define FIRST_OTHER(lane) ((lane) / 16 * 8)
#define OTHER_STEP(c) (c)
#define F16_PRODUCT __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12
#define BF16_PRODUCT __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12
#endif

#if BRAIN
typedef i16 fragment __attribute__((vector_size(2 * HELD)));
#define PRODUCT BF16_PRODUCT
#else
typedef _Float16 fragment __attribute__((vector_size(2 * HELD)));
#define PRODUCT F16_PRODUCT
#endif
typedef f32 sum_fragment __attribute__((vector_size(1024 / WAVE)));
#define FRAGMENT_WORDS (HELD / 2)
#define FIRST_K (LANE / 16 * HELD % 16)

INLINE fragment load_fragment(const u16 *rows, u32 pitch, int is_second) {
  const u16 *own = rows + LANE % 16 * pitch + FIRST_K;
  fragment f;
  __builtin_memcpy(&f, (const char *)__builtin_assume_aligned(own, HELD == 4 ? 8 : 16), sizeof f);
  return f;
}

INLINE fragment fragment_of_words(const u32 *words) {
  fragment f;
  __builtin_memcpy(&f, words, sizeof f);
  return f;
}

INLINE u32 low_halves(u32 a, u32 b) { return (a & 0xffffU) | b << 16; }

INLINE u32 high_halves(u32 a, u32 b) { return a >> 16 | (b & 0xffff0000U); }

/* A word holds two neighbouring lines, so one fragment gets the even lines and the other the odd. */
INLINE fragment load_turned(const u16 *rows, u32 pitch, u32 which, int is_second) {
  const u16 *own = rows + FIRST_K * pitch + LANE % 16 * 2;
  u32 words[FRAGMENT_WORDS];
  UNROLL for (u32 i = 0; i < FRAGMENT_WORDS; i++) {
    const u32 a = *(const u32 *)(own + 2 * i * pitch), b = *(const u32 *)(own + (2 * i + 1) * pitch);
    words[i] = which ? high_halves(a, b) : low_halves(a, b);
  }
  return fragment_of_words(words);
}

INLINE void multiply_fragments(sum_fragment *sums, fragment a, fragment b) { *sums = PRODUCT(a, b, *sums); }

INLINE u32 sum_row(u32 e) { return FIRST_OTHER(LANE) + OTHER_STEP(e); }

INLINE u32 sum_column(u32 e) { return (void)e, LANE % 16; }

#define OTHER_IS_SECOND 0
#define multiply_own(sums, own, other) multiply_fragments(sums, other, own)
#define OWN_PER_LANE 1
#define OTHERS_PER_LANE (256 / WAVE)
#define SUM_NUMBER(r, c) (c)
#define own_in_fragment(r) (LANE % 16)
#define FIRST_SHARER 16
#define LAST_SHARER (WAVE / 2)
#define WORDS_IN_RUN (HELD == 4 ? 2 : 4)
#define OWN_OF_WORD(i) 0
#define k_of_word(i) (FIRST_K + 2 * (i))
#define TURNED_FRAGMENT(c) ((c) % 2)
#define TURNED_SUM(c) ((c) / 2)
#define TURNED_LINE(f, line) (2 * (line) + (f))
#endif

INLINE fragment fragment_of_sums(const sum_fragment *sums) {
  u32 words[FRAGMENT_WORDS];
  UNROLL for (int i = 0; i < 128 / WAVE; i++) {
    const u32 own = pair_of_halves((*sums)[2 * i], (*sums)[2 * i + 1]);
#if UNITS == '3' /* one half of the wave has the even values of k, and the other the odd */
    const u32 theirs = shuffle_xor(own, 16);
    const u32 even = pick_word(LANE < 16, own, theirs), odd = pick_word(LANE < 16, theirs, own);
    words[2 * i] = low_halves(even, odd), words[2 * i + 1] = high_halves(even, odd);
#else
    words[i] = own;
#endif
  }
  return fragment_of_words(words);
}
