/* Copies of a tile between any two layouts. */
#include "backend/cpu/simd/vector.h"

#ifdef X86
/* Transposes work within 16-byte parts of a vector, and gain nothing from more than two. */
#if WIDE
typedef __m256i parts;
#define PARTS(name) _mm256_##name
#else
typedef __m128i parts;
#define PARTS(name) _mm_##name
#endif

ALWAYS_INLINE parts load_parts(const char *from, ptrdiff_t distance) {
  const __m128i low = _mm_loadu_si128((const __m128i *)from);
#if WIDE
  return _mm256_inserti128_si256(_mm256_castsi128_si256(low),
                                 _mm_loadu_si128((const __m128i *)(from + distance)), 1);
#else
  (void)distance;
  return low;
#endif
}

ALWAYS_INLINE __m128i part_of(parts a, size_t part) {
#if WIDE
  return part ? _mm256_extracti128_si256(a, 1) : _mm256_castsi256_si128(a);
#else
  (void)part;
  return a;
#endif
}

ALWAYS_INLINE void interleave(parts a, parts b, size_t size, parts *out) {
  switch (size) {
  case 1: out[0] = PARTS(unpacklo_epi8)(a, b), out[1] = PARTS(unpackhi_epi8)(a, b); break;
  case 2: out[0] = PARTS(unpacklo_epi16)(a, b), out[1] = PARTS(unpackhi_epi16)(a, b); break;
  case 4: out[0] = PARTS(unpacklo_epi32)(a, b), out[1] = PARTS(unpackhi_epi32)(a, b); break;
  default: out[0] = PARTS(unpacklo_epi64)(a, b), out[1] = PARTS(unpackhi_epi64)(a, b); break;
  }
}

/* Transposes each 16-byte part of 16 / size vectors. */
ALWAYS_INLINE void transpose_parts(parts *rows, size_t size) {
  const size_t n = 16 / size;
  parts next[16];
  UNROLLED for (int round = 0; round < __builtin_ctzll(n); round++) {
    UNROLLED for (size_t i = 0; i < n / 2; i++) interleave(rows[i], rows[i + n / 2], size, &next[2 * i]);
    UNROLLED for (size_t i = 0; i < n; i++) rows[i] = next[i];
  }
}

/* Turns 16 bytes from each of a vector's worth of runs into a vector for each of the first `length` places.
 */
ALWAYS_INLINE void transpose_block(char *to, ptrdiff_t to_pitch, const char *from, ptrdiff_t from_pitch,
                                   size_t length, size_t size) {
  const size_t n = 16 / size;
  parts rows[16];
  UNROLLED for (size_t i = 0; i < n; i++) rows[i] =
      load_parts(from + (ptrdiff_t)i * from_pitch, (ptrdiff_t)n * from_pitch);
  transpose_parts(rows, size);
  UNROLLED for (size_t i = 0; i < n; i++) if (i < length)
      memcpy(to + (ptrdiff_t)i * to_pitch, &rows[i], sizeof(parts));
}

ALWAYS_INLINE void transpose_strip(char *to, ptrdiff_t to_pitch, const char *from, ptrdiff_t from_pitch,
                                   size_t length, size_t size) {
  const size_t n = 16 / size;
  if (length < n) {
    transpose_block(to, to_pitch, from, from_pitch, length, size);
    return;
  }
  for (size_t left = length;;) {
    transpose_block(to, to_pitch, from, from_pitch, n, size);
    if (!(left -= n)) return;
    const size_t step = wvi_min(left, n);
    to += (ptrdiff_t)step * to_pitch, from += step * size, left += n - step;
  }
}

/* As transpose, where a table gives each run's offset. It does all or nothing. */
ALWAYS_INLINE bool transpose_scattered(char *to, ptrdiff_t to_pitch, const wvi_grid *from, size_t runs,
                                       size_t length, size_t size) {
  const size_t wide = sizeof(parts) / size, n = 16 / size;
  if (size > 8 || runs < wide || length < n) return false;
  for (size_t next_run = 0; next_run < runs; next_run += wide) {
    const size_t r = wvi_min(next_run, runs - wide);
    const ptrdiff_t *offsets = from->lanes + r;
    for (size_t i = 0; from->ahead && i < wide; i++)
      wvi_prefetch((uintptr_t)from->data + (uintptr_t)(offsets[i] + from->ahead), length * size);
    for (size_t next = 0; next < length; next += n) {
      const size_t x = wvi_min(next, length - n);
      parts rows[16];
      UNROLLED for (size_t i = 0; i < n; i++) rows[i] =
          load_parts(from->data + offsets[i] + x * size, offsets[wide - n + i] - offsets[i]);
      transpose_parts(rows, size);
      UNROLLED for (size_t i = 0; i < n; i++)
          memcpy(to + (ptrdiff_t)(x + i) * to_pitch + r * size, &rows[i], sizeof(parts));
    }
  }
  return true;
}

