/* Random normal inputs. An element is a function of a seed and its index, so the host can work out any
 * result without keeping a copy of the inputs. */
#ifndef WEAVE_BENCH_DATA_H
#define WEAVE_BENCH_DATA_H

#include <weave/weave.h>

/* An endless sequence of int8, uint8, int32 or any inexact dtype. int8 has a deviation of 20, and uint8 the
 * same bits; int32 has one of 100,000, and the others of 1. */
typedef struct {
  wv_dtype dtype;
  uint32_t seed;
} bench_data;

/* One element, exactly as stored. The parts of complex element i are at 2i and 2i + 1. */
double bench_value(bench_data data, int64_t index);

/* The first elements of data as an array of s. */
wv_array *bench_upload(wv_scope *s, bench_data data, wv_dims shape);

/* The first elements of data in host memory. */
void bench_fill(void *memory, bench_data data, int64_t count);

/* An element of a result in host memory: int8, int64, a real float, or the sum of a complex128's parts. */
double bench_decode(const void *memory, wv_dtype dtype, int64_t index);

/* Scrambles the bits of x. */
uint64_t bench_hash(uint64_t x);

/* What a reduction folds into one result: the indices start + i * stride + j * group_stride, for i below
 * count and j below groups. */
typedef struct {
  int64_t start, count, stride, groups, group_stride;
} bench_region;

static inline bench_region bench_line(int64_t start, int64_t count, int64_t stride) {
  return (bench_region){start, count, stride, 1, 0};
}

typedef struct {
  int64_t count, argmax; /* argmax is the first maximum's place in the region */
  double sum, sum_of_squares, sum_of_exps, max;
} bench_summary;

/* Folds a region in double precision. Recent answers are remembered. */
bench_summary bench_summarize(bench_data data, bench_region region);

#endif
