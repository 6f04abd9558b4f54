/* The innermost loops of a Fourier transform. Each lane of a vector holds a line of its own, so the
 * butterflies need no shuffles, and any length vectorises alike. */
#ifndef WEAVE_CPU_FFT_LOOPS_H
#define WEAVE_CPU_FFT_LOOPS_H

#include "backend/cpu/fft/tables.h"
#include "backend/routines/fft.h"

/* Numbers in memory. Distances count floats or doubles. */
typedef struct {
  char *data;
  ptrdiff_t step;      /* from one number to the next */
  ptrdiff_t imaginary; /* from its real part to its imaginary part */
  bool real;           /* there are no imaginary parts: they read as 0, and are not written */
} wvi_fft_line;

/* Lines that are transformed together. The output may be the input. */
typedef struct {
  wvi_fft_kind kind;
  /* A real transform of even length takes its reals in pairs, as half as many complex numbers. */
  const wvi_fft_short_table *table;
  wvi_fft_line from, to;
  size_t lanes;                                                         /* in use */
  ptrdiff_t from_lanes[WVI_FFT_MAX_LANES], to_lanes[WVI_FFT_MAX_LANES]; /* each one's offset */
  /* NULL, or the long line whose columns these are, from `first_column` on: they get its twiddle factors. */
  const wvi_fft_long_table *whole;
  size_t first_column;
  void *scratch; /* aligned to a vector, with room for table->scratch_vectors */
} wvi_fft_group;

typedef struct {
  size_t lanes;
  void (*transform)(const wvi_fft_group *group);
  /* For a long real line, between the transform of its pairs and its spectrum: converts the frequencies k and
   * table->length - k, for k from `first` up to `end`. 0 < k <= table->length / 2. `to` may be `from`. */
  void (*untangle)(const wvi_fft_long_table *table, bool inverse, wvi_fft_line to, wvi_fft_line from,
                   size_t first, size_t end);
} wvi_fft_loops;

#endif
