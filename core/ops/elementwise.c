/* The elementwise primitives. Each makes one node: broadcasts and casts are left to the planner. */
#include <inttypes.h>
#include <math.h>

#include "core/ops/mixed.h"
#include "core/ops/next_after.h"
#include "core/ops/promote.h"
#include "core/ops/unrounded.h"

/* Multiplying out a whole power n errs by |n| + 1 ULP at most, which must stay within the limit of any power.
 */
#define LARGEST_SMALL_EXPONENT 12

static wv_dtype operand_dtype_of(wvi_op op, wv_dtype promoted) {
  switch (wvi_ops[op].operands) {
  case WVI_FLOATING: return wvi_floating(promoted);
  case WVI_NUMERIC: return promoted == WV_BOOL ? WV_INT8 : promoted;
  case WVI_TRUTH: return WV_BOOL;
  default: return promoted;
  }
}

static wv_dtype result_dtype_of(wvi_op op, wv_dtype operand_dtype) {
  switch (wvi_ops[op].result) {
  case WVI_RESULT_BOOLEAN: return WV_BOOL;
  case WVI_RESULT_REAL: return wvi_dtypes[operand_dtype].real;
  default: return operand_dtype;
  }
}

static bool takes(wvi_op op, wv_dtype dtype) { return wvi_ops[op].forms[wvi_dtypes[dtype].kind] != NULL; }

__attribute__((cold, noinline)) static wv_array *refuse_shapes(wvi_call call, wv_array *const *inputs,
                                                               int count) {
  if (count == 2)
    return WVI_REFUSE(call, WV_ERR_SHAPE, "shapes %s and %s do not broadcast", WVI_SHAPE_TEXT(inputs[0]),
                      WVI_SHAPE_TEXT(inputs[1]));
  return WVI_REFUSE(call, WV_ERR_SHAPE, "shapes %s, %s and %s do not broadcast", WVI_SHAPE_TEXT(inputs[0]),
                    WVI_SHAPE_TEXT(inputs[1]), WVI_SHAPE_TEXT(inputs[2]));
}

static wv_array *broadcast_node(wvi_call call, wv_dtype dtype, int rank, wv_array *const *inputs, int count) {
  int64_t shape[WV_MAX_DIMS];
  for (int axis = 0; axis < rank; axis++) {
    shape[axis] = 1;
    for (int i = 0; i < count; i++) {
      const int own_axis = axis - (rank - inputs[i]->rank);
      const int64_t size = own_axis < 0 ? 1 : wvi_shape(inputs[i])[own_axis];
      if (size == 1) continue;
      if (shape[axis] != 1 && shape[axis] != size) return refuse_shapes(call, inputs, count);
      shape[axis] = size;
    }
  }
  return wvi_checked_node(call, WVI_NODE_MAP, dtype, rank, shape, inputs, count);
}

static bool has_palette(const wv_array *a) {
  return a->unrounded && a->has_params && wvi_is_inexact(a->dtype);
}

/* Mostly the result has the shape of an input, which is known to be valid for a dtype that is no wider. */
static inline wv_array *map_to(wvi_call call, wvi_op op, wv_dtype operand_dtype, wv_dtype dtype,
                               wv_array *const *given, int count) {
  wv_array *inputs[WVI_MAX_INPUTS];
  for (int i = 0; i < count; i++) {
    inputs[i] = given[i];
    if (!has_palette(inputs[i]) || inputs[i]->dtype == wvi_operand_dtype(op, operand_dtype, i)) continue;
    inputs[i] = wvi_round_palette(call, inputs[i], wvi_operand_dtype(op, operand_dtype, i));
    if (wvi_is_error(inputs[i])) return inputs[i];
  }
  const wv_array *widest = inputs[0];
  for (int i = 1; i < count; i++)
    if (inputs[i]->rank > widest->rank) widest = inputs[i];
  bool known = wvi_dtypes[dtype].size <= wvi_dtypes[widest->dtype].size;
  for (int i = 0; i < count; i++)
    known = known && (inputs[i] == widest || wvi_broadcasts_to(inputs[i], widest));

  wv_array *out =
      known ? wvi_node(call.scope, WVI_NODE_MAP, dtype, widest->rank, wvi_shape(widest), inputs, count)
            : broadcast_node(call, dtype, widest->rank, inputs, count);
  if (wvi_is_error(out)) return out;
  out->op = (uint8_t)op;
  out->operand_dtype = (uint8_t)operand_dtype;
  return out;
}

