/* Where a scan's elements lie. See scan.inc. The result's strides follow those of the PARTS inputs. */

#define THREADS (THREADS_A * THREADS_B)
#define RESULT PARTS

typedef struct {
  const char *inputs[PARTS];
  char *results[PARTS];
  u64 *board;
  idx length, rows, blocks, grid;
  idx along[PARTS + 1], strides[PARTS + 1][RANK];
  extent groups, segments, extents[RANK];
  u32 constants[CONSTANT_WORDS];
} arguments;

/* A run of several elements is dense and aligned. */
INLINE i64 location(const arguments *args, const idx *row, int operand, idx at) {
  return point_to_loc(row, RANK, args->strides[operand], ~0U) + (RUN > 1 ? at : at * args->along[operand]);
}

/* Where in its run's memory the v-th element to be scanned lies. */
#define TURNED(v) (REVERSE ? RUN - 1 - (v) : (v))
