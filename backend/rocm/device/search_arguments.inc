/* The argument of the search's kernels. The host includes this too. */
typedef struct {
  const void *sorted, *values;
  void *keys;
  long long *output;
  unsigned long long infinity, flip;
  long long sorted_strides[2], value_strides[2];
  long long rows, length; /* of the sorted elements */
  long long columns;      /* of the values */
  long long work;         /* all the values, or all the keys */
  long long threads;      /* in the grid */
  long long tree_keys, leaf_step;
  int levels, right;
} search_arguments;
