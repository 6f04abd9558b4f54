/* Tracing an operator's callbacks, and the built-in operators. */
#include "core/ops/operator.h"

#include <string.h>

#include "core/ops/promote.h"
#include "core/tracing.h"

typedef void merger(wv_scope *s, wv_array **state, wv_array *const *other, void *context);

/* The callbacks' nodes live in a scope of their own, and are gone once they have been read. */
typedef struct {
  wvi_call call;
  const wv_operator *op;
  const char *callback; /* the one being traced */
  wv_dtype types[WV_MAX_PARTS];
  bool asks_for_value;
} tracer;

static bool is_part_count(int count) { return count >= 1 && count <= WV_MAX_PARTS; }

static wv_status check_operator(const wv_operator *op) {
  if (!op) return WVI_FAIL(WV_ERR_ARGUMENT, "the operator is NULL");
  if (!is_part_count(op->parts) || !is_part_count(op->arity))
    return WVI_FAIL(WV_ERR_ARGUMENT, "the operator's parts (%d) and arity (%d) must be from 1 to %d",
                    op->parts, op->arity, WV_MAX_PARTS);
  if (!op->identity) return WVI_FAIL(WV_ERR_ARGUMENT, "the operator has no identity");
  if (!op->apply && !op->fold) return WVI_FAIL(WV_ERR_ARGUMENT, "the operator has neither apply nor fold");
  if ((!op->apply || !op->fold) && op->arity != op->parts)
    return WVI_FAIL(WV_ERR_ARGUMENT, "an operator of %d parts and arity %d needs both apply and fold",
                    op->parts, op->arity);
  return WV_OK;
}

static wv_status check_list(const char *what, wvi_arrays list, int wanted) {
  if (!list.at) return WVI_FAIL(WV_ERR_ARGUMENT, "the list of %s is NULL", what);
  if (list.count == (size_t)wanted) return WV_OK;
  return WVI_FAIL(WV_ERR_ARGUMENT, "the operator takes %d %s, not %zu", wanted, what, list.count);
}

static wv_status check_parts(const tracer *t, wv_array *const *state) {
  if (t->asks_for_value) return WVI_FAIL(WV_ERR_ARGUMENT, "asks for the value of an array");
  for (int p = 0; p < t->op->parts; p++) {
    if (!state[p]) return WVI_FAIL(WV_ERR_ARGUMENT, "leaves part %d NULL", p);
    if (wvi_is_error(state[p])) return WVI_FAIL(wv_status_of(state[p]), "fails: %s", wv_error(state[p]));
  }
  return WV_OK;
}

static bool same_bits(wvi_scalar a, wvi_scalar b) { return !memcmp(a.words, b.words, sizeof a.words); }

static wv_status trace_identity(tracer *t, const wvi_arrays *target, wv_dtype dtype, wvi_traced *out) {
  wv_array *state[WV_MAX_PARTS] = {NULL};
  t->callback = "identity";
  t->op->identity(t->call.scope, state, dtype, t->op->context);
  WVI_TRY(check_parts(t, state));
  for (int p = 0; p < out->parts; p++) out->dtypes[p] = (wv_dtype)state[p]->dtype;
  WVI_TRY(wvi_formula_read(NULL, 0, state, out->dtypes, out->parts, &out->apply));
  for (int p = 0; p < out->parts; p++) {
    const wvi_term *term = &out->apply.terms[out->apply.result[p]];
    const wv_dtype own = out->dtypes[p];
    if (term->op != WVI_OP_CONSTANT)
      return WVI_FAIL(WV_ERR_ARGUMENT, "computes part %d, which must be a constant", p);
    if (target) out->dtypes[p] = (wv_dtype)target->at[p]->dtype;
    const wv_dtype type = t->types[p] = (wv_dtype)wvi_dtypes[out->dtypes[p]].compute;
    const wvi_scalar value = out->folding.constants[p] = wvi_scalar_cast(term->value, own, type);
    if (!same_bits(wvi_scalar_cast(value, type, own), wvi_scalar_cast(term->value, own, own)))
      return WVI_FAIL(WV_ERR_DTYPE, "has a value that %s cannot hold", wv_dtype_name(out->dtypes[p]));
  }
  return WV_OK;
}

