/* The arguments of quantize.inc and of packed_dots.inc, for the host and the card. */
typedef struct {
  const char *from;
  char *to;
  long long groups, threads; /* of the whole array, and of the grid */
} quantize_arguments;

typedef struct {
  const char *a, *b;
  float *c;
  long long a_batch, a_row, b_batch, b_column; /* in bytes */
  long long m, n, groups;                      /* the last is k / 32 */
  long long row_blocks, column_blocks, first_block, lane_bits;
} packed_dots_arguments;
