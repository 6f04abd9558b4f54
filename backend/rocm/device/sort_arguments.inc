/* The argument of every sort kernel. The host includes this too. */
typedef struct {
  const void *from, *from_indices; /* without indices, an element's is its place in its row */
  void *to, *to_indices;           /* either may be NULL */
  void *counts;                    /* of each digit value in each span of each row */
  unsigned long long infinity, flip;
  long long rows, length;
  long long spans, span_length; /* the parts of a row that blocks take */
  unsigned blocks;
  unsigned digit;       /* the one that a pass sorts by; for rows within a tile, how many there are */
  unsigned wide_result; /* whether to_indices has 64 bits, whatever from_indices has */
  unsigned scanned;     /* whether each count includes the row's earlier spans */
  unsigned tile_rows;
  unsigned multiplier, shift; /* divide by the length */
  unsigned decodes;
} sort_arguments;
