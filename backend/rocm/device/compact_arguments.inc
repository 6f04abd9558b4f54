/* The argument of a compaction. The host includes this too. */
typedef struct {
  const unsigned char *mask;
  const long long *counts;
  const void *values;
  void *output;
  long long stride;       /* of the values */
  long long length, span; /* in the mask */
  long long count;        /* of the output */
  long long blocks;
} compact_arguments;
