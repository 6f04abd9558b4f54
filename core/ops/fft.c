/* The Fourier transforms. The routine works on the last axes, so views move the chosen ones there and back.
 */
#include "core/ops/fft.h"

#include <inttypes.h>
#include <weave/assemble.h>
#include <weave/fft.h>

#include "core/ops/formula.h"

/* The axes of a transform in the caller's order, and the signal's length on each. */
typedef struct {
  int count;
  int axes[WV_MAX_DIMS];
  int64_t lengths[WV_MAX_DIMS];
} signal_axes;

static bool is_real(wvi_fft_kind kind) {
  return kind == WVI_FFT_REAL_FORWARD || kind == WVI_FFT_REAL_INVERSE;
}

static wv_dtype complex_of(wv_dtype dtype) {
  return wvi_dtypes[dtype].real == WV_FLOAT64 ? WV_COMPLEX128 : WV_COMPLEX64;
}

wv_array *wvi_fft(wvi_call call, wvi_fft_kind kind, wv_array *a, int axis_count, int64_t length) {
  if (wvi_is_error(a)) return a;
  wv_dims shape = wv_shape(a);
  shape.at[shape.n - 1] = kind == WVI_FFT_REAL_FORWARD ? length / 2 + 1 : length;
  const wv_dtype dtype = kind == WVI_FFT_REAL_INVERSE ? wvi_dtypes[a->dtype].real : complex_of(a->dtype);
  wvi_fft_params *params = wvi_params_create(sizeof *params, call.name);
  if (params) params->kind = kind, params->axis_count = axis_count;
  return wvi_routine_node(call, &wvi_fft_primitive, 0, (wvi_params *)params, dtype, shape.n, shape.at, &a, 1);
}

static wv_status find_axes(const wv_array *a, wvi_fft_kind kind, const wv_dims *sizes, const wv_dims *axes,
                           signal_axes *out) {
  uint32_t chosen = 0;
  WVI_TRY(wvi_axes_mask(axes, a->rank, &chosen));
  out->count = axes->n >= 0 ? axes->n : sizes->n > 0 && sizes->n < a->rank ? sizes->n : a->rank;
  if (sizes->n != 0 && sizes->n != out->count)
    return WVI_FAIL(WV_ERR_ARGUMENT, "%d sizes do not go with %d axes of shape %s", sizes->n, out->count,
                    WVI_SHAPE_TEXT(a));
  if (out->count == 0 && is_real(kind))
    return WVI_FAIL(WV_ERR_ARGUMENT, "a real transform needs an axis of shape %s", WVI_SHAPE_TEXT(a));
  for (int i = 0; i < out->count; i++) {
    const int axis = axes->n < 0 ? a->rank - out->count + i : (int)(axes->at[i] + a->rank) % a->rank;
    const int64_t size = wvi_shape(a)[axis];
    const bool halved = kind == WVI_FFT_REAL_INVERSE && i == out->count - 1;
    const int64_t length = sizes->n && sizes->at[i] != -1 ? sizes->at[i] : halved ? 2 * (size - 1) : size;
    const bool is_implied = halved && (!sizes->n || sizes->at[i] == -1);
    if (length < 1)
      return WVI_FAIL(WV_ERR_SHAPE, "cannot transform %" PRId64 " points along axis %d of shape %s%s", length,
                      axis, WVI_SHAPE_TEXT(a),
                      is_implied ? ": m values give 2 (m - 1) points unless a size is given" : "");
    out->axes[i] = axis;
    out->lengths[i] = length;
  }
  return WV_OK;
}

/* a with the ends of its axes cut off or padded with zeros, to give this shape. */
static wv_array *resized(wvi_call call, wv_array *a, const wv_dims *shape) {
  if (wvi_is_error(a)) return a;
  WVI_REQUIRE(call, wvi_shape_check(shape->n, shape->at, complex_of(a->dtype)));
  wvi_region kept;
  wvi_whole_region(a, &kept);
  wv_dims padding = {.n = a->rank};
  for (int d = 0; d < a->rank; d++) {
    if (shape->at[d] < kept.shape[d]) kept.shape[d] = shape->at[d];
    padding.at[d] = shape->at[d] - kept.shape[d];
  }
  if (!wvi_has_shape(a, kept.rank, kept.shape)) a = wvi_view(call, a, &kept);
  return wvi_has_shape(a, shape->n, shape->at) ? a : wv_pad(call.scope, a, WV_DIMS(0), padding, NUM(0));
}

/* One routine over the axes in a mask, in their order, and then `last`, on which the signal has `length`. */
static wv_array *over_axes(wvi_call call, wvi_fft_kind kind, wv_array *a, uint32_t others, int last,
                           int64_t length) {
  if (wvi_is_error(a)) return a;
  wv_dims there = {0}, back = {.n = a->rank};
  for (uint32_t chosen = 0; chosen < 2; chosen++)
    for (int d = 0; d < a->rank; d++)
      if (d != last && (others >> d & 1) == chosen) there.at[there.n++] = d;
  there.at[there.n++] = last;
  bool moves = false;
  for (int d = 0; d < there.n; d++) back.at[there.at[d]] = d, moves |= there.at[d] != d;
  a = wvi_fft(call, kind, moves ? wv_transpose(call.scope, a, there) : a, __builtin_popcount(others) + 1,
              length);
  return moves ? wv_transpose(call.scope, a, back) : a;
}

