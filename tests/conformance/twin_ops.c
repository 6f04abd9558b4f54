#include "tests/conformance/twin.h"

#include <stdlib.h>

wv_dtype twin_common_dtype(const twin *a, const twin *b) {
  if (!b) return a->dtype;
  if (!a->weak == !b->weak) return promoted(a->dtype, b->dtype);
  return a->weak ? promoted_with_weak(b->dtype, a->weak) : promoted_with_weak(a->dtype, b->weak);
}

static inline number value_as(const twin *t, int64_t place, wv_dtype dtype) {
  const wv_dtype held = !t->weak ? t->dtype : t->weak == KIND_INTEGER ? WV_INT64 : WV_COMPLEX128;
  return held == dtype ? t->at[place].value : converted(held, dtype, t->at[place].value);
}

/* How far from its listed value a reader may see an element. */
static real pending(const twin *t, int64_t place) {
  const answer *element = &t->at[place];
  if (element->slack > 0 || !t->loose) return element->slack;
  return ulp(t->dtype, magnitude(element->value)) / 2;
}

static void widen_slack(answer *result, wv_dtype dtype, real by) {
  if (by == 0 || !is_inexact(dtype)) return;
  result->slack += by + ulp(dtype, magnitude(result->value) + by);
  result->any_signs = true;
}

/* How far the result moves when the operands do, each by its step in either direction. The oracle may round
 * an operand, so a step is taken a ULP longer. */
static real movement(op_id op, wv_dtype dtype, const number operands[2], const real steps[2], number result) {
  real most = 0;
  for (int corner = 0; corner < 4; corner++) {
    if ((corner & 1 && steps[0] == 0) || (corner & 2 && steps[1] == 0)) continue;
    number moved[2] = {operands[0], operands[1]};
    for (int k = 0; k < 2; k++) {
      const real step = steps[k] == 0 ? 0 : steps[k] + ulp(widened(dtype), magnitude(operands[k]));
      moved[k] += (corner >> k & 1 ? step : -step) * (is_complex(dtype) ? 2 : 1);
    }
    most = fmaxl(most, magnitude(oracle_map(op, dtype, moved[0], moved[1]).value - result));
  }
  return most + ulp(dtype, magnitude(result));
}

static twin *pointwise(const char *name, wv_dtype dtype, twin *a, twin *b, twin *c) {
  wv_dims shape = a->shape;
  if (b && !broadcast_shapes(shape, b->shape, &shape)) abort();
  if (c && !broadcast_shapes(shape, c->shape, &shape)) abort();
  twin *result = twin_new(dtype, shape, "%s", name);
  result->inputs[0] = a;
  result->inputs[1] = b;
  result->inputs[2] = c;
  result->pointwise = true;
  return result;
}

static bool is_integer_array(const twin *t) {
  return t && !t->weak && dtypes[t->dtype].kind == KIND_INTEGER && dtypes[t->dtype].size > 1;
}

/* The dtype that an op with a float result works in. An integer array is not rounded to a 16-bit float, nor
 * at all before it is compared or subtracted. */
static wv_dtype working_dtype(op_id op, wv_dtype dtype, const twin *a, const twin *b) {
  if (!b || !is_inexact(dtype) || (!is_integer_array(a) && !is_integer_array(b)) || op == OP_MAXIMUM ||
      op == OP_MINIMUM || op == OP_NEXTAFTER)
    return dtype;
  const bool cancels = ops[op].rule == RULE_TEST || op == OP_ADD || op == OP_SUBTRACT || op == OP_REMAINDER ||
                       op == OP_FLOOR_DIVIDE;
  const bool wide = (is_integer_array(a) && dtypes[a->dtype].size > 2) ||
                    (is_integer_array(b) && dtypes[b->dtype].size > 2);
  return !cancels || !wide ? widened(dtype) : is_complex(dtype) ? WV_COMPLEX128 : WV_FLOAT64;
}