/* Traces a callback that is given a state and arrays of these dtypes. */
static wv_status trace_merger(const tracer *t, merger *callback, const wv_dtype *dtypes, int count,
                              wvi_formula *out) {
  const int parts = t->op->parts;
  wv_array *arguments[2 * WV_MAX_PARTS], *state[WV_MAX_PARTS] = {NULL}, *other[WV_MAX_PARTS] = {NULL};
  for (int i = 0; i < parts + count; i++) {
    arguments[i] = wvi_number(t->call, 0, i < parts ? t->types[i] : dtypes[i - parts]);
    if (wvi_is_error(arguments[i])) return WVI_NO_HOST_MEMORY();
    if (i < parts)
      state[i] = arguments[i];
    else
      other[i - parts] = arguments[i];
  }
  callback(t->call.scope, state, other, t->op->context);
  WVI_TRY(check_parts(t, state));
  return wvi_formula_read(arguments, parts + count, state, t->types, parts, out);
}

static wv_status trace(tracer *t, const wvi_arrays *target, wvi_arrays values, wv_merge_form form,
                       wvi_traced *out) {
  const wv_operator *op = t->op;
  WVI_TRY(trace_identity(t, target, (wv_dtype)(target ? target->at : values.at)[0]->dtype, out));
  merger *fold = op->fold ? op->fold : op->apply;
  t->callback = op->fold ? "fold" : "apply";
  WVI_TRY(trace_merger(t, fold, t->types, op->parts, &out->apply));
  WVI_TRY(wvi_formula_fold(&out->apply, &out->folding));
  out->takes_states = form == WV_MERGE_FOLD || !op->apply;
  if (out->takes_states) return WV_OK;

  wv_dtype dtypes[WV_MAX_PARTS];
  for (int i = 0; i < op->arity; i++)
    dtypes[i] = values.at[i]->weak && target ? wvi_promote(values.at[i], target->at[0])
                                             : (wv_dtype)values.at[i]->dtype;
  t->callback = "apply";
  return trace_merger(t, op->apply, dtypes, op->arity, &out->apply);
}

wv_array *wvi_trace(wvi_call call, const wv_operator *op, const wvi_arrays *target, wvi_arrays values,
                    wv_merge_form form, wvi_traced *out) {
  WVI_CHECK_SCOPE(call);
  WVI_REQUIRE(call, check_operator(op));
  out->parts = op->parts;
  out->arity = form == WV_MERGE_FOLD ? op->parts : op->arity;
  if (target) {
    WVI_REQUIRE(call, check_list("targets", *target, out->parts));
    WVI_CHECK_LIST(call, target->at, target->count);
  }
  WVI_REQUIRE(call, check_list("arrays", values, out->arity));
  WVI_CHECK_LIST(call, values.at, values.count);

  tracer t = {.call = {wvi_scope_open_on(wvi_scope_device(call.scope)), call.name}, .op = op};
  bool *outer = wvi_set_tracing(&t.asks_for_value);
  const wv_status status = trace(&t, target, values, form, out);
  (void)wvi_set_tracing(outer);
  wv_array *error = status == WV_OK ? NULL
                                    : WVI_REFUSE(call, status, "the %s of %s %s", t.callback,
                                                 op->name ? op->name : "the operator", wv_last_error());
  (void)wv_scope_close(t.call.scope);
  if (error) wvi_set_error("%s", wv_error(error));
  return error;
}

/* The term that a part's lift comes to. A primitive with its identity is its other operand. */
static int lifted_term(const wvi_traced *traced, int part) {
  if (traced->takes_states) return traced->parts + part;
  const int result = traced->apply.result[part];
  const wvi_term *term = &traced->apply.terms[result];
  if (term->op != wvi_primitive_of(&traced->folding, part)) return result;
  return term->arg[0] == part ? term->arg[1] : term->arg[1] == part ? term->arg[0] : result;
}

static wv_array *lift_part(wvi_call call, const wvi_traced *traced, int part, wvi_replay *replay) {
  const int index = lifted_term(traced, part);
  const wvi_term *term = &traced->apply.terms[index];
  wv_array *given = term->op == WVI_OP_LOAD ? replay->arguments[index] : NULL;
  if (given && !given->unrounded) return given;
  return wvi_formula_build(call, &traced->apply, term->op == WVI_OP_CAST ? term->arg[0] : index, replay);
}

