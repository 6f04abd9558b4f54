/* Random numbers as formulas of the generator's bits. No product here feeds a sum, which some devices would
 * contract and others not. */
#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "backend/kernel/scalar.h"
#include "core/ops/index.h"
#include "core/ops/mixed.h"
#include "core/ops/promote.h"
#include "core/ops/rows.h"
#include "core/ops/search.h"

static wv_array *word(wvi_call call, uint64_t value) {
  wv_array *out = wvi_number(call, 0, WV_UINT64);
  if (!wvi_is_error(out)) out->constant.u64 = value;
  return out;
}

static wv_array *with_word(wvi_call call, wvi_op op, wv_array *a, uint64_t value) {
  return wvi_binary_as(call, op, WV_UINT64, a, word(call, value));
}

static wv_array *times(wvi_call call, wv_array *a, double factor) {
  return wvi_binary(call, WVI_OP_MULTIPLY, a, wv_float(call.scope, factor));
}

static wv_status check_key(const wv_array *key) {
  if (key->dtype != WV_UINT64)
    return WVI_FAIL(WV_ERR_DTYPE, "a key is uint64, not %s", wv_dtype_name(key->dtype));
  return key->rank ? WVI_FAIL(WV_ERR_SHAPE, "a key has no axes, not shape %s", WVI_SHAPE_TEXT(key)) : WV_OK;
}

wv_array *wv_random_key(wv_scope *s, uint64_t seed) {
  const wvi_call call = {s, "random_key"};
  WVI_CHECK_SCOPE(call);
  return word(call, seed);
}

/* Keys take their counters from the top, and values from the bottom. A constant key gives a constant, so that
 * a loop which splits its key builds no chain. */
static wv_array *derive(wvi_call call, wv_array *key, uint64_t data) {
  WVI_CHECK_INPUTS(call, key);
  WVI_REQUIRE(call, check_key(key));
  if (key->kind == WVI_NODE_CONSTANT) return word(call, op_threefry_u64(key->constant.u64, ~data));
  return with_word(call, WVI_OP_THREEFRY, key, ~data);
}

wv_array *wv_random_fold_in(wv_scope *s, wv_array *key, uint64_t data) {
  return derive((wvi_call){s, "random_fold_in"}, key, data);
}

wv_status wv_random_split(wv_scope *s, wv_array *key, size_t count, wv_array **keys) {
  const wvi_call call = {s, "random_split"};
  wv_array *error = wvi_op_check(s, call.name, &key, 1);
  if (!error && !keys && count) error = WVI_REFUSE(call, WV_ERR_ARGUMENT, "the list for the keys is NULL");
  for (size_t i = 0; !error && keys && i < count; i++) {
    keys[i] = derive(call, key, i);
    if (wvi_is_error(keys[i])) error = keys[i];
  }
  return wvi_report_list(error, count, keys);
}

/* A uint64 for each element. An op that needs a second one takes the counters from 2^62 on. */
static wv_array *draw(wvi_call call, wv_array *key, int rank, const int64_t *shape, bool second) {
  WVI_CHECK_INPUTS(call, key);
  WVI_REQUIRE(call, check_key(key));
  wv_array *counters = wvi_positions(call, rank, shape);
  if (second) counters = with_word(call, WVI_OP_BITWISE_OR, counters, UINT64_C(1) << 62);
  return wvi_binary_as(call, WVI_OP_THREEFRY, WV_UINT64, key, counters);
}

/* The top `count` bits as a fraction in [0, 1), or with the last of them set, in (0, 1). Narrow integers
 * convert faster. */
static wv_array *fraction(wvi_call call, wv_array *bits, int count, bool odd, wv_dtype dtype) {
  wv_array *top = with_word(call, WVI_OP_RIGHT_SHIFT, bits, (uint64_t)(64 - count));
  top = wvi_cast(call, top, count < 32 ? WV_INT32 : WV_INT64);
  if (odd) top = wvi_binary(call, WVI_OP_BITWISE_OR, top, wv_int(call.scope, 1));
  return times(call, wvi_cast(call, top, dtype), ldexp(1, -count));
}

static int precision_of(wv_dtype dtype) {
  return dtype == WV_BFLOAT16 ? 8 : dtype == WV_FLOAT16 ? 11 : dtype == WV_FLOAT32 ? 24 : 53;
}

