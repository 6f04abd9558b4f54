/* Fused formulas, the rule that a node has one value, and the same bits on every run. */
#include "tests/conformance/twin.h"

#include <string.h>

static twin *add(twin *a, twin *b) { return twin_map(OP_ADD, a, b); }
static twin *subtract(twin *a, twin *b) { return twin_map(OP_SUBTRACT, a, b); }
static twin *multiply(twin *a, twin *b) { return twin_map(OP_MULTIPLY, a, b); }
static twin *divide(twin *a, twin *b) { return twin_map(OP_DIVIDE, a, b); }
static twin *scale(double factor, twin *a) { return multiply(twin_float(factor), a); }
static twin *unary(op_id op, twin *a) { return twin_map(op, a, NULL); }
static twin *input(wv_dtype dtype, wv_dims shape) { return twin_input(dtype, shape, sample_moderate, DENSE); }

static void gelu(case_key key) {
  const wv_dims row = WV_DIMS(264);
  twin *y = add(multiply(input(key.dtype, WV_DIMS(19, 264)), input(key.dtype, row)), input(key.dtype, row));
  twin *inner = scale(0.7978845608, add(y, scale(0.044715, multiply(multiply(y, y), y))));
  expect(multiply(scale(0.5, y), add(twin_float(1), unary(OP_TANH, inner))));
}

static void adam(case_key key) {
  const wv_dims shape = WV_DIMS(4099);
  twin *g = input(key.dtype, shape);
  twin *m = add(scale(0.9, input(key.dtype, shape)), scale(0.1, g));
  twin *v = add(scale(0.999, unary(OP_ABS, input(key.dtype, shape))), scale(0.001, unary(OP_SQUARE, g)));
  expect(m);
  expect(v);
  expect(
      subtract(input(key.dtype, shape), divide(scale(0.001, m), add(unary(OP_SQRT, v), twin_float(1e-8)))));
}

static void complex_product(case_key key) {
  twin *a = input(key.dtype, WV_DIMS(1025));
  expect(unary(OP_ABS, add(multiply(a, input(key.dtype, a->shape)), a)));
}

static const struct {
  wv_dims shape;
  int axis;
} row_shapes[] = {{{2, {19, 264}}, 1}, {{2, {301, 7}}, 1}, {{2, {67, 40}}, 0}, {{2, {1, 66000}}, 1}};

static void softmax(case_key key) {
  const wv_dims axes = WV_DIMS(row_shapes[key.index].axis);
  twin *x = input(key.dtype, row_shapes[key.index].shape);
  twin *e = unary(OP_EXP, subtract(x, twin_fold(FOLD_MAX, x, axes, true)));
  expect(divide(e, twin_fold(FOLD_SUM, e, axes, true)));
}

/* Its mean and its deviation are results too. */
static void layer_norm(case_key key) {
  const wv_dims shape = row_shapes[key.index].shape, axes = WV_DIMS(row_shapes[key.index].axis);
  twin *x = input(key.dtype, shape), *mean = twin_fold(FOLD_MEAN, x, axes, true), *d = subtract(x, mean);
  twin *deviation =
      unary(OP_SQRT, add(twin_fold(FOLD_MEAN, unary(OP_SQUARE, d), axes, true), twin_float(1e-5)));
  const wv_dims row = WV_DIMS(shape.at[1]);
  expect(add(multiply(divide(d, deviation), input(key.dtype, row)), input(key.dtype, row)));
  expect(mean);
  expect(deviation);
}

/* From here on a reader must see t's rounded value. */
static twin *pinned(twin *t) {
  t->loose = false;
  return t;
}

/* A step of k-means on whole numbers, which nothing rounds. */
static void nearest(case_key key) {
  twin *points = twin_input(key.dtype, WV_DIMS(settings.small ? 67 : 450, 1, 16), sample_whole, DENSE);
  twin *centres = twin_input(key.dtype, WV_DIMS(10, 16), sample_whole, DENSE);
  twin *squares = pinned(unary(OP_SQUARE, pinned(subtract(points, centres))));
  twin *distances = pinned(twin_fold(FOLD_SUM, squares, WV_DIMS(-1), false));
  twin *labels = twin_fold(FOLD_ARGMIN, distances, WV_DIMS(1), true);
  twin *members = twin_map(OP_EQUAL, labels, LISTED(WV_INT64, WV_DIMS(10), 0, 1, 2, 3, 4, 5, 6, 7, 8, 9));
  twin *weights = twin_reshape(members, WV_DIMS(points->shape.at[0], 10, 1));
  expect(twin_fold(FOLD_SUM, pinned(multiply(weights, points)), WV_DIMS(0), false));
  expect(twin_fold(FOLD_SUM, members, WV_DIMS(0), false));
  expect(twin_fold(FOLD_SUM, pinned(twin_fold(FOLD_MIN, distances, WV_DIMS(1), false)), WV_ALL_AXES, false));
}

