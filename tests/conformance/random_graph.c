#include "tests/conformance/random_graph.h"

static wv_dtype random_dtype(bool floats) {
  if (floats) return (wv_dtype)random_between(WV_FLOAT16, one_in(2) ? WV_BFLOAT16 : WV_FLOAT64);
  return one_in(2) ? WV_INT32 : (wv_dtype)random_between(WV_BOOL, WV_UINT64);
}

static int random_axis(const twin *a) { return (int)random_between(0, a->shape.n - 1); }

/* Few sizes, so that unrelated nodes often fit together. */
wv_dims random_shape(int64_t most_elements) {
  static const int64_t sides[] = {1, 2, 2, 3, 3, 4, 4, 6, 6, 5, 8, 12, 33};
  wv_dims shape = {.n = (int)random_between(one_in(8) ? 0 : 2, 4)};
  for (int d = 0; d < shape.n; d++) shape.at[d] = sides[random_between(0, COUNT_OF(sides) - 1)];
  for (int d = 0; volume(shape) > most_elements; d++) shape.at[d] = 2;
  if (shape.n > 0 && most_elements > 10000)
    shape.at[random_between(0, shape.n - 1)] *= most_elements / volume(shape);
  if (shape.n > 0 && one_in(150)) shape.at[0] = 0;
  return shape;
}

twin *random_source(wv_dims shape, bool floats) {
  const wv_dtype dtype = random_dtype(floats);
  if (floats || !one_in(5))
    return twin_input(dtype, shape, floats ? sample_moderate : sample_any,
                      one_in(2) ? DENSE : (layout)random_between(DENSE, PADDED));
  const bool constant = one_in(3);
  twin *t = twin_new(WV_INT32, WV_DIMS(volume(shape)), constant ? "full" : "arange");
  for (int64_t i = 0; i < t->size; i++) t->at[i].value = constant ? 5 : (real)(3 * i - 7);
  t->array = constant ? wv_full(scope, t->shape, 5, WV_INT32)
                      : wv_arange(scope, -7, (double)(3 * t->size - 7), 3, WV_INT32);
  return twin_reshape(t, shape);
}

twin *random_node(const graph *g) {
  const int window = one_in(3) || g->count < 3 ? g->count : 3;
  return g->nodes[g->count - random_between(1, window)];
}

static twin *transposed(twin *a) {
  wv_dims order = {.n = a->shape.n};
  for (int d = 0; d < order.n; d++) {
    const int64_t other = random_between(0, d);
    order.at[d] = order.at[other];
    order.at[other] = d;
  }
  return twin_transpose(a, order);
}

static twin *sliced(twin *a) {
  const int axis = random_axis(a);
  const int64_t margin = a->shape.at[axis] / 3 + (a->shape.at[axis] == 2),
                step = one_in(2) ? 1 : random_between(1, 3);
  const int64_t first = random_between(0, margin),
                last = a->shape.at[axis] - 1 - random_between(0, a->shape.at[axis] / 3);
  return one_in(3) ? twin_slice(a, axis, last, first ? first - 1 : WV_NONE, -step)
                   : twin_slice(a, axis, first, last + 1, step);
}

/* Merges two neighbouring axes, splits one, or deals the prime factors of the size to new axes. */
static twin *reshaped(twin *a) {
  if (a->size == 0) return twin_reshape(a, WV_DIMS(2, 0));
  if (a->shape.n == 0 || a->shape.n > 4 || one_in(3)) {
    wv_dims shape = {(int)random_between(1, 4), {1, 1, 1, 1}};
    for (int64_t rest = a->size, factor = 2; rest > 1; factor++)
      for (; rest % factor == 0; rest /= factor) shape.at[random_between(0, shape.n - 1)] *= factor;
    return twin_reshape(a, shape);
  }
  const int axis = random_axis(a);
  const bool merge = axis > 0 && one_in(2);
  wv_dims shape = {0};
  for (int d = 0; d < a->shape.n; d++) {
    int64_t size = a->shape.at[d], factor = random_between(1, 4);
    while (size % factor) factor--;
    if (d == axis && merge) size *= shape.at[--shape.n];
    if (d == axis && !merge) size /= shape.at[shape.n++] = factor;
    shape.at[shape.n++] = size;
  }
  return twin_reshape(a, shape);
}

