/* The transform of a batch of lines along one axis, in the two ways that the CPU has. */
#ifndef WEAVE_CPU_FFT_LINES_H
#define WEAVE_CPU_FFT_LINES_H

#include "backend/cpu/loops.h"

/* The output may be the input. A real transform's output is dense along its lines. */
typedef struct {
  wvi_fft_kind kind;
  wv_dtype dtype;        /* real */
  size_t length;         /* in complex numbers, as wvi_fft_group takes them */
  wvi_fft_line from, to; /* the first line */
  size_t count;          /* of lines */
  int rank;
  struct {
    size_t size;
    ptrdiff_t from, to; /* strides, in floats or doubles */
  } axes[WV_MAX_DIMS];  /* of the batch */
} wvi_fft_batch;

static inline const wvi_fft_loops *wvi_fft_loops_for(wv_dtype dtype) {
  return &wvi_cpu_loops_in_use()->fft[dtype == WV_FLOAT64];
}

/* The threads that this many elements are worth. */
size_t wvi_fft_workers(size_t elements);

/* A place in a batch, and its offsets. */
typedef struct {
  size_t at[WV_MAX_DIMS];
  ptrdiff_t from, to;
} wvi_fft_cursor;

void wvi_fft_seek(const wvi_fft_batch *batch, size_t line, wvi_fft_cursor *out);

/* Some threads, each with its own scratch memory for a group. */
typedef struct {
  size_t workers;
  char *scratch;
  size_t scratch_bytes; /* for each */
} wvi_fft_team;

static inline size_t wvi_fft_scratch_bytes(const wvi_fft_short_table *table) {
  return wvi_align_up(table->scratch_vectors * wvi_cpu_loops_in_use()->vector_bytes, 64);
}

/* Transforms the lines a group at a time. `whole` is as in wvi_fft_group. */
void wvi_fft_sweep(const wvi_fft_batch *batch, const wvi_fft_short_table *table,
                   const wvi_fft_long_table *whole, const wvi_fft_team *team);

/* With a line in each lane; and a line of 256 numbers or more at a time, with its own parts in the lanes. */
WVI_CHECKED wv_status wvi_fft_short_lines(struct wvi_device *device, const wvi_fft_batch *batch);
WVI_CHECKED wv_status wvi_fft_long_lines(struct wvi_device *device, const wvi_fft_batch *batch);

#endif
