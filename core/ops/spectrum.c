/* What goes with a Fourier transform: its frequencies, their order, and windows for its input. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <weave/assemble.h>
#include <weave/fft.h>

#include "core/ops/formula.h"

/* Returns NULL if a vector of real floats can be made so, or else the error. */
static wv_array *check_vector(wvi_call call, int64_t count, wv_dtype dtype) {
  WVI_CHECK_SCOPE(call);
  WVI_REQUIRE(call, wvi_dtype_check(dtype));
  if (wvi_dtypes[dtype].kind != WVI_FLOAT) return wvi_refuse_dtype(call, dtype);
  WVI_REQUIRE(call, wvi_shape_check(1, &count, WV_FLOAT64));
  return NULL;
}

/* 0, 1, 2... in float64. */
static wv_array *places(wvi_call call, int64_t count) {
  return wvi_cast(call, wvi_positions(call, 1, &count), WV_FLOAT64);
}

static wv_array *frequencies(wvi_call call, int64_t count, double spacing, wv_dtype dtype, bool one_sided) {
  WVI_DEFAULT_FLOATS;
  wv_array *error = check_vector(call, count, dtype);
  if (error) return error;
  if (count == 0 || spacing == 0 || !isfinite(spacing))
    return WVI_REFUSE(call, WV_ERR_ARGUMENT, "%" PRId64 " samples that are %g apart have no frequencies",
                      count, spacing);
  wv_array *cycles = places(call, one_sided ? count / 2 + 1 : count);
  if (!one_sided)
    cycles = WHERE(OP2(LESS, cycles, NUM((double)count / 2)), cycles, SUB(cycles, NUM((double)count)));
  return wvi_cast(call, MUL(cycles, NUM(1 / ((double)count * spacing))), dtype);
}

wv_array *wv_fftfreq(wv_scope *s, int64_t count, double spacing, wv_dtype dtype) {
  return frequencies((wvi_call){s, "fftfreq"}, count, spacing, dtype, false);
}

wv_array *wv_rfftfreq(wv_scope *s, int64_t count, double spacing, wv_dtype dtype) {
  return frequencies((wvi_call){s, "rfftfreq"}, count, spacing, dtype, true);
}

static wv_array *shifted(wvi_call call, wv_array *a, const wv_dims *axes, int direction) {
  WVI_CHECK_INPUTS(call, a);
  uint32_t chosen = 0;
  WVI_REQUIRE(call, wvi_axes_mask(axes, a->rank, &chosen));
  wv_array *out = wvi_reshape(call, a, a->rank, wvi_shape(a));
  for (int d = 0; d < a->rank; d++)
    if (chosen >> d & 1) out = wv_roll(call.scope, out, direction * (wvi_shape(a)[d] / 2), d);
  return out;
}

wv_array *wv_fftshift(wv_scope *s, wv_array *a, wv_dims axes) {
  return shifted((wvi_call){s, "fftshift"}, a, &axes, 1);
}

wv_array *wv_ifftshift(wv_scope *s, wv_array *a, wv_dims axes) {
  return shifted((wvi_call){s, "ifftshift"}, a, &axes, -1);
}

/* How far each point of a window is from its middle: exactly 1 at both ends, and 0 for a single point. */
static wv_array *distances(wvi_call call, int64_t count) {
  const double middle = ((double)count - 1) / 2;
  return DIV(OP1(ABS, SUB(places(call, count), NUM(middle))), NUM(count > 1 ? middle : 1));
}

/* constant + first cos(pi x) + second cos(2 pi x), at the distance x. The three add up to 1. */
static wv_array *cosine_window(wvi_call call, int64_t count, wv_dtype dtype, double constant, double first,
                               double second) {
  wv_array *error = check_vector(call, count, dtype);
  if (error) return error;
  if (count == 1) return wvi_full(call, 1, &count, 1, dtype);
  wv_array *angle = MUL(distances(call, count), NUM(M_PI));
  wv_array *window = ADD(NUM(constant), MUL(NUM(first), OP1(COS, angle)));
  if (second != 0) window = ADD(window, MUL(NUM(second), OP1(COS, ADD(angle, angle))));
  return wvi_cast(call, window, dtype);
}

wv_array *wv_hanning(wv_scope *s, int64_t count, wv_dtype dtype) {
  return cosine_window((wvi_call){s, "hanning"}, count, dtype, 0.5, 0.5, 0);
}

wv_array *wv_hamming(wv_scope *s, int64_t count, wv_dtype dtype) {
  return cosine_window((wvi_call){s, "hamming"}, count, dtype, 0.54, 0.46, 0);
}

wv_array *wv_blackman(wv_scope *s, int64_t count, wv_dtype dtype) {
  return cosine_window((wvi_call){s, "blackman"}, count, dtype, 0.42, 0.5, 0.08);
}

wv_array *wv_bartlett(wv_scope *s, int64_t count, wv_dtype dtype) {
  const wvi_call call = {s, "bartlett"};
  wv_array *error = check_vector(call, count, dtype);
  return error ? error : wvi_cast(call, SUB(NUM(1), distances(call, count)), dtype);
}

/* exp(-x) I0(x), for x >= 0: the Bessel function's power series, or its asymptotic series where the terms of
 * that fall below a double's precision before they grow again. */
static double scaled_bessel(double x) {
  const bool large = x > 25;
  double sum = 1, term = 1;
  for (int k = 1; term > 0x1p-54 * sum; k++) {
    term *= large ? (2 * k - 1) * (2 * k - 1) / (8 * k * x) : x * x / (4 * k * k);
    sum += term;
  }
  return large ? sum / (sqrt(2 * M_PI) * sqrt(x)) : sum * exp(-x);
}

/* The series has no fixed length, so the host works it out. */
wv_array *wv_kaiser(wv_scope *s, int64_t count, double beta, wv_dtype dtype) {
  WVI_DEFAULT_FLOATS;
  const wvi_call call = {s, "kaiser"};
  wv_array *error = check_vector(call, count, dtype);
  if (error) return error;
  if (!isfinite(beta)) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "beta is %g", beta);
  if (count < 2) return wvi_full(call, 1, &count, 1, dtype);
  double *values = malloc((size_t)count * sizeof *values);
  if (!values) return wvi_call_failed(call, WVI_NO_HOST_MEMORY());
  const double middle = ((double)count - 1) / 2, peak = scaled_bessel(fabs(beta));
  for (int64_t i = 0; 2 * i < count; i++) {
    const double x = fabs(beta) * (sqrt((double)i * (double)(count - 1 - i)) / middle);
    values[i] = values[count - 1 - i] = scaled_bessel(x) / peak * exp(x - fabs(beta));
  }
  wv_array *window = wv_from_host(s, values, WV_DIMS(count), WV_FLOAT64);
  free(values);
  return wvi_cast(call, window, dtype);
}