static twin *broadcast(const graph *g, twin *a) {
  wv_dims shape = a->shape;
  if (shape.n < 5 && one_in(2))
    (void)broadcast_shapes(a->shape, (wv_dims){shape.n + 1, {1, 1, 1, 1, 1}}, &shape);
  for (int d = 0; d < shape.n; d++)
    if (shape.at[d] == 1 && volume(shape) * 4 <= g->most_elements) shape.at[d] = random_between(1, 4);
  return twin_broadcast(a, shape);
}

twin *reinterpreted(twin *a) {
  const wv_dtype to = (wv_dtype)random_between(WV_INT8, WV_UINT64);
  const int from_size = dtypes[a->dtype].size, to_size = dtypes[to].size;
  const bool fits =
      from_size == to_size || (a->shape.n && a->shape.at[a->shape.n - 1] * from_size % to_size == 0);
  return fits && from_size <= 2 * to_size ? twin_view(a, to) : twin_contiguous(a);
}

twin *random_view(const graph *g, twin *a) {
  switch (random_between(0, 8)) {
  case 0:
  case 1: return transposed(a);
  case 2:
  case 3: return a->shape.n && a->size ? sliced(a) : reshaped(a);
  case 4: return a->shape.n ? twin_flip(a, random_axis(a)) : twin_contiguous(a);
  case 5:
  case 6: return reshaped(a);
  case 7: return reshaped(transposed(a));
  default: return broadcast(g, a);
  }
}

wv_dims random_axes(const twin *a, bool several) {
  if (a->shape.n == 0) return WV_ALL_AXES;
  wv_dims axes = WV_DIMS(one_in(2) ? a->shape.n - 1 : random_axis(a));
  several = several && one_in(3);
  for (int d = 0; several && d < a->shape.n; d++)
    if (d != axes.at[0] && one_in(2)) axes.at[axes.n++] = d;
  return axes;
}

static twin *folded(twin *a, bool keepdims) {
  static const fold_id folds[] = {FOLD_SUM, FOLD_SUM,  FOLD_SUM,    FOLD_SUM,    FOLD_MAX, FOLD_MAX,
                                  FOLD_MIN, FOLD_PROD, FOLD_ARGMAX, FOLD_ARGMIN, FOLD_ANY, FOLD_ALL};
  fold_id fold = a->size == 0 ? FOLD_SUM : folds[random_between(0, COUNT_OF(folds) - 1)];
  if (is_inexact(a->dtype) && fold != FOLD_SUM && fold != FOLD_MAX) fold = FOLD_MEAN;
  if (a->shape.n == 0) return twin_fold(FOLD_SUM, a, WV_ALL_AXES, keepdims);
  return twin_fold(fold, a, random_axes(a, fold != FOLD_ARGMAX && fold != FOLD_ARGMIN), keepdims);
}

twin *fitted(twin *b, wv_dims shape) {
  const int64_t size = volume(shape);
  if (b->size == 0) return random_source(shape, is_inexact(b->dtype));
  if (b->size < size)
    b = twin_broadcast(twin_reshape(b, WV_DIMS(b->size)), WV_DIMS(size / b->size + 1, b->size));
  if (b->size > size) b = twin_slice(twin_reshape(b, WV_DIMS(b->size)), 0, b->size - size, WV_NONE, 1);
  return twin_reshape(b, shape);
}