/* Recomputing the shared node under both views would double the work at each step. */
static void stencil(case_key key) {
  twin *x = twin_input(key.dtype, WV_DIMS(300), sample_any, DENSE);
  for (int step = 0; step < 40; step++) x = add(twin_slice(x, 0, 1, WV_NONE, 1), twin_slice(x, 0, 0, -1, 1));
  expect(x);
}

/* More steps, inputs and constants than one kernel takes. */
static void long_chain(case_key key) {
  twin *x = twin_input(key.dtype, WV_DIMS(67), sample_any, DENSE);
  for (int step = 0; step < 200; step++)
    x = add(multiply(x, twin_weak(KIND_INTEGER, 2 * step + 3)),
            twin_input(key.dtype, x->shape, sample_any, DENSE));
  expect(x);
}

/* A fold over every axis has one dimension more than its input, which the arguments must leave room for. */
static void many_operands(case_key key) {
  for (int count = settings.thrifty ? 23 : 16; count < (settings.thrifty ? 24 : 30); count++) {
    twin *x = twin_input(key.dtype, WV_DIMS(3, 4, 5), sample_any, TRANSPOSED), *y = x;
    for (int i = 1; i < count; i++) {
      x = add(x, twin_input(key.dtype, x->shape, sample_any, DENSE));
      y = add(y, twin_input(key.dtype, x->shape, sample_any, DENSE));
    }
    verify(twin_fold(FOLD_SUM, x, WV_ALL_AXES, false));
    verify(
        add(y, twin_fold(FOLD_MAX, twin_input(key.dtype, y->shape, sample_any, DENSE), WV_ALL_AXES, true)));
  }
}

/* A broadcast axis lies between two that a fold should take in the other order. */
static void split_by_broadcast(case_key key) {
  twin *x = twin_broadcast(twin_input(key.dtype, WV_DIMS(6, 1, 9), sample_any, TRANSPOSED), WV_DIMS(6, 4, 9));
  expect(twin_fold(FOLD_SUM, x, WV_ALL_AXES, false));
}

static twin *fresh_product(wv_dtype dtype) {
  return pinned(multiply(input(dtype, WV_DIMS(1025)), input(dtype, WV_DIMS(1025))));
}

/* Each product has one reason to be rounded. */
static void rounding_points(case_key key) {
  const wv_dtype dtype = key.dtype;
  twin *c = input(dtype, WV_DIMS(1025));
  twin *stored = fresh_product(dtype), *shared = fresh_product(dtype), *doubled = fresh_product(dtype);
  twin *compared = fresh_product(dtype);
  expect(stored);
  expect(add(stored, c));
  expect(add(shared, c));
  expect(subtract(c, shared));
  expect(subtract(doubled, doubled));
  expect(twin_map(OP_EQUAL, compared, twin_upload(twin_claim("copy", NULL, compared), DENSE)));
  expect(unary(OP_FLOOR, pinned(multiply(input(dtype, c->shape), twin_float(29)))));
  expect(twin_astype(fresh_product(dtype), WV_COMPLEX128));
  if (settings.unfused) expect(add(fresh_product(dtype), c));
}

static void verify_all_true(const char *what, wv_array *array) {
  twin *t = twin_new(WV_BOOL, wv_shape(array), "%s", what);
  for (int64_t i = 0; i < t->size; i++) t->at[i].value = 1;
  t->array = array;
  verify(t);
}

