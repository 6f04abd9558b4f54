/* The ops of random programs that are routines, or take an operator. */
#include <string.h>

#include "tests/conformance/indexed.h"
#include "tests/conformance/program_ops.h"
#include "tests/conformance/trace.h"
#include "tests/conformance/twin_routines.h"

/* Fresh ones, or ones that are computed from another node. */
static twin *indices_for(const graph *g, wv_dims shape, int64_t size) {
  if (one_in(2))
    return random_indices(index_dtype((int)random_between(0, 7)), shape, size, one_in(2) ? DENSE : REVERSED);
  return twin_map(OP_REMAINDER, exact_operand(g, shape, WV_INT32), twin_weak(KIND_INTEGER, (real)size));
}

static twin *indices_along(const graph *g, const twin *a, int axis, bool along) {
  wv_dims shape = along ? a->shape : WV_DIMS(1);
  shape.at[along ? axis : 0] =
      random_between(1, a->shape.at[axis] + (a->size < g->most_elements / 2 ? 2 : 0));
  return indices_for(g, shape, a->shape.at[axis]);
}

twin *random_take(const graph *g, twin *a, int axis, bool *out_trusted) {
  const bool along = one_in(2);
  *out_trusted = true;
  return twin_take(along, a, indices_along(g, a, axis, along), axis);
}

/* A product of floats, and a 16-bit atomic sum, would depend on the order. */
twin *random_scatter(const graph *g, twin *a, int axis, bool *out_trusted) {
  scatter_kind how = (scatter_kind)random_between(0, SCATTER_KINDS - 1);
  if (how == SCATTER_PROD && is_inexact(a->dtype)) how = SCATTER_ADD;
  wv_scatter_mode mode = (wv_scatter_mode)random_between(0, MODES - 1);
  if (how == SCATTER_PUT || (mode == WV_SCATTER_ATOMIC && is_half(a->dtype))) mode = WV_SCATTER_SHARED;
  const int64_t size = a->shape.at[axis];
  twin *indices = mode == WV_SCATTER_EXCLUSIVE ? distinct_indices(WV_INT32, random_between(1, size), size)
                                               : indices_along(g, a, axis, how == SCATTER_PUT);
  const wv_dims shape =
      (how == SCATTER_PUT ? selected_along : selected_slices)(a->shape, indices, axis).shape;
  *out_trusted = true;
  return twin_scatter(how, a, indices, exact_operand(g, shape, a->dtype), axis, mode);
}

twin *random_scan(const graph *g, twin *a, int axis, bool *out_trusted) {
  (void)g;
  const int which = (int)random_between(0, 3);
  *out_trusted = true;
  return twin_scan(which == SCAN_PROD && is_inexact(a->dtype) ? SCAN_SUM : which, a, axis,
                   one_in(2) ? 0 : (int)random_between(1, 3));
}

static bool is_above(number a, number b) {
  return creall(a) > creall(b) || (creall(a) == creall(b) && cimagl(a) > cimagl(b));
}

/* A stable merge sort of places, by the values there. */
static void sort_places(int64_t *places, int64_t *spare, int64_t count, const answer *row, int64_t step) {
  const int64_t half = count / 2;
  if (!half) return;
  sort_places(places, spare, half, row, step);
  sort_places(places + half, spare, count - half, row, step);
  memcpy(spare, places, (size_t)half * sizeof *spare);
  for (int64_t left = 0, right = half; left < half; places++) {
    const int64_t *rest = places - left - right + half;
    const bool takes_right =
        right < count && is_above(row[spare[left] * step].value, row[rest[right] * step].value);
    *places = takes_right ? rest[right++] : spare[left++];
  }
}

twin *random_sort(const graph *g, twin *a, int axis, bool *out_trusted) {
  (void)g;
  const row_set rows = rows_along(a->shape, WV_DIMS(axis));
  const int64_t step = dense_strides(a->shape).at[axis], n = rows.length, k = random_between(1, n);
  int64_t *places = scratch(2 * n, sizeof *places);
  twin *sorted = twin_new(a->dtype, a->shape, "sort %d", axis),
       *order = twin_new(WV_INT64, a->shape, "argsort %d", axis);
  wv_dims top_shape = a->shape;
  top_shape.at[axis] = k;
  twin *top = twin_new(a->dtype, top_shape, "topk %d", axis),
       *median = twin_new(floating(a->dtype), rows.kept, "median %d", axis);
  const row_set top_rows = rows_along(top_shape, WV_DIMS(axis));
  for (int64_t r = 0; r < rows.count; r++) {
    const answer *row = a->at + rows.starts[r];
    for (int64_t e = 0; e < n; e++) places[e] = e;
    sort_places(places, places + n, n, row, step);
    for (int64_t e = 0; e < n; e++) {
      sorted->at[rows.starts[r] + e * step] = row[places[e] * step];
      order->at[rows.starts[r] + e * step].value = (real)places[e];
      if (e < k) top->at[top_rows.starts[r] + e * step] = row[places[n - 1 - e] * step];
    }
    const number middle[] = {row[places[(n - 1) / 2] * step].value, row[places[n / 2] * step].value};
    median->at[r] = oracle_fold(FOLD_MEAN, a->dtype, middle, 2, 0);
  }
  twin *out = ((twin *[]){sorted, order, top, median})[random_between(0, 3)];
  out->array = out == top      ? wv_topk(scope, a->array, k, axis, NULL)
               : out == median ? wv_median(scope, a->array, WV_DIMS(axis), true)
                               : (out == order ? wv_argsort : wv_sort)(scope, a->array, axis);
  out->inputs[0] = a;
  *out_trusted = out != median;
  return out;
}

