/* What the cases of the sorts share. */
#ifndef WEAVE_TESTS_SORT_H
#define WEAVE_TESTS_SORT_H

#include "tests/conformance/twin.h"

/* Row-major elements in scratch memory. Unlike a twin's numbers, they keep a NaN's bits. */
typedef struct {
  wv_dtype dtype;
  wv_dims shape;
  char *bytes;
} host_array;

/* Negative, zero or positive, in the order of wv_sort. */
int compare_values(number a, number b);

host_array sample_bits(wv_dtype dtype, wv_dims shape);

/* The layout is DENSE, REVERSED, OFFSET or STEPPED. */
wv_array *upload_bits(host_array a, layout how);

/* Check wv_sort and wv_argsort, or wv_topk, on sampled bits. */
void check_sort(wv_dtype dtype, wv_dims shape, int axis, layout how);
void check_topk(wv_dtype dtype, wv_dims shape, int axis, int64_t k);

#endif
