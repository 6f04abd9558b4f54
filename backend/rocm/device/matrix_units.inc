/* The matrix instructions of each family, as one operation: a wave adds to 16 by 16 sums the products of 16
 * lines of one operand with 16 of the other, over 16 values of k. BRAIN says bfloat16, else float16.
 *
 * load_fragment takes a lane's share of the lines, which are `pitch` apart. A lane's sum number e is that of
 * line sum_row(e) of the first operand and line sum_column(e) of the second. */

#define LANE (thread_id() % WAVE)

#if UNITS == 'n' /* NVIDIA, from sm_80 on: two mma.m16n8k16 */
typedef struct {
  u32 w[4];
} fragment;
typedef f32 sum_fragment[8];

INLINE fragment load_fragment(const u16 *lines, u32 pitch) {
  fragment f;
  UNROLL for (u32 i = 0; i < 4; i++) f.w[i] =
      *(const u32 *)(lines + (LANE / 4 + i % 2 * 8) * pitch + LANE % 4 * 2 + i / 2 * 8);
  return f;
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

#else            /* A lane has HELD values of k, of line LANE % 16. */
#if UNITS == 'm' /* MFMA on CDNA */
#define HELD 4
#define SUM_ROW(e) (LANE / 16 * 4 + (e))
#define F16_PRODUCT(a, b, sums) __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, sums, 0, 0, 0)
#define BF16_PRODUCT(a, b, sums) __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(a, b, sums, 0, 0, 0)
#elif UNITS == '3' /* WMMA on RDNA 3, where both halves of a wave hold the same operands */
#define HELD 16
#define SUM_ROW(e) (LANE / 16 + 2 * (e))
#define F16_PRODUCT __builtin_amdgcn_wmma_f32_16x16x16_f16_w32
#define BF16_PRODUCT __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32
#else /* WMMA on RDNA 4 */
#define HELD 8
#define SUM_ROW(e) (LANE / 16 * 8 + (e))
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

INLINE fragment load_fragment(const u16 *lines, u32 pitch) {
  const u16 *own = lines + LANE % 16 * pitch + LANE / 16 * HELD % 16;
  fragment f;
  __builtin_memcpy(&f, (const char *)__builtin_assume_aligned(own, HELD == 4 ? 8 : 16), sizeof f);
  return f;
}

INLINE void multiply_fragments(sum_fragment *sums, fragment a, fragment b) { *sums = PRODUCT(a, b, *sums); }

INLINE u32 sum_row(u32 e) { return SUM_ROW(e); }

INLINE u32 sum_column(u32 e) { return (void)e, LANE % 16; }
#endif