/* Whatever value the formula has, every kernel that computes it must find the same. */
static void equals_its_maximum(case_key key) {
  const wv_dims shape = row_shapes[key.index].shape, axes = WV_DIMS(row_shapes[key.index].axis);
  wv_array *a = input(key.dtype, shape)->array, *b = input(key.dtype, shape)->array;
  wv_array *y =
      wv_add(scope, wv_multiply(scope, wv_tanh(scope, a), b), wv_divide(scope, a, wv_float(scope, 3)));
  wv_array *found = wv_any(scope, wv_equal(scope, y, wv_max(scope, y, axes, true)), axes, false);
  wv_array *lowered = wv_subtract(scope, y, wv_max(scope, y, WV_ALL_AXES, true));
  wv_array *zero = wv_equal(scope, wv_max(scope, lowered, WV_ALL_AXES, false), wv_int(scope, 0));
  wv_array *mirror = wv_subtract(scope, y, wv_flip(scope, y, axes));
  wv_array *odd = wv_equal(scope, mirror, wv_negative(scope, wv_flip(scope, mirror, axes)));
  (void)succeeded(wv_eval(WV_ARRAYS(found, zero, odd)), "eval");
  verify_all_true("any(y == max(y))", found);
  verify_all_true("max(y - max(y)) == 0", zero);
  verify_all_true("y - flip(y) is odd", odd);
}

static wv_array *order_sensitive(wv_array *x, int which) {
  switch (which) {
  case 0: return wv_sum(scope, x, WV_ALL_AXES, false);
  case 1: return wv_sum(scope, x, WV_DIMS(0), false);
  case 2: return wv_var(scope, x, WV_DIMS(1), false, 0);
  default: return wv_softmax(scope, x, 1);
  }
}

static void same_bits(case_key key) {
  twin *a = input(key.dtype, settings.small ? WV_DIMS(67, 300)
                             : key.index    ? WV_DIMS(3, 70001)
                                            : WV_DIMS(2001, 100));
  for (int which = 0; which < 4; which++) {
    wv_array *first = order_sensitive(a->array, which);
    const char *bytes = bytes_of(first, "first run");
    for (int run = 0; run < (settings.thrifty ? 2 : 4); run++) {
      const char *again = bytes_of(order_sensitive(a->array, which), "later run");
      if (bytes && again && memcmp(bytes, again, (size_t)(wv_size(first) * dtypes[key.dtype].size)) != 0)
        report("formula %d gave other bits on run %d", which, run + 2);
    }
  }
}

void add_formula_cases(void) {
  for (wv_dtype dtype = WV_FLOAT16; dtype <= WV_FLOAT64; dtype++) {
    const char *name = dtypes[dtype].name;
    const case_key key = {.dtype = dtype};
    add_case(small_if(dtype == WV_BFLOAT16), gelu, key, "formula/gelu/%s", name);
    add_case(small_if(dtype == WV_FLOAT32), adam, key, "formula/adam/%s", name);
    add_case(ALSO_SMALL, rounding_points, key, "one_value/rounding/%s", name);
    for (int i = 0; i < COUNT_OF(row_shapes); i++) {
      const bool chosen = i == (int)(dtype - WV_FLOAT16);
      const case_key shaped = {dtype, i, 0};
      const bool long_row = row_shapes[i].shape.at[1] > 65536;
      const case_reach reach = small_if(chosen && !long_row);
      if (long_row ? dtype != WV_FLOAT32 && dtype != WV_BFLOAT16
                   : settings.thrifty && !chosen && dtype != WV_FLOAT32)
        continue;
      add_case(reach, softmax, shaped, "formula/softmax/%s/%d", name, i);
      add_case(reach, layer_norm, shaped, "formula/layer_norm/%s/%d", name, i);
      add_case(reach, equals_its_maximum, shaped, "one_value/maximum/%s/%d", name, i);
    }
  }
  add_case(ALSO_SMALL, complex_product, (case_key){.dtype = WV_COMPLEX64}, "formula/complex_product");
  add_case(ALSO_SMALL, nearest, (case_key){.dtype = WV_FLOAT32}, "formula/nearest");
  add_case(ALSO_SMALL, stencil, (case_key){.dtype = WV_INT32}, "formula/stencil");
  add_case(ALSO_SMALL, long_chain, (case_key){.dtype = WV_INT64}, "formula/long_chain");
  add_case(FULL_ONLY, many_operands, (case_key){.dtype = WV_INT32}, "formula/many_operands");
  add_case(FULL_ONLY, split_by_broadcast, (case_key){.dtype = WV_INT32}, "formula/split_by_broadcast");
  add_case(ALSO_SMALL, same_bits, (case_key){WV_FLOAT32, 0, 0}, "same_bits/short_rows");
  add_case(FULL_ONLY, same_bits, (case_key){WV_FLOAT32, 1, 0}, "same_bits/long_rows");
}
