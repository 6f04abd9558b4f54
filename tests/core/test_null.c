/* A NULL in any place is an error that names the op, and an error array in any place is passed on. */
#include <string.h>

#include "checks.h"

/* Checks one op's result; `message` is what must follow its name, or NULL if it must pass on `passed`. */
static void check(const char *call, wv_array *result, const char *message, wv_array *passed) {
  char expected[128];
  const char *name = call + strlen("wv_");
  (void)snprintf(expected, sizeof expected, "%.*s: %s", (int)strcspn(name, "("), name,
                 message ? message : "");
  assert_non_null(result);
  if (!message) {
    assert_string_equal(wv_error(result), wv_error(passed));
    return;
  }
  assert_fails(wv_status_of(result), WV_ERR_ARGUMENT, expected);
}

#define CHECK(call) check(#call, call, message, bad)

static void ops_without_inputs(wv_scope *in, const char *message) {
  wv_array *bad = NULL;
  CHECK(wv_from_host(in, "", WV_DIMS(1), WV_INT8));
  CHECK(wv_float(in, 1));
  CHECK(wv_int(in, 1));
  CHECK(wv_complex(in, 1, 1));
  CHECK(wv_full(in, WV_DIMS(1), 1, WV_INT8));
  CHECK(wv_zeros(in, WV_DIMS(1), WV_INT8));
  CHECK(wv_ones(in, WV_DIMS(1), WV_INT8));
  CHECK(wv_arange(in, 0, 1, 1, WV_INT8));
  CHECK(wv_linspace(in, 0, 1, 2, WV_INT8));
  CHECK(wv_eye(in, 1, 1, 0, WV_INT8));
  CHECK(wv_load_npy(in, "absent.npy"));
  CHECK(wv_random_key(in, 1));
}

static void elementwise_ops(wv_scope *in, wv_array *bad, wv_array *good, const char *message) {
#define ARITY_1(function, call) check(call, function(in, bad), message, bad);
#define ARITY_2(function, call)                                                                              \
  check(call, function(in, bad, good), message, bad);                                                        \
  check(call, function(in, good, bad), message, bad);
#define OP(NAME, name, arity, ...) ARITY_##arity(wv_##name, "wv_" #name)
#include "backend/kernel/elementwise.def"
  CHECK(wv_nan_to_num(in, bad));
  for (int place = 0; place < 3; place++) {
    wv_array *a = place == 0 ? bad : good, *b = place == 1 ? bad : good, *c = place == 2 ? bad : good;
    CHECK(wv_where(in, a, b, c));
    CHECK(wv_clip(in, a, b, c));
    if (place == 2) continue;
    CHECK(wv_isclose(in, a, b, 0, 0, false));
    CHECK(wv_allclose(in, a, b, 0, 0, false));
    CHECK(wv_array_equal(in, a, b, false));
    CHECK(wv_matmul(in, a, b));
    CHECK(wv_inner(in, a, b));
    CHECK(wv_outer(in, a, b));
    CHECK(wv_tensordot(in, a, b, WV_NO_DIMS, WV_NO_DIMS));
    CHECK(wv_einsum(in, "...,...", WV_ARRAYS(a, b)));
  }
}

static void indexing_ops(wv_scope *in, wv_array *bad, const char *message) {
  wv_array *good = wv_zeros(s, WV_DIMS(1), WV_INT32);
  for (int place = 0; place < 3; place++) {
    wv_array *a = place == 0 ? bad : good, *b = place == 1 ? bad : good, *c = place == 2 ? bad : good;
    CHECK(wv_put_along_axis(in, a, b, c, 0));
    CHECK(wv_scatter(in, a, b, c, 0, WV_SCATTER_SHARED));
    CHECK(wv_scatter_add(in, a, b, c, 0, WV_SCATTER_SHARED));
    CHECK(wv_scatter_prod(in, a, b, c, 0, WV_SCATTER_SHARED));
    CHECK(wv_scatter_max(in, a, b, c, 0, WV_SCATTER_SHARED));
    CHECK(wv_scatter_min(in, a, b, c, 0, WV_SCATTER_SHARED));
    CHECK(wv_scatter_reduce(in, &a, 1, b, &c, 1, 0, wv_sum_operator(), WV_SCATTER_SHARED, NULL));
    if (place == 2) continue;
    CHECK(wv_take(in, a, b, 0));
    CHECK(wv_take_along_axis(in, a, b, 0));
  }
}

