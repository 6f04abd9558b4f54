/* What the Fourier transforms share with their gradient rule. */
#ifndef WEAVE_OPS_FFT_H
#define WEAVE_OPS_FFT_H

#include "backend/routines/fft.h"
#include "core/ops/ops.h"

/* A node of backend/routines/fft.h, whose input has the right dtype. `length` is the signal's, along the last
 * axis. */
wv_array *wvi_fft(wvi_call call, wvi_fft_kind kind, wv_array *a, int axis_count, int64_t length);

#endif