static int highest_of(uint32_t mask) { return 31 - __builtin_clz(mask); }

/* Takes from a mask the axes that go into one routine beside its last. */
static uint32_t take_others(uint32_t *mask) {
  uint32_t taken = 0;
  for (int i = 1; i < WVI_MAX_FFT_AXES && *mask; i++) {
    taken |= 1u << highest_of(*mask);
    *mask &= ~taken;
  }
  return taken;
}

static wv_array *complex_transform(wvi_call call, wvi_fft_kind kind, wv_array *a, uint32_t mask) {
  while (mask && !wvi_is_error(a)) {
    const int last = highest_of(mask);
    mask ^= 1u << last;
    a = over_axes(call, kind, a, take_others(&mask), last, wvi_shape(a)[last]);
  }
  return a;
}

/* An axis of length 1 is its own transform, and is left out. */
static wv_array *unscaled(wvi_call call, wvi_fft_kind kind, wv_array *a, const signal_axes *over) {
  const wv_dtype spectrum = complex_of(a->dtype);
  wv_dims shape = wv_shape(a);
  uint32_t mask = 0;
  for (int i = 0; i < over->count; i++) {
    shape.at[over->axes[i]] = over->lengths[i];
    if (over->lengths[i] > 1) mask |= 1u << over->axes[i];
  }
  const int last = is_real(kind) ? over->axes[over->count - 1] : 0;
  const int64_t length = is_real(kind) ? shape.at[last] : 1;
  const bool forward = kind == WVI_FFT_FORWARD || kind == WVI_FFT_REAL_FORWARD;
  if (length == 1) {
    a = resized(call, wvi_cast(call, a, spectrum), &shape);
    a = mask ? complex_transform(call, forward ? WVI_FFT_FORWARD : WVI_FFT_INVERSE, a, mask)
             : wvi_reshape(call, a, shape.n, shape.at);
    return kind == WVI_FFT_REAL_INVERSE ? OP1(REAL, a) : a;
  }
  mask ^= 1u << last;
  const uint32_t others = take_others(&mask);
  if (forward) {
    a = resized(call, wvi_cast(call, a, wvi_dtypes[spectrum].real), &shape);
    return complex_transform(call, WVI_FFT_FORWARD, over_axes(call, kind, a, others, last, length), mask);
  }
  shape.at[last] = length / 2 + 1;
  a = complex_transform(call, WVI_FFT_INVERSE, resized(call, wvi_cast(call, a, spectrum), &shape), mask);
  return over_axes(call, kind, a, others, last, length);
}

enum { SCALED = 1, CONJUGATES_INPUT = 2, CONJUGATES_OUTPUT = 4 };

static wv_array *transform(wvi_call call, wvi_fft_kind kind, int steps, wv_array *a, const wv_dims *sizes,
                           const wv_dims *axes) {
  WVI_DEFAULT_FLOATS;
  WVI_CHECK_INPUTS(call, a);
  if (kind == WVI_FFT_REAL_FORWARD && wvi_is_complex(a->dtype)) return wvi_refuse_dtype(call, a->dtype);
  signal_axes over;
  WVI_REQUIRE(call, find_axes(a, kind, sizes, axes, &over));
  if (steps & CONJUGATES_INPUT && wvi_is_complex(a->dtype)) a = OP1(CONJUGATE, a);
  if (wvi_is_error(a)) return a;
  a = unscaled(call, kind, a, &over);
  if (steps & CONJUGATES_OUTPUT) a = OP1(CONJUGATE, a);
  double points = 1;
  for (int i = 0; i < over.count; i++) points *= (double)over.lengths[i];
  return steps & SCALED && points > 1 ? MUL(a, NUM(1 / points)) : a;
}

wv_array *wv_fft(wv_scope *s, wv_array *a, wv_dims sizes, wv_dims axes) {
  return transform((wvi_call){s, "fft"}, WVI_FFT_FORWARD, 0, a, &sizes, &axes);
}

wv_array *wv_ifft(wv_scope *s, wv_array *a, wv_dims sizes, wv_dims axes) {
  return transform((wvi_call){s, "ifft"}, WVI_FFT_INVERSE, SCALED, a, &sizes, &axes);
}

wv_array *wv_rfft(wv_scope *s, wv_array *a, wv_dims sizes, wv_dims axes) {
  return transform((wvi_call){s, "rfft"}, WVI_FFT_REAL_FORWARD, 0, a, &sizes, &axes);
}

wv_array *wv_irfft(wv_scope *s, wv_array *a, wv_dims sizes, wv_dims axes) {
  return transform((wvi_call){s, "irfft"}, WVI_FFT_REAL_INVERSE, SCALED, a, &sizes, &axes);
}

wv_array *wv_hfft(wv_scope *s, wv_array *a, wv_dims sizes, wv_dims axes) {
  return transform((wvi_call){s, "hfft"}, WVI_FFT_REAL_INVERSE, CONJUGATES_INPUT, a, &sizes, &axes);
}

wv_array *wv_ihfft(wv_scope *s, wv_array *a, wv_dims sizes, wv_dims axes) {
  return transform((wvi_call){s, "ihfft"}, WVI_FFT_REAL_FORWARD, SCALED | CONJUGATES_OUTPUT, a, &sizes,
                   &axes);
}
