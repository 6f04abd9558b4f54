/* A point of the sweep: one op on one view of a pool of random data. */
#ifndef WEAVE_BENCH_POINT_H
#define WEAVE_BENCH_POINT_H

#include "data.h"
#include "workloads.h"

typedef enum { BENCH_SUM, BENCH_MAX, BENCH_ARGMAX, BENCH_SOFTMAX, BENCH_NEGATIVE, BENCH_PERMUTE } bench_op;

enum { BENCH_BOTH_AXES = -1 };

typedef struct {
  /* Its place in the output. Joined by slashes they are its name: reduce/sum/float32/axis0/n=33. */
  char section[16], row[48], column[24];
  bench_op op;
  wv_dtype dtype;
  /* The input is pool[start:] as this shape, which has two axes unless the op is BENCH_PERMUTE... */
  int64_t start;
  wv_dims shape;
  int64_t skipped; /* ...without this many columns at the start of each row */
  int axis;        /* for the reductions and softmax; a sum may have BENCH_BOTH_AXES */
  wv_dims order;   /* for BENCH_PERMUTE */
  bool tenfold;    /* the point before it is the same at a tenth of the size */
} bench_point;

/* Every point, in the order of the output. The list lasts until the next call. */
const bench_point *bench_sweep_points(bench_size size, size_t *count);

/* The data of the point's pool. */
bench_data bench_point_data(const bench_point *point);

/* pool[start:] as the point's shape. */
wv_array *bench_point_input(wv_scope *s, const bench_point *point, wv_array *pool);

/* The op on that input, not yet computed. */
wv_array *bench_point_result(wv_scope *s, const bench_point *point, wv_array *input);

/* Computes and checks a result. Returns NULL, or what is wrong, valid until the next check. */
const char *bench_point_check(const bench_point *point, wv_array *result);

/* The input read once and the result written once, even where a row is too long to stay on the chip. */
int64_t bench_point_bytes(const bench_point *point);

#endif