static wv_status check_kind(wv_dtype dtype, wvi_kind kind, wvi_kind other_kind) {
  WVI_TRY(wvi_dtype_check(dtype));
  if (wvi_dtypes[dtype].kind == kind || wvi_dtypes[dtype].kind == other_kind) return WV_OK;
  return WVI_FAIL(WV_ERR_DTYPE, "not defined for %s", wv_dtype_name(dtype));
}

wv_array *wv_random_bits(wv_scope *s, wv_array *key, wv_dims shape, wv_dtype dtype) {
  const wvi_call call = {s, "random_bits"};
  WVI_CHECK_INPUTS(call, key);
  WVI_REQUIRE(call, check_kind(dtype, WVI_UNSIGNED, WVI_UNSIGNED));
  return wvi_cast(call, draw(call, key, shape.n, shape.at, false), dtype);
}

static double rounded_to(double value, wv_dtype dtype) {
  return wvi_scalar_cast(wvi_scalar_cast((wvi_scalar){.f64 = value}, WV_FLOAT64, dtype), dtype, WV_FLOAT64)
      .f64;
}

wv_array *wv_random_uniform(wv_scope *s, wv_array *key, double low, double high, wv_dims shape,
                            wv_dtype dtype) {
  WVI_DEFAULT_FLOATS;
  const wvi_call call = {s, "random_uniform"};
  WVI_CHECK_INPUTS(call, key);
  WVI_REQUIRE(call, check_kind(dtype, WVI_FLOAT, WVI_FLOAT));
  const wv_dtype working = wvi_working(dtype);
  const double from = rounded_to(low, dtype), to = rounded_to(high, dtype);
  /* Ends whose distance overflows are halved first. */
  const double room = isinf(rounded_to(to - from, working)) ? 2 : 1,
               span = rounded_to(to / room - from / room, working);
  if (!(from <= to) || !isfinite(span))
    return WVI_REFUSE(call, WV_ERR_ARGUMENT, "cannot draw %s from %g up to %g", wv_dtype_name(dtype), low,
                      high);
  wv_array *unit =
      fraction(call, draw(call, key, shape.n, shape.at, false), precision_of(dtype), false, working);
  /* The absolute value changes nothing but keeps the product from the sum. */
  wv_array *offset = wvi_unary(call, WVI_OP_ABS, times(call, unit, span));
  wv_array *value = wvi_cast(
      call, times(call, wvi_binary(call, WVI_OP_ADD, offset, wv_float(s, from / room)), room), dtype);
  /* Rounding gives each end half a share, so what reaches the upper one goes to the lower. */
  return wvi_where(call, wvi_binary(call, WVI_OP_LESS, value, wv_float(s, to)), value, wv_float(s, from));
}

/* Box and Muller's: a radius from an exponential variable, times the sine of a uniform angle. */
wv_array *wv_random_normal(wv_scope *s, wv_array *key, wv_dims shape, wv_dtype dtype) {
  const wvi_call call = {s, "random_normal"};
  WVI_CHECK_INPUTS(call, key);
  WVI_REQUIRE(call, check_kind(dtype, WVI_FLOAT, WVI_FLOAT));
  const wv_dtype working = wvi_working(dtype);
  const bool wide = working == WV_FLOAT64;
  wv_array *bits = draw(call, key, shape.n, shape.at, false);
  wv_array *logarithm =
      wvi_unary_as(call, WVI_OP_PLAIN_LOG, working, fraction(call, bits, wide ? 63 : 31, true, working));
  wv_array *radius = wvi_unary(call, WVI_OP_SQRT, times(call, logarithm, -2));
  wv_array *turn =
      wvi_cast(call, wide ? draw(call, key, shape.n, shape.at, true) : bits, wide ? WV_INT64 : WV_INT32);
  wv_array *angle = times(call, wvi_cast(call, turn, working), ldexp(M_PI, wide ? -64 : -32));
  return wvi_cast(
      call, wvi_binary(call, WVI_OP_MULTIPLY, radius, wvi_unary_as(call, WVI_OP_PLAIN_SIN, working, angle)),
      dtype);
}

