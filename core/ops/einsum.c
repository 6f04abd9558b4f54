/* einsum, as views, sums and products of two operands. */
#include <inttypes.h>
#include <math.h>

#include "core/ops/matmul.h"
#include "core/ops/promote.h"
#include "core/ops/subscripts.h"

typedef struct {
  wvi_call call;
  wv_dtype dtype;
  size_t count;
  wv_array *arrays[WVI_MAX_TERMS];
  wvi_labels labels[WVI_MAX_TERMS], result;
  int64_t sizes[WVI_LABEL_COUNT];
  int holders[WVI_LABEL_COUNT]; /* the terms that have a label, and the result */
} expression;

static wv_status find_sizes(expression *e) {
  for (int label = 0; label < WVI_LABEL_COUNT; label++) e->sizes[label] = 1;
  for (size_t t = 0; t < e->count; t++)
    for (int i = 0; i < e->labels[t].count; i++) {
      const int label = e->labels[t].at[i];
      const int64_t *shape = wvi_shape(e->arrays[t]), own = shape[wvi_find_label(&e->labels[t], label)];
      const int64_t known = own != shape[i] || own == 1 || e->sizes[label] == 1 ? own : e->sizes[label];
      if (known != shape[i])
        return WVI_FAIL(WV_ERR_SHAPE, "axis %d of operand %zu, of shape %s, should have size %" PRId64, i, t,
                        WVI_SHAPE_TEXT(e->arrays[t]), known);
      if (own != 1) e->sizes[label] = own;
    }
  return WV_OK;
}

static void count_holders(expression *e, const wvi_labels *labels, int change) {
  for (int i = 0; i < labels->count; i++) e->holders[labels->at[i]] += change;
}

/* Leaves one axis for each label, along the diagonal if it had more, and none of size 1. */
static void take_diagonals(expression *e, size_t t) {
  wv_array *a = e->arrays[t]->unrounded ? wvi_convert(e->call, e->arrays[t], e->dtype) : e->arrays[t];
  e->arrays[t] = a;
  if (wvi_is_error(a)) return;
  wvi_region whole, left = {0};
  wvi_labels labels = {0};
  wvi_whole_region(a, &whole);
  for (int i = 0; i < whole.rank; i++) {
    if (whole.shape[i] == 1) continue;
    int axis = wvi_find_label(&labels, e->labels[t].at[i]);
    if (axis < 0) labels.at[axis = labels.count++] = e->labels[t].at[i];
    left.shape[axis] = whole.shape[i];
    left.strides[axis] += whole.strides[i];
  }
  left.rank = labels.count;
  if (left.rank < whole.rank) e->arrays[t] = wvi_view(e->call, a, &left);
  e->labels[t] = labels;
}

static void sum_lone_labels(expression *e, size_t t) {
  wvi_reduction over = {0, false, 1};
  wvi_labels left = {0};
  for (int i = 0; i < e->labels[t].count; i++) {
    const uint8_t label = e->labels[t].at[i];
    if (e->holders[label] > 1) {
      left.at[left.count++] = label;
    } else {
      over.mask |= 1U << i;
      over.count *= e->sizes[label];
    }
  }
  if (over.mask)
    e->arrays[t] = wvi_cast(e->call, wvi_fold(e->call, WVI_OP_SUM, e->dtype, e->arrays[t], over), e->dtype);
  e->labels[t] = left;
}

static void add_axis(wvi_axis_list *list, int axis) { list->at[list->count++] = axis; }

/* Sorts the axes of two terms by what their product does with them. */
static void pair_up(const expression *e, size_t first, size_t second, wvi_factor *a, wvi_factor *b) {
  const wvi_labels *left = &e->labels[first], *right = &e->labels[second];
  *a = (wvi_factor){.array = e->arrays[first]};
  *b = (wvi_factor){.array = e->arrays[second]};
  for (int i = 0; i < left->count; i++) {
    const int other = wvi_find_label(right, left->at[i]);
    const bool stays = e->holders[left->at[i]] > 2;
    add_axis(other < 0 ? &a->kept : stays ? &a->batch : &a->summed, i);
    if (other >= 0) add_axis(stays ? &b->batch : &b->summed, other);
  }
  for (int i = 0; i < right->count; i++)
    if (wvi_find_label(left, right->at[i]) < 0) add_axis(&b->kept, i);
}