static void assembly_and_random_ops(wv_scope *in, wv_array *bad, const char *message) {
  wv_array *good = wv_random_key(s, 1);
  CHECK(wv_concatenate(in, WV_ARRAYS(good, bad), 0));
  CHECK(wv_stack(in, WV_ARRAYS(bad, good), 0));
  CHECK(wv_tile(in, bad, WV_DIMS(1)));
  CHECK(wv_repeat(in, bad, 1, 0));
  CHECK(wv_roll(in, bad, 1, 0));
  CHECK(wv_tril(in, bad, 0));
  CHECK(wv_triu(in, bad, 0));
  CHECK(wv_diagonal(in, bad, 0, 0, 1));
  CHECK(wv_random_fold_in(in, bad, 0));
  CHECK(wv_random_bits(in, bad, WV_NO_DIMS, WV_UINT8));
  CHECK(wv_random_uniform(in, bad, 0, 1, WV_NO_DIMS, WV_FLOAT32));
  CHECK(wv_random_normal(in, bad, WV_NO_DIMS, WV_FLOAT32));
  CHECK(wv_random_randint(in, bad, 0, 1, WV_NO_DIMS, WV_INT8));
  CHECK(wv_random_permutation(in, bad, 1));
  for (int place = 0; place < 2; place++) {
    wv_array *a = place ? good : bad, *b = place ? bad : good;
    CHECK(wv_slice_update(in, a, b, WV_NO_DIMS));
    CHECK(wv_pad(in, a, WV_DIMS(0), WV_DIMS(0), b));
    CHECK(wv_random_bernoulli(in, a, b, WV_NO_DIMS));
    CHECK(wv_random_categorical(in, a, b, 0));
  }
}

static void other_ops(wv_scope *in, wv_array *bad, const char *message) {
  assembly_and_random_ops(in, bad, message);
  indexing_ops(in, bad, message);
  CHECK(wv_full_like(in, bad, 1));
  CHECK(wv_zeros_like(in, bad));
  CHECK(wv_ones_like(in, bad));
  CHECK(wv_reshape(in, bad, WV_DIMS(1)));
  CHECK(wv_flatten(in, bad, 0, 0));
  CHECK(wv_transpose(in, bad, WV_ALL_AXES));
  CHECK(wv_swapaxes(in, bad, 0, 0));
  CHECK(wv_moveaxis(in, bad, 0, 0));
  CHECK(wv_expand_dims(in, bad, WV_DIMS(0)));
  CHECK(wv_squeeze(in, bad, WV_ALL_AXES));
  CHECK(wv_slice(in, bad, 0, 0, 1, 1));
  CHECK(wv_flip(in, bad, WV_ALL_AXES));
  CHECK(wv_broadcast_to(in, bad, WV_DIMS(1)));
  CHECK(wv_contiguous(in, bad));
  CHECK(wv_astype(in, bad, WV_BOOL));
  CHECK(wv_view(in, bad, WV_BOOL));
  CHECK(wv_to_device(in, bad));
  CHECK(wv_sum(in, bad, WV_ALL_AXES, false));
  CHECK(wv_prod(in, bad, WV_ALL_AXES, false));
  CHECK(wv_mean(in, bad, WV_ALL_AXES, false));
  CHECK(wv_max(in, bad, WV_ALL_AXES, false));
  CHECK(wv_min(in, bad, WV_ALL_AXES, false));
  CHECK(wv_all(in, bad, WV_ALL_AXES, false));
  CHECK(wv_any(in, bad, WV_ALL_AXES, false));
  CHECK(wv_var(in, bad, WV_ALL_AXES, false, 0));
  CHECK(wv_std(in, bad, WV_ALL_AXES, false, 0));
  CHECK(wv_logsumexp(in, bad, WV_ALL_AXES, false));
  CHECK(wv_argmax(in, bad, 0, false));
  CHECK(wv_sort(in, bad, 0));
  CHECK(wv_argsort(in, bad, 0));
  CHECK(wv_topk(in, bad, 1, 0, NULL));
  CHECK(wv_median(in, bad, WV_ALL_AXES, false));
  CHECK(wv_argmin(in, bad, 0, false));
  CHECK(wv_softmax(in, bad, 0));
  CHECK(wv_log_softmax(in, bad, 0));
  CHECK(wv_hold(in, bad));
  wv_array *part = NULL;
  assert_int_not_equal(wv_split(in, bad, 1, 0, &part), WV_OK);
  check("wv_split", part, message, bad);
  part = NULL;
  assert_int_not_equal(wv_split_at(in, bad, NULL, 0, 0, &part), WV_OK);
  check("wv_split_at", part, message, bad);
}

static void a_null_scope(void **state) {
  wv_array *good = counting(WV_DIMS(1));
  ops_without_inputs(NULL, "the scope is NULL");
  elementwise_ops(NULL, good, good, "the scope is NULL");
  other_ops(NULL, good, "the scope is NULL");
  assert_fails(wv_scope_use(NULL, "cpu"), WV_ERR_ARGUMENT, "scope_use: the scope is NULL");
  assert_fails(wv_scope_close(NULL), WV_ERR_ARGUMENT, "scope_close: the scope is NULL");
  assert_string_equal(wv_scope_device(NULL), "none");
  assert_string_equal(wv_scope_error(NULL), "the scope is NULL");
  assert_error(wv_exp(s, wv_int(NULL, 1)), WV_ERR_ARGUMENT, "*the scope is NULL");
}