/* An operand that broadcasts with a, to no more elements than `most`. */
static twin *partner(const graph *g, twin *a, int64_t most) {
  wv_dims shape = a->shape;
  switch (random_between(0, 9)) {
  case 0: return twin_weak(KIND_INTEGER, (real)random_between(1, 7));
  case 1:
  case 2: return folded(a, true);
  case 3: return shape.n ? twin_flip(a, random_axis(a)) : a;
  case 4: return fitted(one_in(2) ? transposed(a) : random_node(g), shape);
  default: break;
  }
  for (int attempt = 0; attempt < 4; attempt++) {
    twin *b = random_node(g);
    wv_dims both;
    if (b != a && broadcast_shapes(shape, b->shape, &both) && volume(both) <= most &&
        (most > a->size || same_dims(both, shape)))
      return b;
  }
  for (int d = 0; d < shape.n; d++)
    if (one_in(3)) shape.at[d] = 1;
  return random_source(shape, is_inexact(a->dtype));
}

/* uint64 with a signed integer would give a float. */
static twin *whole_with(twin *a, twin *b) {
  return is_inexact(twin_common_dtype(a, b)) && !is_inexact(a->dtype) ? twin_astype(b, a->dtype) : b;
}

/* Mostly ops that lose nothing, so that a wrong input shows in the result. */
static twin *combined(twin *a, twin *b) {
  static const op_id choices[] = {OP_ADD,         OP_ADD,         OP_ADD,     OP_SUBTRACT, OP_SUBTRACT,
                                  OP_BITWISE_XOR, OP_MULTIPLY,    OP_MAXIMUM, OP_LESS,     OP_EQUAL,
                                  OP_REMAINDER,   OP_BITWISE_XOR, OP_ADD,     OP_SUBTRACT};
  b = whole_with(a, b);
  op_id op = choices[random_between(0, COUNT_OF(choices) - 1)];
  if (is_inexact(a->dtype) && op != OP_ADD && op != OP_SUBTRACT && op != OP_MAXIMUM) op = OP_MULTIPLY;
  if (!op_takes(op, twin_common_dtype(a, b))) op = OP_BITWISE_XOR;
  return one_in(2) ? twin_map(op, a, b) : twin_map(op, b, a);
}

static twin *random_op(const graph *g, twin *a) {
  static const op_id unary[2][3] = {{OP_ABS, OP_BITWISE_INVERT, OP_SQUARE},
                                    {OP_NEGATIVE, OP_TANH, OP_SQUARE}};
  const int64_t most = g->most_elements;
  const bool floats = is_inexact(a->dtype);
  const int64_t kind = random_between(0, 21);
  if (kind < 9) return random_view(g, a);
  switch (kind) {
  case 9: return a->size <= most && !floats ? reinterpreted(a) : twin_contiguous(a);
  case 10: return twin_astype(a, random_dtype(floats));
  case 11: return twin_map(unary[floats][random_between(0, 2)], a, NULL);
  case 12:
  case 13: return folded(a, one_in(2));
  case 14: {
    if (floats)
      return twin_map(OP_ADD, twin_map(OP_MULTIPLY, a, partner(g, a, a->size)), partner(g, a, a->size));
    twin *condition = twin_map(OP_LESS, a, whole_with(a, partner(g, a, a->size)));
    return twin_where(condition, a, whole_with(a, partner(g, condition, most)));
  }
  default: return combined(a, partner(g, a, most));
  }
}

/* Floats stay so small that no op on them overflows float16. */
static bool is_tame(const twin *t) {
  for (int64_t i = 0; i < t->size && is_inexact(t->dtype); i++)
    if (!(magnitude(t->at[i].value) + t->at[i].slack < 12)) return false;
  return true;
}

void grow(graph *g) {
  twin *made = random_op(g, random_node(g));
  if (!is_tame(made)) made = twin_map(OP_TANH, twin_map(OP_MULTIPLY, made, twin_float(0.125)), NULL);
  if (g->count < MAX_NODES) g->nodes[g->count++] = made;
}

twin *random_update(graph *g, twin *a) {
  twin *sum = combined(a, partner(g, a, a->size));
  if (one_in(2)) sum = combined(sum, partner(g, sum, sum->size));
  return sum->dtype == a->dtype ? sum : twin_astype(sum, a->dtype);
}