static inline wv_array *map(wvi_call call, wvi_op op, wv_dtype operand_dtype, wv_array *const *inputs,
                            int count) {
  return map_to(call, op, operand_dtype, result_dtype_of(op, operand_dtype), inputs, count);
}

/* An op on exact scalars alone. None of them gives way to another's dtype. */
static wv_array *on_scalars(wvi_call call, wvi_op op, wv_dtype promoted, wv_array *const *inputs, int count) {
  return wvi_exact_result(call, map(call, op, operand_dtype_of(op, promoted), inputs, count), inputs);
}

/* The one of two operands that is a weak integer too large for the dtype, or NULL. */
static const wv_array *misfit(const wv_array *a, const wv_array *b, wv_dtype dtype) {
  const wv_array *weak = a->weak ? a : b;
  if (!weak->weak || dtype == WV_BOOL || wvi_is_inexact(dtype)) return NULL;
  return wvi_integer_fits(weak->constant.i64, dtype) ? NULL : weak;
}

static wv_array *refuse_misfit(wvi_call call, const wv_array *weak, wv_dtype dtype) {
  return WVI_REFUSE(call, WV_ERR_DTYPE, "%" PRId64 " is out of range for %s", weak->constant.i64,
                    wv_dtype_name(dtype));
}

__attribute__((cold)) static wv_array *refuse_pair(wvi_call call, const wv_array *a, const wv_array *b) {
  if (a->dtype == b->dtype) return wvi_refuse_dtype(call, a->dtype);
  return WVI_REFUSE(call, WV_ERR_DTYPE, "not defined for %s with %s, which promote to %s",
                    wv_dtype_name(a->dtype), wv_dtype_name(b->dtype), wv_dtype_name(wvi_promote(a, b)));
}

/* Twice an exponent that takes only a few products and a square root, or 0. */
static int8_t halves_of(const wv_array *b, wv_dtype dtype) {
  WVI_DEFAULT_FLOATS;
  if (!wvi_is_exact_scalar(b)) return 0;
  /* As in NumPy, only an integer 2 makes a complex square, which has other signs of zero than a power. */
  if (wvi_is_complex(dtype)) return !wvi_is_inexact(b->dtype) && b->constant.i64 == 2 ? 4 : 0;
  const double n = wvi_scalar_cast(b->constant, wvi_constant_dtype(b), WV_FLOAT64).f64;
  const double least = wvi_is_inexact(dtype) ? -LARGEST_SMALL_EXPONENT : 1;
  const bool is_whole = isgreaterequal(n, least) && n <= LARGEST_SMALL_EXPONENT && n == (int)n;
  return (int8_t)(is_whole || fabs(n) == 0.5 || fabs(n) == 1.5 ? 2 * n : 0);
}

wv_array *wvi_unary(wvi_call call, wvi_op op, wv_array *a) {
  WVI_CHECK_INPUTS(call, a);
  const wv_dtype dtype = operand_dtype_of(op, a->dtype);
  if (!takes(op, dtype)) return wvi_refuse_dtype(call, dtype);
  return wvi_is_exact_scalar(a) ? on_scalars(call, op, dtype, &a, 1) : map(call, op, dtype, &a, 1);
}

wv_array *wvi_binary(wvi_call call, wvi_op op, wv_array *a, wv_array *b) {
  WVI_CHECK_INPUTS(call, a, b);
  wv_dtype dtype = operand_dtype_of(op, wvi_promote(a, b));
  if (!takes(op, dtype)) return refuse_pair(call, a, b);
  if (op == WVI_OP_NEXTAFTER) return wvi_next_after(call, dtype, a, b);
  if (wvi_is_exact_scalar(a) && wvi_is_exact_scalar(b))
    return on_scalars(call, op, wvi_promote_dtypes(a->dtype, b->dtype), (wv_array *[]){a, b}, 2);
  if (wvi_is_inexact(dtype) && !(wvi_is_inexact(a->dtype) && wvi_is_inexact(b->dtype))) {
    wv_array *mixed = wvi_mixed_binary(call, op, dtype, a, b);
    if (mixed) return mixed;
  }
  const wv_array *weak = misfit(a, b, dtype);
  if (weak) {
    if (wvi_ops[op].result != WVI_RESULT_BOOLEAN) return refuse_misfit(call, weak, dtype);
    /* Only a negative number misses uint64, and rounding to float64 keeps every sign. */
    dtype = dtype == WV_UINT64 ? WV_FLOAT64 : WV_INT64;
  }
  wv_array *out = map(call, op, dtype, (wv_array *[]){a, b}, 2);
  if (op == WVI_OP_POWER && !wvi_is_error(out)) out->halves = halves_of(b, dtype);
  return out;
}