/* An answer in the working dtype, rounded to the result's. */
static answer narrowed(answer wide, wv_dtype dtype) {
  if (wide.slack == 0)
    wide.value = rounded(dtype, wide.value);
  else
    wide.slack += ulp(dtype, magnitude(wide.value));
  return wide;
}

/* A 64-bit integer is added in two parts, so the sum rounds twice. */
static answer long_sum(op_id op, wv_dtype dtype, number a, number b) {
  const number sum = op == OP_ADD ? a + b : a - b;
  if (!is_finite(rounded(dtype, sum))) return exactly(rounded(dtype, sum));
  return (answer){.value = sum, .slack = ulp(dtype, magnitude(sum)), .any_signs = true};
}

twin *twin_map(op_id op, twin *a, twin *b) {
  const wv_dtype common = twin_common_dtype(a, b),
                 dtype = working_dtype(op, op_operand_dtype(op, common), a, b);
  twin *result = pointwise(ops[op].name, op_result_dtype(op, common), a, b, NULL);
  result->array = b ? ops[op].binary(scope, a->array, b->array) : ops[op].unary(scope, a->array);
  result->loose = is_inexact(result->dtype);

  const bool exact = !result->loose || !(a->loose || (b && b->loose));
  const bool by_value = ops[op].rule == RULE_TEST && !is_inexact(dtype);
  const bool adds_long = (op == OP_ADD || op == OP_SUBTRACT) && is_inexact(dtype) &&
                         ((is_integer_array(a) && dtypes[a->dtype].size == 8) ||
                          (is_integer_array(b) && dtypes[b->dtype].size == 8));
  const int64_t *places[2] = {broadcast_places(a, result->shape),
                              b ? broadcast_places(b, result->shape) : NULL};
  for (int64_t i = 0; i < result->size; i++) {
    number operands[2] = {0, 0};
    for (int k = 0; k < 2 && places[k]; k++) {
      const twin *input = result->inputs[k];
      const bool as_it_is = by_value || (is_integer_array(input) && (adds_long || ops[op].rule == RULE_TEST));
      operands[k] = as_it_is ? input->at[places[k][i]].value : value_as(input, places[k][i], dtype);
    }
    result->at[i] = adds_long ? long_sum(op, dtype, operands[0], operands[1])
                              : oracle_map(op, dtype, operands[0], operands[1]);
    if (result->loose && b && dtype != result->dtype) result->at[i] = narrowed(result->at[i], result->dtype);
    if (exact) continue;
    const real steps[2] = {pending(a, places[0][i]), b ? pending(b, places[1][i]) : 0};
    widen_slack(&result->at[i], result->dtype, movement(op, dtype, operands, steps, result->at[i].value));
  }
  return result;
}

twin *twin_where(twin *condition, twin *a, twin *b) {
  twin *result = pointwise("where", twin_common_dtype(a, b), condition, a, b);
  result->array = wv_where(scope, condition->array, a->array, b->array);
  result->loose = a->loose || b->loose;
  const int64_t *places[3];
  for (int k = 0; k < 3; k++) places[k] = broadcast_places(result->inputs[k], result->shape);
  for (int64_t i = 0; i < result->size; i++) {
    const int k = condition->at[places[0][i]].value != 0 ? 1 : 2;
    result->at[i].value = value_as(result->inputs[k], places[k][i], result->dtype);
    widen_slack(&result->at[i], result->dtype, pending(result->inputs[k], places[k][i]));
  }
  return result;
}

twin *twin_astype(twin *a, wv_dtype dtype) {
  twin *result = pointwise("astype", dtype, a, NULL, NULL);
  result->array = wv_astype(scope, a->array, dtype);
  result->loose = a->loose && is_inexact(dtype);
  for (int64_t i = 0; i < result->size; i++) {
    result->at[i].value = value_as(a, i, dtype);
    widen_slack(&result->at[i], dtype, a->at[i].slack);
  }
  return result;
}