static void a_null_input(void **state) {
  elementwise_ops(s, NULL, counting(WV_DIMS(1)), "*array*is NULL");
  other_ops(s, NULL, "*array*is NULL");
}

static void an_error_input(void **state) {
  wv_array *bad = wv_zeros(s, WV_DIMS(-1), WV_BOOL);
  elementwise_ops(s, bad, counting(WV_DIMS(1)), NULL);
  other_ops(s, bad, NULL);
}

static void a_null_array_is_described_as_an_error(void **state) {
  assert_shape(NULL, WV_DIMS(0));
  assert_int_equal(wv_ndim(NULL), 1);
  assert_int_equal(wv_dim(NULL, 0), 0);
  assert_int_equal(wv_size(NULL), 0);
  assert_dtype(NULL, WV_BOOL);
  assert_string_equal(wv_device_of(NULL), "none");
  assert_int_equal(wv_status_of(NULL), WV_ERR_ARGUMENT);
  assert_string_equal(wv_error(NULL), "the array is NULL");
  assert_null(wv_retain(NULL));
  wv_release(NULL);
}

static void a_null_array_cannot_be_read(void **state) {
  double value;
  assert_fails(wv_eval(NULL, 1), WV_ERR_ARGUMENT, "eval: *NULL");
  assert_fails(wv_eval(WV_ARRAYS(wv_int(s, 1), NULL)), WV_ERR_ARGUMENT, "eval: *NULL");
  assert_fails(wv_eval_async(WV_ARRAYS(NULL)), WV_ERR_ARGUMENT, "eval*: *NULL");
  assert_fails(wv_read(NULL, &value, 1, WV_FLOAT64), WV_ERR_ARGUMENT, "read: the array is NULL");
  assert_fails(wv_item(NULL, &value), WV_ERR_ARGUMENT, "item: the array is NULL");
  assert_fails(wv_strides(NULL, &(wv_dims){0}), WV_ERR_ARGUMENT, "strides: the array is NULL");
  assert_fails(wv_print(NULL, stdout), WV_ERR_ARGUMENT, "print: the array is NULL");
  assert_fails(wv_format(NULL, NULL, 0, NULL), WV_ERR_ARGUMENT, "format: the array is NULL");
  assert_fails(wv_save_npy(NULL, "unwritten.npy"), WV_ERR_ARGUMENT, "save_npy: the array is NULL");
}

static void other_null_pointers(void **state) {
  wv_array *a = counting(WV_DIMS(1)), *parts[2];
  assert_error(wv_from_host(s, NULL, WV_DIMS(2), WV_INT8), WV_ERR_ARGUMENT,
               "from_host: the data for shape (2,) is NULL");
  assert_error(wv_load_npy(s, NULL), WV_ERR_ARGUMENT, "load_npy: the path is NULL");
  assert_fails(wv_save_npy(a, NULL), WV_ERR_ARGUMENT, "save_npy: the path is NULL");
  assert_fails(wv_read(a, NULL, 1, WV_INT8), WV_ERR_ARGUMENT, "read: the destination is NULL");
  assert_fails(wv_item(a, NULL), WV_ERR_ARGUMENT, "item: the destination is NULL");
  assert_fails(wv_strides(a, NULL), WV_ERR_ARGUMENT, "strides: the destination is NULL");
  assert_fails(wv_print(a, NULL), WV_ERR_ARGUMENT, "print: the file is NULL");
  assert_fails(wv_format(a, NULL, 8, NULL), WV_ERR_ARGUMENT,
               "format: the buffer is NULL, but its capacity is 8");
  assert_fails(wv_split(s, a, 1, 0, NULL), WV_ERR_ARGUMENT, "split: the list for the parts is NULL");
  assert_fails(wv_split_at(s, a, NULL, 1, 0, parts), WV_ERR_ARGUMENT,
               "split_at: the list of indices is NULL");
  wv_assign(NULL, a);
  assert_string_equal(wv_last_error(), "assign: the slot is NULL");
}

static void null_is_fine_for_nothing(void **state) {
  assert_ok(wv_eval(NULL, 0));
  assert_ok(wv_read(wv_from_host(s, NULL, WV_DIMS(0, 3), WV_BOOL), NULL, 0, WV_INT8));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SCOPED_TEST(a_null_scope),
      SCOPED_TEST(a_null_input),
      SCOPED_TEST(an_error_input),
      SCOPED_TEST(a_null_array_is_described_as_an_error),
      SCOPED_TEST(a_null_array_cannot_be_read),
      SCOPED_TEST(other_null_pointers),
      SCOPED_TEST(null_is_fine_for_nothing),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
