/* Up to 16 bytes in whole words, from an address that is a multiple of `alignment`, which is 2 or more. */
INLINE void load_unaligned(u32 *w, const char *from, int bytes, int alignment) {
#if LOADS_AT_ANY_ADDRESS
  __builtin_memcpy(w, (const char *)__builtin_assume_aligned(from, 2), (u32)bytes);
#else
  if (alignment >= 4)
    load_aligned(w, from, bytes, alignment < bytes ? alignment : bytes, bytes);
  else
    load_shifted(w, from, bytes, bytes < 16 ? 4 : 8, bytes, 2);
#endif
}