static wv_array *library_fold(fold_id fold, wv_array *a, wv_dims axes, bool keepdims, int ddof) {
  static wv_array *(*const plain[FOLD_COUNT])(wv_scope *, wv_array *, wv_dims, bool) = {
      [FOLD_SUM] = wv_sum, [FOLD_PROD] = wv_prod, [FOLD_MEAN] = wv_mean, [FOLD_MAX] = wv_max,
      [FOLD_MIN] = wv_min, [FOLD_ALL] = wv_all,   [FOLD_ANY] = wv_any,   [FOLD_LOGSUMEXP] = wv_logsumexp};
  switch (fold) {
  case FOLD_ARGMAX: return wv_argmax(scope, a, (int)axes.at[0], keepdims);
  case FOLD_ARGMIN: return wv_argmin(scope, a, (int)axes.at[0], keepdims);
  case FOLD_VAR: return wv_var(scope, a, axes, keepdims, ddof);
  case FOLD_STD: return wv_std(scope, a, axes, keepdims, ddof);
  default: return plain[fold](scope, a, axes, keepdims);
  }
}

static void copy_row(const twin *a, const row_set *rows, int64_t r, number *row) {
  for (int64_t e = 0; e < rows->length; e++) row[e] = a->at[rows->starts[r] + rows->steps[e]].value;
}

/* For sum, mean, max and min. The other folds are given exact inputs. */
static real pending_of_row(fold_id fold, const twin *a, const row_set *rows, int64_t r) {
  real total = 0;
  for (int64_t e = 0; e < rows->length && a->loose; e++) {
    const real one = pending(a, rows->starts[r] + rows->steps[e]);
    total = fold == FOLD_SUM || fold == FOLD_MEAN ? total + one : fmaxl(total, one);
  }
  return fold == FOLD_MEAN && total > 0 ? total / (real)rows->length : total;
}

twin *twin_fold_ddof(fold_id fold, twin *a, wv_dims axes, bool keepdims, int ddof) {
  const row_set rows = rows_along(a->shape, axes);
  twin *result = twin_new(fold_result_dtype(fold, a->dtype), keepdims ? rows.kept : rows.dropped,
                          "%s over %s", fold_names[fold], dims_text(axes));
  result->array = library_fold(fold, a->array, axes, keepdims, ddof);
  result->inputs[0] = a;
  result->loose = is_inexact(result->dtype);
  number *row = scratch(rows.length, sizeof *row);
  for (int64_t r = 0; r < rows.count; r++) {
    copy_row(a, &rows, r, row);
    result->at[r] = oracle_fold(fold, a->dtype, row, rows.length, ddof);
    widen_slack(&result->at[r], result->dtype, pending_of_row(fold, a, &rows, r));
  }
  return result;
}

twin *twin_fold(fold_id fold, twin *a, wv_dims axes, bool keepdims) {
  return twin_fold_ddof(fold, a, axes, keepdims, 0);
}

twin *twin_softmax(bool logarithm, twin *a, int axis) {
  twin *result = pointwise(logarithm ? "log_softmax" : "softmax", floating(a->dtype), a, NULL, NULL);
  result->array = (logarithm ? wv_log_softmax : wv_softmax)(scope, a->array, axis);
  result->loose = true;
  const row_set rows = rows_along(a->shape, WV_DIMS(axis));
  number *row = scratch(rows.length, sizeof *row);
  answer *answers = scratch(rows.length, sizeof *answers);
  for (int64_t r = 0; r < rows.count; r++) {
    copy_row(a, &rows, r, row);
    oracle_softmax(logarithm, a->dtype, row, rows.length, answers);
    for (int64_t e = 0; e < rows.length; e++) result->at[rows.starts[r] + rows.steps[e]] = answers[e];
  }
  return result;
}
