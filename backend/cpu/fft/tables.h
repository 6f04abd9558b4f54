/* The constants of a Fourier transform of one length and precision, and a cache of them. Complex numbers are
 * pairs of that precision. w(n) is exp(-2 pi i / n). */
#ifndef WEAVE_CPU_FFT_TABLES_H
#define WEAVE_CPU_FFT_TABLES_H

#include <stddef.h>

#include "backend/kernel/dtype.h"

#define WVI_FFT_MAX_LANES 16

/* A butterfly of a larger prime costs more than Bluestein's algorithm does. */
#define WVI_FFT_MAX_RADIX 61

/* Lanes of lines up to this length fit a few megabytes. Longer ones are split into rows and columns. */
#define WVI_FFT_MAX_SHORT 32768

typedef struct {
  double re, im;
} wvi_fft_number;

static inline wvi_fft_number wvi_fft_product(wvi_fft_number a, wvi_fft_number b) {
  return (wvi_fft_number){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/* One stage of Cooley and Tukey's decimation in time, which joins `radix` transforms of length `span`. */
typedef struct {
  size_t radix, span;
  const void *roots;    /* w(radix)^q for q below radix */
  const void *twiddles; /* w(radix span)^(j q), for each j below span, and in it each q from 1 */
} wvi_fft_stage;

/* For a line that is transformed in one lane. If its length has a large prime factor, the stages have a
 * longer one, and compute Bluestein's convolution. */
typedef struct {
  size_t length, padded_length, scratch_vectors;
  int stage_count;
  wvi_fft_stage stages[24];
  const uint32_t *places; /* where the first stage wants each element; padded_length keeps its place */
  const void *halves;     /* w(2 length)^k up to length / 2, for a real line of twice the length */
  const void *chirp;      /* NULL, or w(2 length)^(j j) */
  const void *filter;     /* the transform of the chirp's conjugate, over padded_length */
} wvi_fft_short_table;

/* For a line that is seen as a row-major matrix, whose columns and then rows fill the lanes: the four-step
 * algorithm. Its size grows with the square root of the length. */
typedef struct {
  size_t length;
  size_t rows; /* 0 if no divisor of the length will do */
  int fine_bits;
  const wvi_fft_number *coarse, *fine; /* see wvi_fft_root */
  /* Each of these is WVI_FFT_MAX_LANES real parts, by lane, and then as many imaginary parts. */
  const void *half_steps; /* w(2 length)^lane */
  const void *twiddles;   /* w(length)^(row lane), for each row */
} wvi_fft_long_table;

/* w(2 length)^power, for a power below 2 length. */
static inline wvi_fft_number wvi_fft_root(const wvi_fft_long_table *table, size_t power) {
  return wvi_fft_product(table->coarse[power >> table->fine_bits],
                         table->fine[power & (((size_t)1 << table->fine_bits) - 1)]);
}

/* The least length of at least 2 n - 1 that has no prime factor above 5. */
size_t wvi_fft_convolution_length(size_t n);

/* These give a table from the cache, or make it; NULL if the host has no memory. The dtype is real. */
const wvi_fft_short_table *wvi_fft_short_table_for(size_t length, wv_dtype dtype);
const wvi_fft_long_table *wvi_fft_long_table_for(size_t length, wv_dtype dtype);

/* Once for each table that they gave. Accepts NULL. */
void wvi_fft_table_release(const void *table);

#endif