/* The other way: turns a vector from each of `runs` runs into 16 bytes for each place, written in order. */
ALWAYS_INLINE void transpose_few(char *to, ptrdiff_t to_pitch, const char *from, ptrdiff_t from_pitch,
                                 size_t runs, size_t size) {
  const size_t n = 16 / size;
  parts rows[16];
  UNROLLED for (size_t i = 0; i < n; i++)
      memcpy(&rows[i], from + (i < runs ? (ptrdiff_t)i * from_pitch : 0), sizeof(parts));
  transpose_parts(rows, size);
  UNROLLED for (size_t part = 0; part < sizeof(parts) / 16; part++)
      UNROLLED for (size_t i = 0; i < n; i++, to += to_pitch)
          _mm_storeu_si128((__m128i *)to, part_of(rows[i], part));
}

/* Asks for the next tile a little at a time, as no hardware foresees runs that are far apart. */
ALWAYS_INLINE void prefetch_runs(uintptr_t start, ptrdiff_t pitch, size_t runs, size_t bytes) {
  if (pitch > 0 && (size_t)pitch <= bytes + 64)
    for (size_t i = 0; i < runs * (size_t)pitch; i += 64)
      __builtin_prefetch((const void *)(start + i)); /* to L1 */
  else
    for (size_t r = 0; r < runs; r++) wvi_prefetch(start + r * (uintptr_t)pitch, bytes);
}

/* Element i of run r becomes element r of run i. If it returns true, it has reduced the
 * number of runs and their length to those of the last runs and places that it has left out.
 *
 * A last block overlaps the one before it. Where runs are shorter than 16 bytes a block goes beyond them:
 * it reads up to the last run's start, and writes what the next run then overwrites. */
ALWAYS_INLINE bool transpose(char *to, ptrdiff_t to_pitch, const char *from, ptrdiff_t from_pitch,
                             ptrdiff_t ahead, size_t *runs_left, size_t *length_left, size_t size) {
  const size_t wide = sizeof(parts) / size, narrow = 16 / size;
  size_t runs = *runs_left, length = *length_left;
  if (size > 8 || runs < 2 || length < 2) return false;
  if (runs >= wide && length < narrow) {
    if (from_pitch <= 0 || runs < wide + narrow) return false;
    runs -= wvi_divide_up(16, (size_t)from_pitch);
  } else if (runs < narrow) {
    if (to_pitch != (ptrdiff_t)(runs * size) || length < wide + narrow) return false;
    length -= wvi_divide_up(16, (size_t)to_pitch);
  }
  if (runs >= wide) {
    for (size_t next_run = 0; next_run < runs; next_run += wide) {
      const size_t r = wvi_min(next_run, runs - wide);
      const char *source = from + (ptrdiff_t)r * from_pitch;
      if (ahead) prefetch_runs((uintptr_t)source + (uintptr_t)ahead, from_pitch, wide, length * size);
      transpose_strip(to + r * size, to_pitch, source, from_pitch, length, size);
    }
  } else if (length >= wide) {
    for (size_t next = 0; next < length; next += wide)
      for (size_t next_run = 0; next_run < runs; next_run += narrow) {
        const size_t i = wvi_min(next, length - wide),
                     r = runs < narrow ? 0 : wvi_min(next_run, runs - narrow);
        transpose_few(to + (ptrdiff_t)i * to_pitch + r * size, to_pitch,
                      from + (ptrdiff_t)r * from_pitch + i * size, from_pitch, runs, size);
      }
  } else {
    return false;
  }
  *runs_left -= runs, *length_left -= length;
  return true;
}
#else
#define transpose(to, to_pitch, from, from_pitch, ahead, runs, length, size) ((void)(ahead), false)
#define transpose_scattered(to, to_pitch, from, runs, length, size) false
#endif

/* Up to here, shuffling bytes is the fastest way to read elements that are so many apart. */
#define SMALL_STRIDE 4

/* Fills the start of a dense line, and returns how much of it. It reads nothing after the last element. */
ALWAYS_INLINE size_t shuffle_gather(char *to, const char *from, size_t stride, size_t width, size_t size) {
  size_t x = 0;
#if WIDE
  u8 places[16];
  for (size_t i = 0; i < 16; i++) places[i] = (u8)(i / size * size * stride + i % size);
  parts picks[SMALL_STRIDE];
  for (size_t part = 0; part < stride; part++) /* a place outside the part gets its top bit set */
    picks[part] = _mm256_adds_epu8(
        _mm256_sub_epi8(load_parts((const char *)places, 0), _mm256_set1_epi8((char)(16 * part))),
        _mm256_set1_epi8(0x70));
  for (; x + sizeof(parts) / size < width; x += sizeof(parts) / size) {
    parts picked = _mm256_setzero_si256();
    UNROLLED for (size_t part = 0; part < stride; part++) picked |= _mm256_shuffle_epi8(
        load_parts(from + x * size * stride + 16 * part, (ptrdiff_t)(16 * stride)), picks[part]);
    memcpy(to + x * size, &picked, sizeof picked);
  }
#else
  (void)to, (void)from, (void)stride, (void)width, (void)size;
#endif
  return x;
}

