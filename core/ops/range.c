/* Arrays that are formulas of their own positions. They are computed in int64 or float64, then cast. */
#include <inttypes.h>
#include <math.h>

#include "core/ops/ops.h"

wv_array *wvi_positions(wvi_call call, int rank, const int64_t *shape) {
  return wvi_checked_node(call, WVI_NODE_RANGE, WV_INT64, rank, shape, NULL, 0);
}

static wv_array *real(wvi_call call, double value) { return wvi_number(call, value, WV_FLOAT64); }

/* The whole part of a value, modulo 2^64. */
static uint64_t wrapped(double value) {
  const uint64_t magnitude = (uint64_t)fmod(fabs(value), 0x1p64);
  return value < 0 ? 0 - magnitude : magnitude;
}

/* NumPy truncates the first two values and steps by their difference. */
static uint64_t whole_step(double start, double step) {
  if (start == trunc(start) && step == trunc(step)) return wrapped(step);
  return wrapped(start + step) - wrapped(start);
}

/* 2 if the distance between two numbers overflows, so that they must be halved first; else 1. */
static double room_between(double start, double stop) { return isinf(stop - start) ? 2 : 1; }

/* In wrapping arithmetic. */
static wv_array *integer_range(wvi_call call, uint64_t first, uint64_t step, int64_t length, wv_dtype dtype) {
  wv_array *offset = wvi_positions(call, 1, &length);
  if (step != 1)
    offset = wvi_binary_as(call, WVI_OP_MULTIPLY, WV_INT64, offset, wv_int(call.scope, (int64_t)step));
  return wvi_cast(call, wvi_binary_as(call, WVI_OP_ADD, WV_INT64, offset, wv_int(call.scope, (int64_t)first)),
                  dtype);
}

wv_array *wv_arange_int(wv_scope *s, int64_t start, int64_t stop, int64_t step, wv_dtype dtype) {
  const wvi_call call = {s, "arange_int"};
  WVI_CHECK_SCOPE(call);
  WVI_REQUIRE(call, wvi_dtype_check(dtype));
  if (step == 0) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "the step is 0");
  const uint64_t span = step > 0 ? (uint64_t)stop - (uint64_t)start : (uint64_t)start - (uint64_t)stop;
  const bool empty = step > 0 ? stop <= start : stop >= start;
  const uint64_t length = empty ? 0 : (span - 1) / (step > 0 ? (uint64_t)step : 0 - (uint64_t)step) + 1;
  if (length >> 60)
    return WVI_REFUSE(call, WV_ERR_SHAPE,
                      "from %" PRId64 " to %" PRId64 " in steps of %" PRId64 " is too large: %" PRIu64
                      " elements",
                      start, stop, step, length);
  return integer_range(call, (uint64_t)start, (uint64_t)step, (int64_t)length, dtype);
}

wv_array *wv_arange(wv_scope *s, double start, double stop, double step, wv_dtype dtype) {
  WVI_DEFAULT_FLOATS;
  const wvi_call call = {s, "arange"};
  WVI_CHECK_SCOPE(call);
  WVI_REQUIRE(call, wvi_dtype_check(dtype));
  if (!isfinite(start) || !isfinite(stop) || !isfinite(step) || step == 0)
    return WVI_REFUSE(call, WV_ERR_ARGUMENT, "cannot go from %g to %g in steps of %g", start, stop, step);
  const bool empty = step > 0 ? stop <= start : stop >= start;
  const double room = room_between(start, stop);
  const double length = empty ? 0 : fmax(1, ceil((stop / room - start / room) / step * room));
  if (length >= 0x1p60)
    return WVI_REFUSE(call, WV_ERR_SHAPE, "from %g to %g in steps of %g is too large: %g elements", start,
                      stop, step, length);
  if (!wvi_is_inexact(dtype)) {
    if (fabs(start) >= 0x1p53 || fabs(stop) >= 0x1p53)
      return WVI_REFUSE(call, WV_ERR_ARGUMENT,
                        "a double may have rounded a bound as large as %g; use wv_arange_int",
                        fabs(start) > fabs(stop) ? start : stop);
    return integer_range(call, wrapped(start), whole_step(start, step), (int64_t)length, dtype);
  }
  wv_array *index = wvi_positions(call, 1, (int64_t[]){(int64_t)length});
  wv_array *offset = wvi_binary_as(call, WVI_OP_MULTIPLY, WV_FLOAT64, index, real(call, step / room));
  wv_array *values = wvi_binary(call, WVI_OP_ADD, offset, real(call, start / room));
  return wvi_cast(call, wvi_binary(call, WVI_OP_MULTIPLY, values, real(call, room)), dtype);
}

wv_array *wv_linspace(wv_scope *s, double start, double stop, int64_t count, wv_dtype dtype) {
  WVI_DEFAULT_FLOATS;
  const wvi_call call = {s, "linspace"};
  WVI_CHECK_SCOPE(call);
  WVI_REQUIRE(call, wvi_dtype_check(dtype));
  if (!isfinite(start) || !isfinite(stop))
    return WVI_REFUSE(call, WV_ERR_ARGUMENT, "cannot go from %g to %g", start, stop);
  WVI_REQUIRE(call, wvi_shape_check(1, &count, dtype));
  if (count < 2)
    return wvi_full(call, 1, &count, wvi_is_inexact(dtype) || dtype == WV_BOOL ? start : floor(start), dtype);

  /* The last value is -0 + stop. Choosing between the product and the sum also keeps the two from being
   * contracted, which would make the middle of (-1, 1) not quite 0. */
  const double room = room_between(start, stop);
  wv_array *index = wvi_positions(call, 1, &count);
  wv_array *last = wvi_binary(call, WVI_OP_EQUAL, index, wv_int(s, count - 1));
  wv_array *offset = wvi_binary(call, WVI_OP_MULTIPLY, index,
                                real(call, (stop / room - start / room) / (double)(count - 1)));
  wv_array *values = wvi_binary(call, WVI_OP_ADD, wvi_where(call, last, real(call, -0.0), offset),
                                wvi_where(call, last, real(call, stop / room), real(call, start / room)));
  values = wvi_binary(call, WVI_OP_MULTIPLY, values, real(call, room));
  if (!wvi_is_inexact(dtype) && dtype != WV_BOOL) values = wvi_unary(call, WVI_OP_FLOOR, values);
  return wvi_cast(call, values, dtype);
}

wv_array *wv_eye(wv_scope *s, int64_t rows, int64_t columns, int64_t diagonal, wv_dtype dtype) {
  const wvi_call call = {s, "eye"};
  WVI_CHECK_SCOPE(call);
  WVI_REQUIRE(call, wvi_dtype_check(dtype));
  WVI_REQUIRE(call, wvi_shape_check(2, (int64_t[]){rows, columns}, dtype));
  /* A sum that wraps is negative, and so matches no column. */
  wv_array *hit =
      wvi_binary(call, WVI_OP_ADD, wvi_positions(call, 2, (int64_t[]){rows, 1}), wv_int(s, diagonal));
  return wvi_cast(call, wvi_binary(call, WVI_OP_EQUAL, hit, wvi_positions(call, 1, &columns)), dtype);
}
