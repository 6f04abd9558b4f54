/* A discrete Fourier transform over the last axes of its one input, with no scaling. The other axes are a
 * batch. Input and output have one precision, and every length is 2 or more. */
#ifndef WEAVE_ROUTINES_FFT_H
#define WEAVE_ROUTINES_FFT_H

#include "backend/kernel/dtype.h"
#include "backend/routine.h"

/* The vendors' libraries take no more. */
#define WVI_MAX_FFT_AXES 3

typedef enum {
  WVI_FFT_FORWARD,
  WVI_FFT_INVERSE,
  WVI_FFT_REAL_FORWARD, /* n reals along the last axis give n / 2 + 1 frequencies */
  WVI_FFT_REAL_INVERSE  /* and back; what breaks the Hermitian symmetry of its input is ignored */
} wvi_fft_kind;

typedef struct {
  wvi_params base;
  wvi_fft_kind kind;
  int axis_count;
} wvi_fft_params;

extern const wvi_primitive wvi_fft_primitive;
wvi_routine_function wvi_cpu_fft, wvi_gpu_fft;

#endif
