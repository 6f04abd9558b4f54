/* How a block's threads share its rows. THREADS_A threads take different rows, TILE_A each, and THREADS_B
 * threads share each of those. Neighbouring lanes go along the rows' elements, or if ACROSS_ROWS across. */

#define THREADS (THREADS_A * THREADS_B)

#define FOR_A UNROLL for (int a = 0; a < TILE_A; a++)
#define FOR_B UNROLL for (int b = 0; b < TILE_B; b++)
#define FOR_K(tiles) UNROLL for (int k = 0; k < (tiles); k++)

/* The distance between lanes of the same row, how many of those one wave has, and how many waves the row. */
#define LANE_STEP (ACROSS_ROWS ? THREADS_A : 1)
#define IN_WAVE (LANE_STEP >= WAVE ? 1 : WAVE / LANE_STEP < THREADS_B ? WAVE / LANE_STEP : THREADS_B)
#define WAVES (THREADS_B / IN_WAVE)

INLINE u32 thread_a(void) { return ACROSS_ROWS ? thread_id() % THREADS_A : thread_id() / THREADS_B; }

INLINE u32 thread_b(void) { return ACROSS_ROWS ? thread_id() / THREADS_A : thread_id() % THREADS_B; }

/* A thread's share of one step of the work: TILE_A by TILE_B points from `point` on, of which `a` by `b`
 * exist. A tile beyond the end is not `real`, and points at one that is, so that it can be loaded. */
typedef struct {
  idx point[RANK];
  int a, b, real;
} tile;

/* Called by all the threads once their partial results are written. True in the last of `count` blocks to
 * do so, which can then read them all. It leaves the counter at zero for the next launch. */
INLINE int arrives_last(u32 *counter, u32 count, u32 *shared) {
  device_fence();
  barrier();
  if (thread_id() == 0) {
    *shared = count_up(counter) == count - 1;
    if (*shared) *counter = 0;
    device_fence();
  }
  barrier();
  const int last = (int)*shared;
  if (last) device_fence();
  return last;
}
