/* How a block's threads share its rows. THREADS_A threads take different rows, TILE_A each, and THREADS_B
 * threads share each of those. Neighbouring lanes go along the rows' elements, or if ACROSS_ROWS across. */

#define THREADS (THREADS_A * THREADS_B)

/* Loops over a tile. One that would run once is left out, which saves compile time; its counter is then this.
 */
#ifndef COUNTERS
#define COUNTERS
enum { a, b = 0, k = 0 };
#endif
#if TILE_A > 1
#define FOR_A UNROLL for (int a = 0; a < TILE_A; a++)
#else
#define FOR_A
#endif
#if TILE_B > 1
#define FOR_B UNROLL for (int b = 0; b < TILE_B; b++)
#else
#define FOR_B
#endif

INLINE u32 thread_a(void) { return ACROSS_ROWS ? thread_id() % THREADS_A : thread_id() / THREADS_B; }

INLINE u32 thread_b(void) { return ACROSS_ROWS ? thread_id() / THREADS_A : thread_id() % THREADS_B; }

/* A thread's share of one step of the work: TILE_A by TILE_B points from `point` on, of which `a` by `b`
 * exist. A tile beyond the end is not `real`, and points at one that is, so that it can be loaded. */
typedef struct {
  idx point[RANK];
  int a, b, real;
} tile;

#if SPLIT
/* How many blocks' results one block merges. Each thread reads its share one after another. */
#define BATCH (THREADS_B < 4 ? 16 : 4 * THREADS_B)
#endif

/* Writes `bytes` bytes that the block has put together in LDS, in whole lines. Both ends are aligned to 16.
 */
INLINE void copy_out(char *to, const char *staged, int bytes, int size) {
  barrier();
  NO_UNROLL for (int at = (int)thread_id() * 16; at < bytes; at += THREADS * 16) {
    u32 words[4];
    load_chunk(words, staged + at, 16);
    store_aligned(to + at, words, 16, 16, (int)least(16, bytes - at), size);
  }
}
