/* Reductions, scans, merges and scatters by operators, against finite differences. */
#include "differences.h"

static void zero(wv_scope *in, wv_array **state, wv_dtype dtype, void *context) {
  state[0] = wv_zeros(in, WV_NO_DIMS, dtype);
}

/* 1 + state is a product. */
static void compound(wv_scope *in, wv_array **state, wv_array *const *later, void *context) {
  state[0] = wv_add(in, wv_add(in, state[0], later[0]), wv_multiply(in, state[0], later[0]));
}

static void no_change(wv_scope *in, wv_array **state, wv_dtype dtype, void *context) {
  state[0] = wv_zeros(in, WV_NO_DIMS, dtype);
  state[1] = wv_ones(in, WV_NO_DIMS, dtype);
}

/* Of affine maps, which do not commute. */
static void compose(wv_scope *in, wv_array **state, wv_array *const *later, void *context) {
  state[0] = wv_add(in, later[0], wv_multiply(in, later[1], state[0]));
  state[1] = wv_multiply(in, later[1], state[1]);
}

static void nothing_yet(wv_scope *in, wv_array **state, wv_dtype dtype, void *context) {
  state[0] = wv_zeros(in, WV_NO_DIMS, WV_INT32);
  state[1] = wv_zeros(in, WV_NO_DIMS, dtype);
}

static void join_means(wv_scope *in, wv_array **state, wv_array *const *later, void *context) {
  state[0] = wv_add(in, state[0], later[0]);
  wv_array *step = wv_multiply(in, wv_subtract(in, later[1], state[1]), later[0]);
  state[1] = wv_add(in, state[1], wv_divide(in, step, wv_maximum(in, state[0], wv_int(in, 1))));
}

static void add_to_mean(wv_scope *in, wv_array **state, wv_array *const *x, void *context) {
  join_means(in, state, (wv_array *[]){wv_int(in, 1), wv_sin(in, x[0])}, context);
}

static const wv_operator interest = {"interest", 1, 1, zero, NULL, compound, NULL};
static const wv_operator affine = {"affine", 2, 2, no_change, NULL, compose, NULL};
static const wv_operator mean = {"mean", 2, 1, nothing_yet, add_to_mean, join_means, NULL};

static const wv_operator *operator_of(int variant) {
  return (const wv_operator *[]){&interest, &mean, wv_max_operator(), &affine}[variant % 4];
}

static wv_array *both(const wv_operator *op, wv_array *const *parts) {
  return op->parts == 1 ? parts[0] : wv_multiply(s, parts[1], parts[0]);
}

static wv_array *input(wv_dims shape, int variant) {
  return sampled(shape, -0.9, 0.9, variant % 8 == 7 ? WV_COMPLEX128 : WV_FLOAT64);
}

static wv_array *reduced(wv_array *const *x, int variant) {
  const wv_dims axes[] = {WV_DIMS(1), WV_ALL_AXES, WV_DIMS(0)};
  wv_array *parts[2];
  (void)wv_reduce(s, x, 1, axes[variant / 4], variant / 4 == 2, operator_of(variant), parts);
  return both(operator_of(variant), parts);
}

static void reductions(void **state) {
  for (int variant = 0; variant < 12; variant++)
    if (operator_of(variant) != &affine) CHECK(reduced, variant, input(WV_DIMS(2, 7), variant));
}

/* The bits of the variant are the operator's two, then the axis, reverse and inclusive. */
static wv_array *scanned(wv_array *const *x, int variant) {
  const wv_operator *op = operator_of(variant);
  wv_array *parts[2], *values[] = {x[0], wv_cos(s, x[0])};
  (void)wv_scan(s, values, (size_t)op->arity, variant >> 2 & 1, variant >> 3 & 1, variant >> 4 & 1, op,
                parts);
  return both(op, parts);
}

static void scans(void **state) {
  for (int variant = 0; variant < 32; variant++)
    if (variant % 4 != 2) CHECK(scanned, variant, input(WV_DIMS(1 + variant / 8, 7 - variant / 8), variant));
}

/* The first part of a mean's state is a count. */
static void target_of(const wv_operator *op, wv_array *x, wv_array **target) {
  target[0] = op == &mean ? counting(wv_shape(x)) : x;
  target[1] = wv_cos(s, x);
}

static wv_array *scattered(wv_array *const *x, int variant) {
  const wv_operator *op = operator_of(variant);
  wv_array *parts[2], *target[2], *updates[] = {x[1], wv_exp(s, x[1])};
  target_of(op, x[0], target);
  (void)wv_scatter_reduce(s, target, (size_t)op->parts, VECTOR(int8_t, WV_INT8, 2, 0, -1, 2, 0), updates,
                          (size_t)op->arity, 0, op, WV_SCATTER_SHARED, parts);
  return both(op, parts);
}

static wv_array *merged(wv_array *const *x, int variant) {
  const wv_operator *op = operator_of(variant);
  wv_array *parts[2], *target[2], *values[] = {x[1], wv_exp(s, x[1])};
  target_of(op, x[0], target);
  const wv_region region = {WV_DIMS(2, 0), WV_DIMS(-2, 1), WV_DIMS(1, 0)};
  (void)wv_merge(s, target, (size_t)op->parts, values, (size_t)op->arity, region, op, WV_MERGE_APPLY, parts);
  return both(op, parts);
}

static void scatters_and_merges(void **state) {
  for (int variant = 0; variant < 8; variant++) {
    wv_array *table = input(WV_DIMS(3, 2), variant);
    CHECK(scattered, variant, table, input(variant < 4 ? WV_DIMS(5, 2) : WV_DIMS(2), variant));
    CHECK(merged, variant, table, input(WV_DIMS(2, 2), variant));
  }
}

/* With every factor 1, the first term is part of all the results. */
static void a_long_recurrence_takes_few_kernels(void **state) {
  wv_array *terms = wv_zeros(s, WV_DIMS(1000), WV_FLOAT16), *factors = wv_ones_like(s, terms);
  wv_array *g = gradient(wv_scan(s, WV_ARRAYS(terms, factors), 0, false, true, &affine, NULL), terms);
  const int64_t before = wv_stat("cpu", WV_STAT_KERNELS_RUN);
  assert_values(wv_slice(s, g, 0, 0, 1000, 333), 1000, 667, 334, 1);
  assert_in_range(wv_stat("cpu", WV_STAT_KERNELS_RUN) - before, 1, 200);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SCOPED_TEST(reductions),
      SCOPED_TEST(scans),
      SCOPED_TEST(scatters_and_merges),
      SCOPED_TEST(a_long_recurrence_takes_few_kernels),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