static wv_array *upper_half(wvi_call call, wv_array *a) { return with_word(call, WVI_OP_RIGHT_SHIFT, a, 32); }
static wv_array *lower_half(wvi_call call, wv_array *a) {
  return with_word(call, WVI_OP_BITWISE_AND, a, UINT32_MAX);
}

/* a * factor + addend, which does not overflow if all three have 32 bits. */
static wv_array *multiply_add(wvi_call call, wv_array *a, uint64_t factor, wv_array *addend) {
  return wvi_binary(call, WVI_OP_ADD, with_word(call, WVI_OP_MULTIPLY, a, factor), addend);
}

/* The upper 64 bits of a product. */
static wv_array *multiply_high(wvi_call call, wv_array *a, uint64_t b) {
  wv_array *a_low = lower_half(call, a), *a_high = upper_half(call, a);
  wv_array *lowest = with_word(call, WVI_OP_MULTIPLY, a_low, b & UINT32_MAX);
  wv_array *middle = multiply_add(call, a_high, b & UINT32_MAX, upper_half(call, lowest));
  if (b <= UINT32_MAX) return upper_half(call, middle);
  wv_array *across = multiply_add(call, a_low, b >> 32, lower_half(call, middle));
  return wvi_binary(call, WVI_OP_ADD, multiply_add(call, a_high, b >> 32, upper_half(call, middle)),
                    upper_half(call, across));
}

/* The whole part of the span times a fraction of 64 bits, or of 128 for a wide span: no value is likelier
 * than another by more than 2^-32 of its probability. */
wv_array *wv_random_randint(wv_scope *s, wv_array *key, int64_t low, int64_t high, wv_dims shape,
                            wv_dtype dtype) {
  const wvi_call call = {s, "random_randint"};
  WVI_CHECK_INPUTS(call, key);
  WVI_REQUIRE(call, check_kind(dtype, WVI_SIGNED, WVI_UNSIGNED));
  if (low >= high || !wvi_integer_fits(low, dtype) || !wvi_integer_fits(high - 1, dtype))
    return WVI_REFUSE(call, WV_ERR_ARGUMENT, "cannot draw %s from %" PRId64 " up to %" PRId64,
                      wv_dtype_name(dtype), low, high);
  const uint64_t span = (uint64_t)high - (uint64_t)low;
  wv_array *bits = draw(call, key, shape.n, shape.at, false), *offset = multiply_high(call, bits, span);
  if (span > UINT32_MAX) {
    wv_array *finer = multiply_high(call, draw(call, key, shape.n, shape.at, true), span);
    wv_array *carry = wvi_binary(call, WVI_OP_LESS, multiply_add(call, bits, span, finer), finer);
    offset = wvi_binary(call, WVI_OP_ADD, offset, carry);
  }
  return wvi_cast(call, with_word(call, WVI_OP_ADD, offset, (uint64_t)low), dtype);
}

wv_array *wv_random_bernoulli(wv_scope *s, wv_array *key, wv_array *probability, wv_dims shape) {
  const wvi_call call = {s, "random_bernoulli"};
  WVI_CHECK_INPUTS(call, key, probability);
  if (wvi_is_complex(probability->dtype)) return wvi_refuse_dtype(call, probability->dtype);
  const wv_dtype working = wvi_working(probability->dtype);
  const int precision = precision_of(working), rest = working == WV_FLOAT64 ? 64 - precision : precision;
  wv_array *bits = draw(call, key, shape.n, shape.at, false);
  if (wvi_is_error(bits)) return bits;
  /* The fraction has more bits than a float holds, so its first ones are taken off the probability. */
  wv_array *first = fraction(call, bits, precision, false, working);
  wv_array *others =
      fraction(call, with_word(call, WVI_OP_LEFT_SHIFT, bits, (uint64_t)precision), rest, false, working);
  wv_array *left = wvi_binary_as(call, WVI_OP_SUBTRACT, working,
                                 wvi_broadcast(call, probability, shape.n, shape.at), first);
  if (wvi_is_exact_scalar(probability) && wvi_is_inexact(probability->dtype)) {
    WVI_DEFAULT_FLOATS;
    const double exact = probability->constant.f64;
    left = wvi_binary(call, WVI_OP_ADD, left,
                      wv_float(s, fabs(exact) <= 1 ? exact - rounded_to(exact, working) : 0));
  }
  return wvi_binary(call, WVI_OP_LESS, times(call, others, ldexp(1, -precision)), left);
}

