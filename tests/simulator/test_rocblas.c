/* When products go to rocBLAS, and that they are right whether they do or not. The first card has its
 * kernels.
 *
 * usage: test_rocblas used|unused|tried
 *   unused: the library must not even be loaded. tried: it must be given nothing but its trials. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "backend/rocm/platform/library.h"
#include "tests/core/checks.h"

static const char *mode;

static int products_so_far(void) {
  wvi_library library = {0};
  return wvi_library_find_loaded(&library, "librocblas.")
             ? *(int *)dlsym(library.handle, "hipsim_rocblas_products")
             : -1;
}

static int value_at(int64_t place) { return (int)(place * place % 1009 % 3) - 1; }

/* A view of stored values, in which axis i has the place order[i]. */
static wv_array *operand(wv_dims shape, wv_dims order, wv_dtype dtype, int8_t **out_values) {
  wv_scope *host = wv_scope_open("cpu");
  wv_dims stored = {.n = shape.n};
  int64_t count = 1;
  for (int i = 0; i < shape.n; i++) count *= stored.at[order.at[i]] = shape.at[i];
  int8_t *values = *out_values = test_malloc((size_t)count);
  for (int64_t i = 0; i < count; i++) values[i] = (int8_t)value_at(i);
  wv_array *a = wv_from_host(host, values, stored, WV_INT8);
  assert_ok(wv_read(wv_transpose(host, a, order), values, (size_t)count, WV_INT8));
  wv_array *moved = wv_to_device(s, wv_astype(host, a, dtype));
  assert_ok(wv_eval(WV_ARRAYS(moved)));
  assert_ok(wv_scope_close(host));
  return wv_transpose(s, moved, order);
}

/* Checks a product of (outer, inner) matrices, and returns the calls of the library that it took. */
static int calls_for(wv_dtype dtype, wv_dims sizes, wv_dims a_order, wv_dims b_order) {
  const int64_t outer = sizes.at[0], inner = sizes.at[1], m = sizes.at[2], k = sizes.at[3], n = sizes.at[4];
  const int before = products_so_far();
  int8_t *a, *b;
  wv_array *left = operand(WV_DIMS(outer, inner, m, k), a_order, dtype, &a);
  wv_array *c = wv_matmul(s, left, operand(WV_DIMS(outer, inner, k, n), b_order, dtype, &b));
  float *got = test_malloc((size_t)wv_size(c) * sizeof *got);
  assert_ok(wv_eval(WV_ARRAYS(c)));
  wv_scope *host = wv_scope_open("cpu");
  assert_ok(wv_read(wv_to_device(host, c), got, (size_t)wv_size(c), WV_FLOAT32));
  assert_ok(wv_scope_close(host));
  for (int64_t i = wv_size(c) - 1; i >= 0; i -= 7) {
    int sum = 0;
    for (int64_t e = 0; e < k; e++) sum += a[i / n * k + e] * b[(i / n / m * k + e) * n + i % n];
    if (got[i] != (float)sum) fail_msg("element %ld is %g, not %d", (long)i, got[i], sum);
  }
  test_free(a), test_free(b), test_free(got);
  return products_so_far() - (before < 0 && products_so_far() >= 0 ? 0 : before);
}

#define PLAIN WV_DIMS(0, 1, 2, 3)
#define TURNED WV_DIMS(0, 1, 3, 2)
#define HEADS WV_DIMS(0, 2, 1, 3)
#define LARGE WV_DIMS(1, 1, 200, 250, 168)

static void small_products_do_not_load_it(void **state) {
  calls_for(WV_FLOAT32, WV_DIMS(1, 1, 1, 64, 48), PLAIN, PLAIN);
  assert_int_equal(products_so_far(), -1);
}

static void the_first_large_product_follows_a_trial(void **state) {
  const int calls = calls_for(WV_FLOAT32, LARGE, PLAIN, PLAIN);
  if (strcmp(mode, "unused") == 0)
    assert_int_equal(products_so_far(), -1);
  else
    assert_int_equal(calls, strcmp(mode, "used") == 0 ? 2 : 1);
}

static void each_dtype_has_its_trial(void **state) {
  for (wv_dtype dtype = WV_FLOAT16; dtype <= WV_COMPLEX128; dtype++)
    assert_int_equal(calls_for(dtype, LARGE, dtype % 2 ? TURNED : PLAIN, dtype / 2 % 2 ? TURNED : PLAIN),
                     dtype == WV_FLOAT32 ? 1 : 2);
}

static void batches_take_a_call_for_each_strided_run(void **state) {
  assert_int_equal(calls_for(WV_FLOAT32, WV_DIMS(2, 3, 120, 100, 128), PLAIN, TURNED), 1);
  assert_int_equal(calls_for(WV_FLOAT32, WV_DIMS(2, 6, 120, 100, 128), HEADS, PLAIN), 2);
}

static void a_failed_call_falls_back_once(void **state) {
  setenv("HIPSIM_FAIL", "rocblas_gemm_strided_batched_ex:1", 1);
  assert_int_equal(calls_for(WV_FLOAT32, LARGE, PLAIN, PLAIN), 0);
  assert_int_equal(calls_for(WV_FLOAT32, LARGE, PLAIN, PLAIN), 1);
  unsetenv("HIPSIM_FAIL");
}

/* The second card is of the first one's kind, and the third has no kernels. */
static void each_card_is_judged_alone(void **state) {
  assert_ok(wv_scope_use(s, "rocm:1"));
  assert_int_equal(calls_for(WV_FLOAT32, LARGE, PLAIN, PLAIN), 2);
  assert_ok(wv_scope_use(s, "rocm:2"));
  assert_int_equal(calls_for(WV_FLOAT32, LARGE, PLAIN, PLAIN), 0);
}

int main(int argc, char **argv) {
  if (argc != 2) return EXIT_FAILURE;
  mode = argv[1];
  const struct CMUnitTest first[] = {DEVICE_TEST(small_products_do_not_load_it),
                                     DEVICE_TEST(the_first_large_product_follows_a_trial)};
  const struct CMUnitTest rest[] = {
      DEVICE_TEST(each_dtype_has_its_trial), DEVICE_TEST(batches_take_a_call_for_each_strided_run),
      DEVICE_TEST(a_failed_call_falls_back_once), DEVICE_TEST(each_card_is_judged_alone)};
  const int failed = cmocka_run_group_tests(first, NULL, NULL);
  return failed || wv_device_count() < 4 ? failed : cmocka_run_group_tests(rest, NULL, NULL);
}