void wvi_lift(wvi_call call, const wvi_traced *traced, wv_array *const *values, wv_array **out_parts) {
  const wvi_combiner *combiner = wvi_combiner_of(&traced->folding);
  wvi_replay replay = {{NULL}, {NULL}};
  wv_dims shape;
  wv_array *error = wvi_common_shape(call, values, traced->arity, &shape);
  for (int p = 0; p < traced->parts; p++)
    replay.arguments[p] =
        wvi_constant(call, 0, NULL, traced->folding.constants[p], wvi_part_type(combiner, p));
  for (int i = 0; i < traced->arity; i++) replay.arguments[traced->parts + i] = values[i];
  for (int p = 0; p < traced->parts; p++)
    out_parts[p] =
        error ? error : wvi_broadcast(call, lift_part(call, traced, p, &replay), shape.n, shape.at);
}

void wvi_apply(wvi_call call, const wvi_traced *traced, wv_array **state, wv_array *const *values) {
  wvi_replay replay = {{NULL}, {NULL}};
  for (int p = 0; p < traced->parts; p++) replay.arguments[p] = state[p];
  for (int i = 0; i < traced->arity; i++) replay.arguments[traced->parts + i] = values[i];
  for (int p = 0; p < traced->parts; p++)
    state[p] = wvi_cast(call, wvi_formula_build(call, &traced->apply, traced->apply.result[p], &replay),
                        traced->dtypes[p]);
}

wv_array *wvi_common_shape(wvi_call call, wv_array *const *arrays, int count, wv_dims *out) {
  out->n = 0;
  for (int i = 0; i < count; i++) out->n = arrays[i]->rank > out->n ? arrays[i]->rank : out->n;
  for (int back = 1; back <= out->n; back++) {
    const wv_array *giver = NULL;
    for (int i = 0; i < count; i++) {
      if (back > arrays[i]->rank || wv_dim(arrays[i], -back) == 1) continue;
      if (giver && wv_dim(giver, -back) != wv_dim(arrays[i], -back))
        return WVI_REFUSE(call, WV_ERR_SHAPE, "shapes %s and %s do not broadcast", WVI_SHAPE_TEXT(giver),
                          WVI_SHAPE_TEXT(arrays[i]));
      giver = arrays[i];
    }
    out->at[out->n - back] = giver ? wv_dim(giver, -back) : 1;
  }
  return NULL;
}

wv_array *wvi_give_error(const wv_operator *op, wv_array *error, wv_array **parts) {
  const int count = op && is_part_count(op->parts) ? op->parts : 1;
  for (int p = 0; parts && p < count; p++) parts[p] = error;
  return error;
}

wv_array *wvi_give_parts(const wv_operator *op, wv_array *const *results, wv_array **parts) {
  for (int p = 0; p < op->parts; p++)
    if (wvi_is_error(results[p])) return wvi_give_error(op, results[p], parts);
  for (int p = 0; parts && p < op->parts; p++) parts[p] = results[p];
  return results[0];
}

/* A built-in operator's context points to its elementwise op. */
static void primitive_identity(wv_scope *s, wv_array **state, wv_dtype dtype, void *context) {
  const wvi_op op = *(const wvi_op *)context;
  if ((op == WVI_OP_ADD || op == WVI_OP_MULTIPLY) && !wvi_is_inexact(dtype))
    dtype = wvi_accumulator_of(dtype);
  state[0] = wvi_constant((wvi_call){s, wvi_ops[op].name}, 0, NULL, wvi_identity_of(op, dtype), dtype);
}

static void primitive_fold(wv_scope *s, wv_array **state, wv_array *const *later, void *context) {
  const wvi_op op = *(const wvi_op *)context;
  state[0] = wvi_binary((wvi_call){s, wvi_ops[op].name}, op, state[0], later[0]);
}

static const wvi_op primitives[] = {WVI_OP_ADD, WVI_OP_MULTIPLY, WVI_OP_MAXIMUM, WVI_OP_MINIMUM};
static const wv_operator built_in[] = {
    {"sum", 1, 1, primitive_identity, NULL, primitive_fold, (void *)&primitives[0]},
    {"prod", 1, 1, primitive_identity, NULL, primitive_fold, (void *)&primitives[1]},
    {"max", 1, 1, primitive_identity, NULL, primitive_fold, (void *)&primitives[2]},
    {"min", 1, 1, primitive_identity, NULL, primitive_fold, (void *)&primitives[3]},
};

const wv_operator *wv_sum_operator(void) { return &built_in[0]; }
const wv_operator *wv_prod_operator(void) { return &built_in[1]; }
const wv_operator *wv_max_operator(void) { return &built_in[2]; }
const wv_operator *wv_min_operator(void) { return &built_in[3]; }
