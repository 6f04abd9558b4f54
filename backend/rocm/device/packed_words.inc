/* What block_formats.inc needs of a card, and the dot product of four signed bytes. DOT4 names the
 * instruction for that, if there is one. */

INLINE void load_words(u32 *to, const u8 *from, int count, u32 alignment) {
  load_unaligned(to, (const char *)from, 4 * count, (int)alignment);
}

INLINE i32 dot_bytes(u32 a, u32 b, i32 sum) {
#if DOT4 == 'n'
  asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
#elif DOT4 == 's' && defined(__AMDGCN__)
  sum = __builtin_amdgcn_sdot4((i32)a, (i32)b, sum, false);
#elif DOT4 == 'u' && defined(__AMDGCN__)
  sum = __builtin_amdgcn_sudot4(true, (i32)a, true, (i32)b, sum, false);
#else
  UNROLL for (int i = 0; i < 32; i += 8) sum += (i8)(a >> i) * (i8)(b >> i);
#endif
  return sum;
}
