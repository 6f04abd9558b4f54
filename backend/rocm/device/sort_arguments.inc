/* The argument of every sort kernel. The host includes this too. */
typedef struct {
  const void *from, *from_indices; /* without indices, an element's is its place in its row */
  void *to, *to_indices;           /* either may be NULL */
  void *span_counts;               /* see sort_pass.inc */
  unsigned short *tile_counts;
  unsigned long long *varying; /* a byte for each digit, if those that never vary are skipped */
  unsigned long long infinity, flip;
  long long rows, length;
  long long tiles, spans; /* in a long row */
  long long first_block;  /* the host cuts a grid that is too large into several */
  unsigned span_shift;    /* a span has 2^this tiles */
  unsigned digit;         /* the one that a pass sorts by; for rows within a tile, how many there are */
  unsigned wide_result;   /* whether to_indices has 64 bits, whatever from_indices has */
  unsigned scanned;       /* whether span_counts includes the row's earlier spans */
  unsigned tile_rows;
  unsigned multiplier, shift; /* divide by the length */
  unsigned decodes;
} sort_arguments;
