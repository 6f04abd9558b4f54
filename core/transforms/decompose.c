#include "core/transforms/decompose.h"

#include "backend/routines/scan.h"
#include "core/combining.h"
#include "core/ops/composite.h"
#include "core/ops/formula.h"
#include "core/ops/index.h"

typedef struct {
  wvi_call call;
  const wvi_folding *folding;
  int parts, axis;
  bool keyed; /* states are folded only with those of the same key, which lie together */
} tree;

/* The parts, and after them the keys, if any. */
typedef struct {
  wv_array *at[WV_MAX_PARTS + 1];
} states;

static tree tree_of(wvi_call call, const wvi_folding *folding, int axis) {
  return (tree){call, folding, wvi_combiner_of(folding)->parts, axis, false};
}

static states states_of(const tree *t, wv_array *const *parts) {
  states out = {{NULL}};
  for (int p = 0; p < t->parts; p++)
    out.at[p] = wvi_cast(t->call, parts[p], wvi_part_type(wvi_combiner_of(t->folding), p));
  return out;
}

static wv_array *step_as_node(const tree *t, const wvi_step *step, wv_array *const *values) {
  const wvi_call call = t->call;
  const wvi_op op = (wvi_op)step->op;
  const wv_dtype type = (wv_dtype)step->type;
  if (op == WVI_OP_CONSTANT) return wvi_constant(call, 0, NULL, t->folding->constants[step->slot], type);
  wv_array *a = values[step->arg[0]];
  if (op == WVI_OP_CAST || op == WVI_OP_CAST_ODD) return wvi_cast(call, a, type);
  if (op == WVI_OP_NARROW) return wvi_cast(call, wvi_cast(call, a, (wv_dtype)step->stored), type);
  if (op == WVI_OP_WHERE) return WHERE(a, values[step->arg[1]], values[step->arg[2]]);
  if (wvi_ops[op].arity == 1) return wvi_unary(call, op, a);
  return wvi_binary_as(call, op, wv_dtype_of(a), a, values[step->arg[1]]);
}

static states folded(const tree *t, states earlier, states later) {
  const wvi_call call = t->call;
  const wvi_combiner *combiner = wvi_combiner_of(t->folding);
  wv_array *values[WVI_MAX_COMBINER_STEPS] = {NULL};
  for (int i = 0; i < combiner->step_count; i++)
    values[i] = i < t->parts       ? earlier.at[i]
                : i < 2 * t->parts ? later.at[i - t->parts]
                                   : step_as_node(t, &combiner->steps[i], values);
  const wv_dims shape = wv_shape(later.at[0]);
  wv_array *same = t->keyed ? OP2(EQUAL, earlier.at[t->parts], later.at[t->parts]) : NULL;
  for (int p = 0; p < t->parts; p++) {
    wv_array *part = values[combiner->result[p]];
    later.at[p] = wvi_broadcast(call, same ? WHERE(same, part, later.at[p]) : part, shape.n, shape.at);
  }
  return later;
}

/* `count` states along the axis, `step` apart, from `first` on. */
typedef struct {
  int64_t first, count, step;
} run;

/* The states of a run; or with `fresh`, all the states, with those in the place of the run's. */
static states at_run(const tree *t, states all, run r, const states *fresh) {
  for (int p = 0; p < t->parts + t->keyed; p++) {
    if (wvi_is_error(all.at[p])) continue;
    wvi_region region;
    wvi_whole_region(all.at[p], &region);
    region.first = r.first * region.strides[t->axis];
    region.shape[t->axis] = r.count;
    region.strides[t->axis] *= r.step;
    all.at[p] =
        fresh ? wvi_update(t->call, all.at[p], &region, fresh->at[p]) : wvi_view(t->call, all.at[p], &region);
  }
  return all;
}

static states reduced(const tree *t, states all, int64_t length) {
  for (; length > 1; length -= length / 2) {
    const run low = {0, length / 2, 1}, high = {length - low.count, low.count, 1};
    const states pairs = folded(t, at_run(t, all, low, NULL), at_run(t, all, high, NULL));
    all = length % 2 ? at_run(t, at_run(t, all, (run){0, high.first, 1}, NULL), low, &pairs) : pairs;
  }
  return all;
}

/* The scan of the pairs gives the odd places, and each of those the even place after it. The depth of the
 * recursion is the logarithm of the length. */
static states scanned(const tree *t, states all, int64_t length) {
  if (length < 2) return all;
  const run odd = {1, length / 2, 2}, even = {2, (length - 1) / 2, 2};
  const states pairs = folded(t, at_run(t, all, (run){0, odd.count, 2}, NULL), at_run(t, all, odd, NULL));
  const states odds = scanned(t, pairs, odd.count), out = at_run(t, all, odd, &odds);
  if (!even.count) return out;
  const states evens = folded(t, at_run(t, odds, (run){0, even.count, 1}, NULL), at_run(t, all, even, NULL));
  return at_run(t, out, even, &evens);
}

