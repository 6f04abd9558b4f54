/* The arguments of quantize.inc and of packed_dots.inc, for the host and the card. */
typedef struct {
  const char *from;
  char *to;
  long long groups, threads; /* of the whole array, and of the grid */
} quantize_arguments;

enum { MOST_MATRICES = 4 };

/* A matrix of weights, and the result of its product. */
typedef struct {
  const char *b;
  float *c;
  long long b_batch, b_column; /* in bytes */
  unsigned n, first_column_block;
} packed_matrix;

typedef struct {
  const char *a;
  long long a_batch, a_row;              /* in bytes */
  packed_matrix matrices[MOST_MATRICES]; /* the unused ones start after the last block */
  unsigned m, spans, row_blocks, column_blocks, first_block;
  unsigned lane_bits, wave_bits,
      unused; /* a line is shared by 2^lane_bits lanes of each of 2^wave_bits waves */
} packed_dots_arguments;
