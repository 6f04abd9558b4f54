/* The gradient rules of the primitives.
 *
 * A rule is the transpose of its op's derivative, with no conjugation: inside, the cotangent of a complex z
 * is dL/dRe z - i dL/dIm z. The public calls conjugate what comes in and what goes out. */
#ifndef WEAVE_TRANSFORMS_RULES_H
#define WEAVE_TRANSFORMS_RULES_H

#include "core/ops/formula.h"

/* One step back through a node. */
typedef struct {
  wvi_call call;
  wv_array *out;       /* float or complex, and not empty; its own `inputs` must not be read */
  wv_array *const *in; /* for one of several outputs, those of its routine */
  int input_count;
  wv_array *cotangent; /* of the shape and dtype of `out` */
  /* NULL, unless `out` is one of several outputs. Each has a step of its own, and wvi_output gives the
   * others. */
  wv_array *routine;
} wvi_pullback;

/* Gives the cotangent of an input that is not empty, in any dtype and any shape that the input broadcasts to;
 * or NULL if the result stays the same when that input changes a little. The input is float or complex. */
typedef wv_array *wvi_rule(const wvi_pullback *p, int which);

wvi_rule wvi_map_rule, wvi_fold_rule, wvi_update_rule, wvi_reinterpret_rule, wvi_user_rule;

/* The rule of an op that reads a part of its first input. It returns the sum with `so_far`, which is NULL or
 * has the shape of that input. Adding in place keeps the work for many parts of one array in proportion to
 * their sizes. */
typedef wv_array *wvi_adding_rule(const wvi_pullback *p, wv_array *so_far);

wvi_adding_rule wvi_view_rule;

/* The part of a routine's descriptor that the transforms read. It has one of the first two. */
typedef struct wvi_rules {
  wvi_rule *vjp;
  wvi_adding_rule *add_vjp;
  uint32_t indices; /* a bit for each integer input that only chooses among floats */

  /* For a routine that may hold a user's operator: wvi_decomposed_parts and wvi_decompose of its nodes. */
  int (*decomposed_parts)(const wvi_params *params);
  wv_array *(*decompose)(wvi_call call, const wvi_params *params, wv_array *const *in, int output);
} wvi_rules;

/* They are empty unless it is a routine that has some, or an output of one. */
static inline const wvi_rules *wvi_rules_of(const wv_array *node) {
  static const wvi_rules none;
  const wvi_primitive *primitive =
      node->kind == WVI_NODE_OUTPUT ? node->params->primitive : wvi_descriptor_of(node);
  return primitive && primitive->rules ? primitive->rules : &none;
}

/* The sum of two cotangents, in float32 at least; g if so_far is NULL. */
static inline wv_array *wvi_accumulate(wvi_call call, wv_array *so_far, wv_array *g) {
  return so_far ? wvi_binary_as(call, WVI_OP_ADD, wvi_working(wv_dtype_of(g)), so_far, g) : g;
}

static inline wv_array *wvi_zeros_like(wvi_call call, const wv_array *a) {
  return wvi_full(call, a->rank, wvi_shape(a), 0, a->dtype);
}

/* The error for an op that has no rule. */
wv_array *wvi_no_rule(wvi_call call, const char *op);

/* Input i of a map or a fold, as the op saw it. */
static inline wv_array *wvi_operand_of(const wvi_pullback *p, int i) {
  return wvi_cast(p->call, p->in[i], (wv_dtype)p->out->operand_dtype);
}

/* Turns a cotangent from the inner convention to the public one, or back. */
static inline wv_array *wvi_mirrored(wvi_call call, wv_array *a) {
  return wvi_is_complex(wv_dtype_of(a)) ? OP1(CONJUGATE, a) : a;
}

/* Whether each element of a is one that `extreme`, its maximum or minimum, came from. That must be a new
 * node: one that an earlier evaluation has stored may come from values that were rounded otherwise, and so
 * match none. */
static inline wv_array *wvi_attains(wvi_call call, wv_array *a, wv_array *extreme) {
  return OP2(LOGICAL_OR, OP2(EQUAL, a, extreme), OP1(ISNAN, a));
}

#endif