twin *random_product(const graph *g, twin *a, int axis, bool *out_trusted) {
  const int64_t k = a->shape.at[a->shape.n - 1], n = random_between(1, k + 1 < 9 ? k + 1 : 9);
  *out_trusted = true;
  if (a->size * 2 <= g->most_elements && one_in(6)) {
    twin *b = exact_operand(g, WV_DIMS(2), a->dtype);
    return twin_claim("outer", wv_outer(scope, a->array, b->array),
                      twin_map(OP_MULTIPLY, twin_reshape(a, WV_DIMS(a->size, 1)), b));
  }
  twin *b = exact_operand(g, one_in(4) ? WV_DIMS(k) : WV_DIMS(n, k), a->dtype);
  if (one_in(3) && k * n <= a->size && a->shape.n > 1)
    return twin_matmul(b, twin_transpose(twin_reshape(a, WV_DIMS(a->size / k, k)), WV_ALL_AXES));
  twin *product = twin_matmul(a, twin_transpose(b, WV_ALL_AXES));
  if (axis == 0 && b->shape.n == 2)
    product->array = wv_einsum(scope, "...k,nk->...n", WV_ARRAYS(a->array, b->array));
  return product;
}

/* The two parts of the operator `peak`. */
typedef struct {
  twin *top, *weight;
} pair;

static pair pair_of(const graph *g, twin *top) { return (pair){top, exact_operand(g, top->shape, WV_INT64)}; }

static pair new_pair(wv_dims shape, const pair *start) {
  const pair p = {twin_new(WV_INT64, shape, "peak"), twin_new(WV_INT64, shape, "peak's weight")};
  for (int64_t i = 0; i < p.top->size; i++) {
    p.top->at[i].value = start ? start->top->at[i].value : INT64_MIN;
    p.weight->at[i].value = start ? start->weight->at[i].value : 0;
  }
  return p;
}

static void fold_into(pair state, int64_t at, pair later, int64_t from) {
  const real mine = creall(state.top->at[at].value), its = creall(later.top->at[from].value);
  const __int128 weight = (mine >= its ? integer_of(state.weight->at[at].value) : 0) +
                          (mine <= its ? integer_of(later.weight->at[from].value) : 0);
  state.top->at[at].value = fmaxl(mine, its);
  state.weight->at[at].value = wrapped(WV_INT64, weight);
}

#define PARTS(p) WV_ARRAYS((p).top->array, (p).weight->array)

static pair reduced_or_scanned(pair in, int axis, wv_array **parts) {
  const bool scans = one_in(2);
  const wv_dims axes = scans ? WV_DIMS(axis) : random_axes(in.top, true);
  const row_set rows = rows_along(in.top->shape, axes);
  const pair out = new_pair(scans ? in.top->shape : rows.kept, NULL);
  for (int64_t r = 0; r < rows.count; r++)
    for (int64_t e = 0; e < rows.length; e++) {
      const int64_t at = rows.starts[r] + rows.steps[e];
      if (scans && e) fold_into(out, at, out, rows.starts[r] + rows.steps[e - 1]);
      fold_into(out, scans ? at : r, in, at);
    }
  (void)(scans ? wv_scan(scope, PARTS(in), axis, false, true, &peak, parts)
               : wv_reduce(scope, PARTS(in), axes, true, &peak, parts));
  return out;
}

/* A merge into every other place of an axis, backwards, is a scatter to those places. */
static pair scattered_or_merged(const graph *g, pair in, int axis, wv_array **parts) {
  const bool merges = one_in(2);
  const int64_t size = in.top->shape.at[axis];
  twin *indices =
      merges ? twin_new(WV_INT64, WV_DIMS((size + 1) / 2), "places") : indices_along(g, in.top, axis, false);
  for (int64_t i = 0; merges && i < indices->size; i++) indices->at[i].value = (real)(size - 1 - 2 * i);
  const selection chosen = selected_slices(in.top->shape, indices, axis);
  const pair later = pair_of(g, exact_operand(g, chosen.shape, WV_INT64)), out = new_pair(in.top->shape, &in);
  for (int64_t i = 0; i < later.top->size; i++) fold_into(out, chosen.places[i], later, i);
  wv_region region = {.start.n = in.top->shape.n, .step.n = in.top->shape.n};
  for (int d = 0; d < region.step.n; d++) region.step.at[d] = d == axis ? -2 : 1;
  region.start.at[axis] = -1;
  (void)(merges ? wv_merge(scope, PARTS(in), PARTS(later), region, &peak, WV_MERGE_FOLD, parts)
                : wv_scatter_reduce(scope, PARTS(in), indices->array, PARTS(later), axis, &peak,
                                    WV_SCATTER_SHARED, parts));
  return out;
}

twin *random_operator(const graph *g, twin *a, int axis, bool *out_trusted) {
  wv_array *parts[2];
  const pair in = pair_of(g, twin_astype(a, WV_INT64));
  const pair out = one_in(3) ? scattered_or_merged(g, in, axis, parts) : reduced_or_scanned(in, axis, parts);
  out.top->array = parts[0];
  out.weight->array = parts[1];
  out.top->inputs[0] = out.weight->inputs[0] = a;
  *out_trusted = true;
  if (one_in(3)) return out.weight;
  twin *both = twin_map(OP_SUBTRACT, out.top, out.weight);
  return one_in(2) ? twin_map(OP_ADD, in.top, both) : both;
}