wv_array *wvi_unary_as(wvi_call call, wvi_op op, wv_dtype operand_dtype, wv_array *a) {
  WVI_CHECK_INPUTS(call, a);
  return map(call, op, operand_dtype, &a, 1);
}

wv_array *wvi_binary_as(wvi_call call, wvi_op op, wv_dtype operand_dtype, wv_array *a, wv_array *b) {
  WVI_CHECK_INPUTS(call, a, b);
  return map(call, op, operand_dtype, (wv_array *[]){a, b}, 2);
}

wv_array *wvi_where(wvi_call call, wv_array *condition, wv_array *a, wv_array *b) {
  WVI_CHECK_INPUTS(call, condition, a, b);
  wv_array *const inputs[] = {condition, a, b};
  const bool scalars = wvi_is_exact_scalar(a) && wvi_is_exact_scalar(b);
  const wv_dtype dtype = scalars ? wvi_promote_dtypes(a->dtype, b->dtype) : wvi_promote(a, b);
  if (scalars && wvi_is_exact_scalar(condition)) return on_scalars(call, WVI_OP_WHERE, dtype, inputs, 3);
  const wv_array *weak = misfit(a, b, dtype);
  if (weak) return refuse_misfit(call, weak, dtype);
  wv_array *out = map(call, WVI_OP_WHERE, dtype, inputs, 3);
  return a->unrounded && b->unrounded ? wvi_unrounded_choice(call, out, condition, a, b) : out;
}

wv_array *wvi_widening_product(wvi_call call, wv_array *a, wv_array *b) {
  WVI_CHECK_INPUTS(call, a, b);
  const wv_dtype dtype = wvi_promote(a, b);
  return map_to(call, WVI_OP_MULTIPLY, dtype, wvi_working(dtype), (wv_array *[]){a, b}, 2);
}

wv_array *wvi_cast(wvi_call call, wv_array *a, wv_dtype dtype) {
  WVI_CHECK_INPUTS(call, a);
  return a->dtype == dtype && !a->unrounded ? a : map(call, WVI_OP_CAST, dtype, &a, 1);
}

wv_array *wvi_convert(wvi_call call, wv_array *a, wv_dtype dtype) {
  WVI_CHECK_INPUTS(call, a);
  const bool misfits = !wvi_is_inexact(a->dtype) && misfit(a, a, dtype);
  return misfits ? refuse_misfit(call, a, dtype) : wvi_cast(call, a, dtype);
}

#define PUBLIC_1(name, op)                                                                                   \
  wv_array *wv_##name(wv_scope *s, wv_array *a) { return wvi_unary((wvi_call){s, #name}, op, a); }
#define PUBLIC_2(name, op)                                                                                   \
  wv_array *wv_##name(wv_scope *s, wv_array *a, wv_array *b) {                                               \
    return wvi_binary((wvi_call){s, #name}, op, a, b);                                                       \
  }
#define OP(NAME, name, arity, ...) PUBLIC_##arity(name, WVI_OP_##NAME)
#include "backend/kernel/elementwise.def"

wv_array *wv_positive(wv_scope *s, wv_array *a) {
  const wvi_call call = {s, "positive"};
  WVI_CHECK_INPUTS(call, a);
  return wvi_reshape(call, a, a->rank, wvi_shape(a));
}

wv_array *wv_where(wv_scope *s, wv_array *condition, wv_array *a, wv_array *b) {
  return wvi_where((wvi_call){s, "where"}, condition, a, b);
}

wv_array *wv_clip(wv_scope *s, wv_array *a, wv_array *low, wv_array *high) {
  const wvi_call call = {s, "clip"};
  WVI_CHECK_INPUTS(call, a, low, high);
  return wvi_binary(call, WVI_OP_MINIMUM, wvi_binary(call, WVI_OP_MAXIMUM, a, low), high);
}

wv_array *wv_nan_to_num(wv_scope *s, wv_array *a) {
  const wvi_call call = {s, "nan_to_num"};
  WVI_CHECK_INPUTS(call, a);
  if (!wvi_is_inexact(a->dtype)) return map(call, WVI_OP_CAST, a->dtype, &a, 1);
  const wv_dtype real = wvi_dtypes[a->dtype].real;
  if (wvi_is_exact_scalar(a) && isfinite(a->constant.c128[0]) && isfinite(a->constant.c128[1]))
    return wvi_as_unrounded_as(call, wvi_cast(call, a, a->dtype), a);
  return wvi_binary_as(call, WVI_OP_NAN_TO_NUM, a->dtype, a, wvi_number(call, wv_finfo(real).max, real));
}
