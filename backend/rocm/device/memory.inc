/* kernel_utils on the device: moving elements between memory and registers.
 *
 * In registers, elements lie packed in 32-bit words as they do in memory. A run of `bytes` bytes moves in
 * chunks of `chunk` bytes, a power of two up to 16; both are constants. Only its first `valid` bytes, at
 * least one, need exist. A load may read the rest of an aligned chunk that has a valid byte, which cannot
 * fault, but no other. */

typedef struct __attribute__((aligned(16))) {
  u32 w[4];
} chunk16;

typedef struct __attribute__((aligned(8))) {
  u32 w[2];
} chunk8;

INLINE void load_chunk(u32 *w, const char *from, int chunk) {
  if (chunk == 16) {
    chunk16 c = *(const chunk16 *)from;
    w[0] = c.w[0], w[1] = c.w[1], w[2] = c.w[2], w[3] = c.w[3];
  } else if (chunk == 8) {
    chunk8 c = *(const chunk8 *)from;
    w[0] = c.w[0], w[1] = c.w[1];
  } else {
    w[0] = chunk == 4 ? *(const u32 *)from : chunk == 2 ? *(const u16 *)from : *(const u8 *)from;
  }
}

INLINE void store_chunk(char *to, const u32 *w, int chunk) {
  if (chunk == 16) {
    chunk16 c = {{w[0], w[1], w[2], w[3]}};
    *(chunk16 *)to = c;
  } else if (chunk == 8) {
    chunk8 c = {{w[0], w[1]}};
    *(chunk8 *)to = c;
  } else if (chunk == 4) {
    *(u32 *)to = w[0];
  } else if (chunk == 2) {
    *(u16 *)to = (u16)w[0];
  } else {
    *(u8 *)to = (u8)w[0];
  }
}

/* A chunk beyond the valid bytes repeats the first, so that no load needs a branch. */
INLINE void load_aligned(u32 *w, const char *from, int bytes, int chunk, int valid) {
  UNROLL for (int at = 0; at < bytes; at += chunk)
      load_chunk(w + at / 4, from + (at < valid ? at : 0), chunk);
}

/* By value. In C++, ?: between two elements picks an address, which puts their array in scratch memory. */
INLINE u32 pick_word(int first, u32 a, u32 b) { return first ? a : b; }

/* For an address that is aligned only to the element size: it loads one aligned chunk more, and shifts. */
#define MAX_SHIFTED_BYTES 128
INLINE void load_shifted(u32 *w, const char *from, int bytes, int chunk, int valid, int size) {
  u32 raw[MAX_SHIFTED_BYTES / 4 + 4];
  const int shift = (int)((u64)from & (u32)(chunk - 1)), words = bytes / 4;
  load_aligned(raw, from - shift, bytes + chunk, chunk, shift + valid);
  if (chunk == 16) {
    UNROLL for (int i = 0; i < words + 2; i++) raw[i] = pick_word(shift & 8, raw[i + 2], raw[i]);
  }
  if (chunk >= 8) {
    UNROLL for (int i = 0; i < words + 1; i++) raw[i] = pick_word(shift & 4, raw[i + 1], raw[i]);
  }
  UNROLL for (int i = 0; i < words; i++) w[i] =
      size < 4 ? funnel_shift(raw[i], raw[i + 1], 8 * (u32)shift & 24) : raw[i];
}

/* Makes `one` element i of a run. The elements must come in order. */
INLINE void put_element(u32 *w, int i, const u32 *one, int size) {
  const int at = i * size / 4, byte = i * size % 4;
  w[at] = byte ? w[at] | one[0] << 8 * byte : one[0];
  UNROLL for (int word = 1; word < size / 4; word++) w[at + word] = one[word];
}

INLINE void load_element(u32 *w, int i, const char *from, int size) {
  u32 one[4];
  load_chunk(one, from, size);
  put_element(w, i, one, size);
}

INLINE void copy_element(u32 *w, int i, const u32 *from, int place, int size) {
  const u32 one = from[place * size / 4] >> place * size % 4 * 8 & (size == 1 ? 0xffU : 0xffffU);
  put_element(w, i, size < 4 ? &one : from + place * size / 4, size);
}

INLINE void store_element(char *to, const u32 *w, int i, int size) {
  u32 one = w[i * size / 4] >> i * size % 4 * 8;
  store_chunk(to, size < 4 ? &one : w + i * size / 4, size);
}

INLINE void store_aligned(char *to, const u32 *w, int bytes, int chunk, int valid, int size) {
  if (valid == bytes) {
    UNROLL for (int at = 0; at < bytes; at += chunk) store_chunk(to + at, w + at / 4, chunk);
    return;
  }
  UNROLL for (int at = 0; at < bytes - size; at += size) {
    if (at < valid) store_element(to + at, w, at / size, size);
  }
}