/* The size of a pair's product. Of two alike, the one with the longer sum leaves less to do. */
static double cost_of(const wvi_factor *a, const wvi_factor *b) {
  if (a->batch.count + a->kept.count + b->kept.count > WV_MAX_DIMS) return INFINITY;
  return (double)wvi_size_along(a->array, &a->batch) * (double)wvi_size_along(a->array, &a->kept) *
             (double)wvi_size_along(b->array, &b->kept) +
         1 / (2 + (double)wvi_size_along(a->array, &a->summed));
}

static void append_labels(wvi_labels *to, const wvi_labels *from, const wvi_axis_list *axes) {
  for (int i = 0; i < axes->count; i++) to->at[to->count++] = from->at[axes->at[i]];
}

/* Replaces the cheapest pair of terms by their product, and returns that. */
static wv_array *multiply_pair(expression *e) {
  WVI_DEFAULT_FLOATS;
  size_t first = 0, second = 1;
  double least = INFINITY;
  wvi_factor a, b;
  for (size_t i = 0; e->count > 2 && i < e->count; i++)
    for (size_t j = i + 1; j < e->count; j++) {
      pair_up(e, i, j, &a, &b);
      const double cost = cost_of(&a, &b);
      if (cost < least) least = cost, first = i, second = j;
    }
  pair_up(e, first, second, &a, &b);
  wv_array *product = wvi_contract(e->call, &a, &b, e->dtype);
  if (wvi_is_error(product)) return product;
  wvi_labels labels = {0};
  append_labels(&labels, &e->labels[first], &a.batch);
  append_labels(&labels, &e->labels[first], &a.kept);
  append_labels(&labels, &e->labels[second], &b.kept);
  count_holders(e, &e->labels[first], -1);
  count_holders(e, &e->labels[second], -1);
  count_holders(e, &labels, 1);
  e->arrays[first] = product;
  e->labels[first] = labels;
  e->arrays[second] = e->arrays[--e->count];
  e->labels[second] = e->labels[e->count];
  return product;
}

/* The last term in the result's order, with the axes of size 1 back. */
static wv_array *arranged(const expression *e) {
  wvi_region whole, out = {.rank = e->result.count};
  wvi_whole_region(e->arrays[0], &whole);
  bool same = out.rank == whole.rank;
  for (int i = 0; i < out.rank; i++) {
    const int axis = wvi_find_label(&e->labels[0], e->result.at[i]);
    out.shape[i] = e->sizes[e->result.at[i]];
    out.strides[i] = axis < 0 ? 0 : whole.strides[axis];
    same = same && axis == i;
  }
  return same ? wv_hold(e->call.scope, e->arrays[0]) : wvi_view(e->call, e->arrays[0], &out);
}

wv_array *wv_einsum(wv_scope *s, const char *subscripts, wv_array *const *operands, size_t count) {
  const wvi_call call = {s, "einsum"};
  WVI_CHECK_SCOPE(call);
  if (!subscripts) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "the subscripts are NULL");
  if (!operands) return WVI_REFUSE(call, WV_ERR_ARGUMENT, "the list of operands is NULL");
  if (count < 1 || count > WVI_MAX_TERMS)
    return WVI_REFUSE(call, WV_ERR_ARGUMENT, "it takes 1 to %d operands, not %zu", WVI_MAX_TERMS, count);
  WVI_CHECK_LIST(call, operands, count);
  expression e = {.call = call, .dtype = wvi_promote_list(operands, count), .count = count};
  for (size_t t = 0; t < count; t++) e.arrays[t] = operands[t];
  wv_status status = wvi_read_subscripts(subscripts, operands, count, e.labels, &e.result);
  if (status == WV_OK) status = find_sizes(&e);
  if (status != WV_OK) return WVI_REFUSE(call, status, "\"%.200s\": %s", subscripts, wv_last_error());

  count_holders(&e, &e.result, 1);
  for (size_t t = 0; t < count; t++) {
    take_diagonals(&e, t);
    count_holders(&e, &e.labels[t], 1);
  }
  WVI_CHECK_LIST(call, e.arrays, count);
  for (size_t t = 0; t < count; t++) sum_lone_labels(&e, t);
  WVI_CHECK_LIST(call, e.arrays, count);
  while (e.count > 1) {
    wv_array *product = multiply_pair(&e);
    if (wvi_is_error(product)) return product;
  }
  return arranged(&e);
}