/* -log u, for a uniform u. The very smallest decide whether an unlikely class is ever drawn, and float32 has
 * too few values of u for them. There it is 1 - u, from the bits that follow. */
static wv_array *exponential(wvi_call call, wv_array *bits, wv_dtype dtype) {
  enum { LEADING_ONES = 20 };
  wv_array *unit = fraction(call, bits, precision_of(dtype), true, dtype);
  wv_array *usual = wvi_unary(call, WVI_OP_NEGATIVE, wvi_unary_as(call, WVI_OP_PLAIN_LOG, dtype, unit));
  if (dtype == WV_FLOAT64) return usual;
  wv_array *following =
      with_word(call, WVI_OP_LEFT_SHIFT, wvi_unary(call, WVI_OP_BITWISE_INVERT, bits), LEADING_ONES);
  const double gap = ldexp(1, -LEADING_ONES);
  return wvi_where(call, wvi_binary(call, WVI_OP_GREATER, unit, wv_float(call.scope, 1 - gap)),
                   times(call, fraction(call, following, 31, true, dtype), gap), usual);
}

/* Logits less their row's largest, where that is so large that it would swallow the noise. */
static wv_array *within_reach(wvi_call call, wv_array *logits, wv_array *peak, wvi_reduction over,
                              wv_dtype dtype) {
  wv_scope *s = call.scope;
  wv_array *far = wvi_binary(call, WVI_OP_GREATER, wvi_unary_as(call, WVI_OP_ABS, dtype, peak),
                             wv_float(s, ldexp(1, precision_of(dtype) - 12)));
  if (wvi_is_wide_integer(logits))
    return wvi_where(call, far, wvi_near_zero(call, logits, over, dtype), logits);
  /* Infinite logits are equal, and share the draws. */
  wv_array *largest = wv_float(s, dtype == WV_FLOAT64 ? DBL_MAX : FLT_MAX);
  wv_array *shift =
      wvi_where(call, far, wvi_binary_as(call, WVI_OP_MINIMUM, dtype, peak, largest), wv_float(s, 0));
  return wvi_binary(call, WVI_OP_SUBTRACT, wvi_binary_as(call, WVI_OP_MINIMUM, dtype, logits, largest),
                    shift);
}

/* The largest logit after Gumbel noise, -log(-log u), is added to each. */
wv_array *wv_random_categorical(wv_scope *s, wv_array *key, wv_array *logits, int axis) {
  const wvi_call call = {s, "random_categorical"};
  WVI_CHECK_INPUTS(call, key, logits);
  if (wvi_is_complex(logits->dtype)) return wvi_refuse_dtype(call, logits->dtype);
  wvi_reduction over;
  WVI_REQUIRE(call, wvi_reduction_over(logits, &WV_DIMS(axis), true, &over));
  if (over.count == 0)
    return WVI_REFUSE(call, WV_ERR_SHAPE, "axis %d of shape %s is empty", axis, WVI_SHAPE_TEXT(logits));
  const wv_dtype working = wvi_working(logits->dtype);
  wv_array *bits = draw(call, key, logits->rank, wvi_shape(logits), false);
  wv_array *noise = wvi_unary_as(call, WVI_OP_PLAIN_LOG, working, exponential(call, bits, working));
  wv_array *peak = wvi_fold(call, WVI_OP_MAX, logits->dtype, logits, over);
  wv_array *scores =
      wvi_binary(call, WVI_OP_SUBTRACT, within_reach(call, logits, peak, over, working), noise);
  over.keepdims = false;
  wv_array *choice = wvi_fold(call, WVI_OP_ARGMAX, working, scores, over);
  if (!wvi_is_inexact(logits->dtype)) return choice;
  return wvi_required(call, choice, wvi_binary(call, WVI_OP_GREATER, peak, wv_float(s, -INFINITY)),
                      "a row of logits has a NaN, or nothing but -inf");
}

static const char bad_weights[] = "a weight is negative or not finite, or too few are positive";

/* These draw `count` indices for each row of float64 weights whose largest is 1, or fail where that is not
 * `valid`. */

/* A search among the running sums. The weights become integers first, whose sums are the same on every
 * device. */
