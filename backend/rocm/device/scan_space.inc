/* Where a scan's elements lie. A block takes a segment of THREADS_A rows, with THREADS_B threads for each. A
 * thread holds TILES runs of RUN elements. Neighbouring lanes go along a row, or if ACROSS_ROWS across the
 * rows. The LANES threads that a row has in one wave are a team: they take turns over a stretch of the
 * segment.
 *
 * A run of several elements is dense and aligned. If RAGGED, those at the ends of a row may reach beyond it.
 */

#define THREADS (THREADS_A * THREADS_B)
#define LANE_STEP (ACROSS_ROWS ? THREADS_A : 1)
#define LANES (LANE_STEP >= WAVE ? 1 : THREADS_B < WAVE / LANE_STEP ? THREADS_B : WAVE / LANE_STEP)
#define TEAMS (THREADS_B / LANES)

/* The result's strides follow those of the inputs. */
#define RESULT PARTS

typedef struct {
  const char *inputs[PARTS];
  char *results[PARTS];
  u64 *board;
  idx length, rows, blocks, grid, ahead;
  idx along[PARTS + 1], strides[PARTS + 1][RANK];
  extent groups, segments, extents[RANK];
  u32 constants[CONSTANT_WORDS];
} arguments;

INLINE u32 thread_a(void) { return ACROSS_ROWS ? thread_id() % THREADS_A : thread_id() / THREADS_B; }

INLINE u32 thread_b(void) { return ACROSS_ROWS ? thread_id() / THREADS_A : thread_id() % THREADS_B; }

/* A thread's share of a block. */
typedef struct {
  idx group, segment;
  idx length;          /* of its row; 0 if that lies beyond the last */
  idx first;           /* where in the row its first run starts */
  idx rows[PARTS + 1]; /* the locations of the row */
} share;

/* From each of a thread's runs to the next. */
#define STEP ((REVERSE ? -LANES : LANES) * RUN)

/* Where in its run's memory the v-th element to be scanned lies. */
#define TURNED(v) (REVERSE ? RUN - 1 - (v) : (v))

INLINE share share_of(const arguments *args, idx block) {
  share s;
  /* Blocks that start together read side by side. */
  const idx above = !CHAINED      ? 0
                    : ACROSS_ROWS ? quotient(block, args->groups)
                                  : quotient(block, args->segments);
  s.group = !CHAINED ? block : ACROSS_ROWS ? block - above * args->groups.size : above;
  s.segment = !CHAINED ? 0 : ACROSS_ROWS ? above : block - above * args->segments.size;
  const idx number = s.group * THREADS_A + (idx)thread_a();
  s.length = number < args->rows ? args->length : 0;
  idx row[RANK];
  elem_to_point(least(number, args->rows - 1), args->extents, RANK, row);
  UNROLL for (int i = 0; i <= PARTS; i++) s.rows[i] = point_to_loc(row, RANK, args->strides[i], ~0U);
  const idx skew = RAGGED ? s.rows[RESULT] & (RUN - 1) : 0;
  const idx run =
      s.segment * (THREADS_B * TILES) + (idx)(thread_b() / LANES * TILES * LANES + thread_b() % LANES);
  s.first = (REVERSE ? (args->length + skew - 1) / RUN - run : run) * RUN - skew;
  return s;
}

/* Whether so many elements lie in the row, from this distance after the start of the thread's first run. */
INLINE int lies_within(const share *s, int distance, int count) {
  return (s->first + distance >= 0) & (s->first + distance + count <= s->length);
}

INLINE int is_ragged(const share *s, int k) {
  return RAGGED && !lies_within(s, k * STEP, RUN) &&
         (lies_within(s, k * STEP, 1) | lies_within(s, k * STEP + RUN - 1, 1));
}

/* The offset in bytes of the element at such a distance. */
INLINE i64 offset_of(const arguments *args, const share *s, int operand, int size, int distance) {
  const i64 along = RUN > 1 || (operand == RESULT && !ACROSS_ROWS) ? 1 : args->along[operand];
  return (s->rows[operand] + s->first * along) * size + along * size * distance;
}