static wv_array *reduction(wvi_call call, const wv_array *node, wv_array *const *in) {
  tree t = tree_of(call, wvi_node_folding(node), 0);
  states all = states_of(&t, in);
  for (; t.axis < in[0]->rank; t.axis++)
    if (node->axes >> t.axis & 1) all = reduced(&t, all, wvi_shape(in[0])[t.axis]);
  return all.at[wvi_node_part(node)];
}

wv_array *wvi_decompose_scan(wvi_call call, const wvi_params *base, wv_array *const *in, int part) {
  const wvi_scan_params *params = (const wvi_scan_params *)base;
  const tree t = tree_of(call, &params->folding, params->axis);
  const int64_t length = wvi_shape(in[0])[t.axis];
  const run order = {params->reverse ? length - 1 : 0, length, params->reverse ? -1 : 1};
  wv_array *out = scanned(&t, at_run(&t, states_of(&t, in), order, NULL), length).at[part];
  if (!params->inclusive) {
    wv_dims before = {.n = in[0]->rank};
    before.at[t.axis] = 1;
    wv_array *identity = wvi_constant(call, 0, NULL, params->folding.constants[part],
                                      wvi_part_type(wvi_combiner_of(t.folding), part));
    out = wv_pad(call.scope, wv_slice(call.scope, out, t.axis, 0, -1, 1), before, WV_DIMS(0), identity);
  }
  return params->reverse ? wv_flip(call.scope, out, WV_DIMS(t.axis)) : out;
}

/* The updates are sorted by target and scanned, so the last for each target, which a plain scatter keeps,
 * holds them all. The indices vary along the axis alone. */
wv_array *wvi_decompose_scatter(wvi_call call, const wvi_params *base, wv_array *const *in, int part) {
  const wvi_scatter_params *params = (const wvi_scatter_params *)base;
  tree t = tree_of(call, &params->folding, params->axis);
  const bool tuple = t.parts > 1;
  wv_array *const *tables = tuple ? in + 1 + t.parts : in;
  wv_array *indices = wvi_cast(call, in[!tuple], WV_INT64);
  indices = WHERE(OP2(LESS, indices, wv_int(call.scope, 0)),
                  ADD(indices, wv_int(call.scope, wvi_shape(tables[0])[t.axis])), indices);
  wv_array *order = wvi_sorted(call, indices, t.axis, true, false),
           *targets = wvi_gather(call, indices, order, t.axis);
  states old = states_of(&t, tables), updates = states_of(&t, tuple ? in + 1 : in + 2);
  for (int p = 0; p < t.parts; p++) {
    old.at[p] = wvi_gather(call, old.at[p], targets, t.axis);
    const wv_dims shape = wv_shape(old.at[p]);
    updates.at[p] = wvi_gather(call, wvi_broadcast(call, updates.at[p], shape.n, shape.at), order, t.axis);
  }
  updates.at[t.parts] = old.at[t.parts] = targets;
  t.keyed = true;
  const states merged = folded(&t, old, scanned(&t, updates, wv_dim(targets, t.axis)));
  return wvi_scatter(call, WVI_SCATTER_SET, tables[part], targets, merged.at[part], t.axis,
                     WV_SCATTER_SHARED);
}

int wvi_decomposed_parts(const wv_array *node) {
  if (node->kind == WVI_NODE_COMPOSITE) return 1;
  if (wvi_combines(node)) return wvi_combiner_of(wvi_node_folding(node))->parts;
  return wvi_rules_of(node)->decomposed_parts ? wvi_rules_of(node)->decomposed_parts(node->params) : 0;
}

wv_array *wvi_decompose(wvi_call call, const wv_array *node, wv_array *const *in) {
  if (node->kind == WVI_NODE_COMPOSITE) return wvi_write_out(call, node, in);
  if (node->kind == WVI_NODE_FOLD) return reduction(call, node, in);
  return wvi_rules_of(node)->decompose(call, node->params, in, node->output_number);
}

wv_array *wvi_decompose_on_copies(const wvi_pullback *p, uint32_t varying, wv_array **wrt) {
  wv_array *copies[WVI_MAX_ROUTINE_INPUTS];
  for (int i = 0; i < p->input_count; i++) {
    copies[i] = wvi_reshape(p->call, p->in[i], p->in[i]->rank, wvi_shape(p->in[i]));
    if (varying >> i & 1) *wrt++ = copies[i];
  }
  WVI_CHECK_LIST(p->call, copies, (size_t)p->input_count);
  return wvi_reshape(p->call, wvi_decompose(p->call, p->out, copies), p->out->rank, wvi_shape(p->out));
}
