/* The rules of the primitives: for gradients, tangents and batches.
 *
 * A gradient's rule is the transpose of its op's derivative, with no conjugation: inside, the cotangent of a
 * complex z is dL/dRe z - i dL/dIm z. The public calls conjugate what comes in and what goes out. */
#ifndef WEAVE_TRANSFORMS_RULES_H
#define WEAVE_TRANSFORMS_RULES_H

#include <stdlib.h>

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
  /* It points to NULL at first. A rule may leave there what it needs again for the step's other inputs. */
  wv_array **shared;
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

/* One step forward through a node. */
typedef struct {
  wvi_pullback at;           /* without a cotangent */
  wv_array *const *tangents; /* each of its input's shape and dtype, or NULL for zeros; not all are */
} wvi_pushforward;

/* Gives the result's tangent, in any dtype and any shape that broadcasts to its own; or NULL for zeros. */
typedef wv_array *wvi_jvp_rule(const wvi_pushforward *p);

/* The same node on the tangents, for one that is linear in all its inputs but its indices. */
wvi_jvp_rule wvi_linear_jvp;

/* A gradient's rule is linear in the cotangent, so its own gradient is the tangent. */
wvi_jvp_rule wvi_transposed_jvp;

wvi_jvp_rule wvi_map_jvp, wvi_fold_jvp;

/* A node on a batch of its inputs. */
typedef struct {
  wvi_call call;
  wv_array *node;      /* for one example; its own `inputs` must not be read */
  wv_array *const *in; /* those that are batched have a first axis of `size`, and the others serve all */
  int input_count;
  uint32_t batched; /* a bit for each input */
  int64_t size;     /* 1 or more */
} wvi_batching;

/* Gives the results one after another, in any shape. For a routine with several outputs it gives the node of
 * a routine, whose outputs are so. */
typedef wv_array *wvi_vmap_rule(const wvi_batching *b);

/* The same node with a first axis on every array, for one that treats leading axes as a batch. */
wvi_vmap_rule wvi_leading_axis_vmap;

wvi_vmap_rule wvi_user_vmap;

static inline bool wvi_is_batched(const wvi_batching *b, int i) { return b->batched >> i & 1; }

/* Input i with a first axis. If it is not batched, that has the batch's size or size 1. */
wv_array *wvi_batched_input(const wvi_batching *b, int i);
wv_array *wvi_broadcastable_input(const wvi_batching *b, int i);

/* The routine on these inputs, with the batch's axis before each output's. It takes over `params`, where NULL
 * means that the host is out of memory. */
wv_array *wvi_batched_routine(const wvi_batching *b, wvi_params *params, wv_array *const *in);

/* The error for a node whose shape depends on an example's values. */
wv_array *wvi_refuse_ragged(const wvi_batching *b);

/* The part of a routine's descriptor that the transforms read. A transform that meets a routine without its
 * rule gives an error that names the op. A checkpoint needs no rule. */
typedef struct wvi_rules {
  wvi_rule *vjp; /* this or the next */
  wvi_adding_rule *add_vjp;
  wvi_jvp_rule *jvp; /* only where it makes a cheaper graph than wvi_transposed_jvp */
  wvi_vmap_rule *vmap;
  uint32_t indices; /* a bit for each integer input that only chooses among floats */

  /* For a routine that is differentiated as a formula: wvi_decomposed_parts and wvi_decompose of its nodes.
   */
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

/* A node's cotangent for one input, from the rule for its kind; NULL if that is flat. It has that input's
 * shape, and is added to `so_far`, which may be NULL. */
wv_array *wvi_cotangent_of_input(const wvi_pullback *p, int which, wv_array *so_far);

/* The op that the user called for a node, as far as that is known. */
const char *wvi_op_name(const wv_array *node);

/* For a reinterpretation: only a complex number and the pair of its parts are the same values in the same
 * bytes. */
static inline bool wvi_keeps_numbers(const wv_array *node, const wv_array *input) {
  return wvi_dtypes[input->dtype].real == wvi_dtypes[node->dtype].real;
}

static inline bool wvi_has_user_vjp(const wv_array *node) {
  return node->flags & WVI_DIVERTS_GRADIENT && node->has_params;
}

/* Undoes the broadcast and the cast that a reader made of `input`. Rounding to 16 bits waits for the other
 * terms. */
wv_array *wvi_fit_cotangent(wvi_call call, wv_array *g, const wv_array *input);

/* So many NULLs, for the caller to free; NULL if the host is out of memory. */
static inline wv_array **wvi_array_list_new(size_t count) {
  return (wv_array **)calloc(count + 1, sizeof(wv_array *));
}

/* The error for an op that has no gradient rule. */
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