/* Every other element of 4 or 8 bytes, for lines of more than a vector. A last vector overlaps the one before
 * it, and starts an element early so as to read nothing after the last. */
ALWAYS_INLINE void gather_alternate(const wvi_grid *to, const wvi_grid *from, size_t width, size_t height,
                                    size_t size) {
  const size_t last = width * size - VECTOR_BYTES;
  const wvi_grid a = *to, b = *from;
  for (ptrdiff_t y = 0; y < (ptrdiff_t)height; y++) {
    char *line = a.data + y * a.line;
    const char *pairs = b.data + y * b.line, *end = pairs + 2 * last - size;
    if (b.ahead) wvi_prefetch((uintptr_t)pairs + (uintptr_t)b.ahead, 2 * width * size);
    for (size_t x = 0; x < last; x += VECTOR_BYTES)
      store_f32(line + x, load_alternate(pairs + 2 * x, size, 0));
    store_f32(line + last, load_alternate(end, size, 1));
  }
}

#define SHORT_LINES_AHEAD 4096 /* bytes */

/* Lines of one to two pieces, each as two that overlap. */
ALWAYS_INLINE void copy_short_lines(const wvi_grid *to, const wvi_grid *from, size_t bytes, size_t height,
                                    size_t piece) {
  const wvi_grid a = *to, b = *from;
  for (ptrdiff_t y = 0; y < (ptrdiff_t)height; y++) {
    __builtin_prefetch((const void *)((uintptr_t)(a.data + y * a.line) + SHORT_LINES_AHEAD), 1);
    __builtin_prefetch((const void *)((uintptr_t)(b.data + y * b.line) + SHORT_LINES_AHEAD));
    memcpy(a.data + y * a.line, b.data + y * b.line, piece);
    memcpy(a.data + y * a.line + bytes - piece, b.data + y * b.line + bytes - piece, piece);
  }
}

static void copy_lines(const wvi_grid *to, const wvi_grid *from, size_t bytes, size_t height) {
  switch (bytes < VECTOR_BYTES ? 63 - __builtin_clzll(bytes) : -1) {
  case 0: copy_short_lines(to, from, bytes, height, 1); return;
  case 1: copy_short_lines(to, from, bytes, height, 2); return;
  case 2: copy_short_lines(to, from, bytes, height, 4); return;
  case 3: copy_short_lines(to, from, bytes, height, 8); return;
  case 4: copy_short_lines(to, from, bytes, height, 16); return;
  case 5: copy_short_lines(to, from, bytes, height, 32); return;
  default: break;
  }
  const wvi_grid a = *to, b = *from;
  for (ptrdiff_t y = 0; y < (ptrdiff_t)height; y++) {
    char *line = a.data + y * a.line;
    const char *source = b.data + y * b.line;
    for (size_t x = 0; x + VECTOR_BYTES < bytes; x += VECTOR_BYTES) store_f32(line + x, load_f32(source + x));
    store_f32(line + bytes - VECTOR_BYTES, load_f32(source + bytes - VECTOR_BYTES));
  }
}

/* Writes whole cache lines past the caches, and the ends in the usual way. */
static void stream_bytes(char *to, const char *from, size_t bytes) {
  size_t x = wvi_min(-(uintptr_t)to & 63, bytes);
  if (x) memcpy(to, from, x);
  for (; x + 64 <= bytes; x += 64)
    UNROLLED for (size_t i = 0; i < 64; i += VECTOR_BYTES) stream_vector(to + x + i, load_f32(from + x + i));
  if (x < bytes) memcpy(to + x, from + x, bytes - x);
}

static void stream(const wvi_grid *to, const wvi_grid *from, size_t width, size_t height) {
  if (to->line == (ptrdiff_t)width && from->line == to->line) width *= height, height = 1;
  const bool worthwhile = width >= 1024 || ((uintptr_t)to->data | (size_t)to->line | width) % 64 == 0;
  if (!worthwhile) copy_lines(to, from, width, height);
  for (ptrdiff_t y = 0; worthwhile && y < (ptrdiff_t)height; y++)
    stream_bytes(to->data + y * to->line, from->data + y * from->line, width);
}

static void fence(void) {
#ifdef X86
  _mm_sfence();
#endif
}

#define T u8
#include "backend/cpu/simd/moves.inc"
#define T u16
#include "backend/cpu/simd/moves.inc"
#define T u32
#include "backend/cpu/simd/moves.inc"
#define T u64
#include "backend/cpu/simd/moves.inc"
#define T c128
#include "backend/cpu/simd/moves.inc"

void VARIANT(wvi_add_moves)(wvi_cpu_loops *loops) {
  wvi_move *const moves[] = {move_u8, move_u16, move_u32, move_u64, move_c128};
  memcpy(loops->moves, moves, sizeof moves);
  loops->stream = stream;
  loops->fence = fence;
}