static wv_array *choose_freely(wvi_call call, wv_array *key, wv_array *weights, wv_array *valid,
                               int64_t count) {
  const int64_t shape[] = {wvi_shape(weights)[0], count}, length = wvi_shape(weights)[1];
  wv_array *shares =
      wvi_cast(call, times(call, weights, ldexp(1, __builtin_clzll((uint64_t)length) - 2)), WV_INT64);
  wv_array *ends = wv_cumsum(call.scope, shares, 1, false, true);
  wv_array *total = wvi_required(call, wvi_part_of_rows(call, ends, length - 1, 1), valid, bad_weights);
  wv_array *unit =
      fraction(call, draw(call, key, 2, shape, false), precision_of(WV_FLOAT64), false, WV_FLOAT64);
  wv_array *point = wvi_cast(call, wvi_binary_as(call, WVI_OP_MULTIPLY, WV_FLOAT64, unit, total), WV_INT64);
  wv_array *last = wvi_binary(call, WVI_OP_SUBTRACT, total, wv_int(call.scope, 1));
  return wvi_search(call, ends, wvi_binary(call, WVI_OP_MINIMUM, point, last), true);
}

/* A race: each index arrives after an exponential time at the rate of its weight, and the first ones are
 * drawn. */
static wv_array *choose_once(wvi_call call, wv_array *key, wv_array *weights, wv_array *valid,
                             int64_t count) {
  wv_array *time = exponential(call, draw(call, key, 2, wvi_shape(weights), false), WV_FLOAT64),
           *indices = NULL;
  wv_array *speeds = wv_topk(call.scope, wvi_binary(call, WVI_OP_DIVIDE, weights, time), count, 1, &indices);
  return wvi_required(call, indices, wvi_binary(call, WVI_OP_LOGICAL_AND, valid, speeds), bad_weights);
}

wv_array *wv_random_choice(wv_scope *s, wv_array *key, wv_array *weights, wv_dims shape, bool replace) {
  const wvi_call call = {s, "random_choice"};
  WVI_CHECK_INPUTS(call, key, weights);
  WVI_REQUIRE(call, check_key(key));
  if (wvi_is_complex(weights->dtype)) return wvi_refuse_dtype(call, weights->dtype);
  wvi_reduction over;
  WVI_REQUIRE(call, wvi_reduction_over(weights, &WV_DIMS(-1), false, &over));
  WVI_REQUIRE(call, wvi_rank_check(shape.n));
  int64_t whole[2 * WV_MAX_DIMS];
  int rank = wvi_reduced_shape(weights, over, whole);
  for (int d = 0; d < shape.n; d++) whole[rank++] = shape.at[d];
  WVI_REQUIRE(call, wvi_shape_check(rank, whole, WV_INT64));
  const int64_t count = wvi_shape_size(shape.n, shape.at);
  if (count > over.count && (!replace || over.count == 0))
    return WVI_REFUSE(call, WV_ERR_SHAPE, "cannot draw %" PRId64 " from %" PRId64 " weights", count,
                      over.count);
  if (wvi_shape_size(rank, whole) == 0) return wvi_full(call, rank, whole, 0, WV_INT64);
  wv_array *rows = wvi_cast(call, wvi_rows_over(call, weights, over), WV_FLOAT64);
  wv_array *largest = wv_max(s, rows, WV_DIMS(1), true),
           *relative = wvi_binary(call, WVI_OP_DIVIDE, rows, largest);
  wv_array *is_sound = wvi_binary(call, WVI_OP_LOGICAL_AND, wvi_unary(call, WVI_OP_ISFINITE, relative),
                                  wvi_binary(call, WVI_OP_GREATER_EQUAL, rows, wv_float(s, 0)));
  wv_array *valid = wv_all(s, is_sound, WV_DIMS(1), true);
  WVI_CHECK_INPUTS(call, valid);
  return wvi_reshape(call, (replace ? choose_freely : choose_once)(call, key, relative, valid, count), rank,
                     whole);
}

wv_array *wv_random_permutation(wv_scope *s, wv_array *key, int64_t count) {
  wv_array *bits = draw((wvi_call){s, "random_permutation"}, key, 1, &count, false);
  return wvi_is_error(bits) ? bits : wv_argsort(s, bits, 0);
}
