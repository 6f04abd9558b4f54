/* How many kernels a formula takes, and how many are compiled. Lost fusion still gives right answers, so only
 * counts show it. Runs on the default device. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/workloads.h"
#include "counting.h"

static void each_memory_bound_workload_is_one_kernel(void **state) {
  int checked = 0;
  for (size_t i = 0; i < BENCH_WORKLOADS; i++) {
    const bench_workload workload = bench_workload_at(i, BENCH_SIZE_SMALL);
    if (!workload.memory_bound) continue;
    wv_array *in[BENCH_MAX_INPUTS], *out[BENCH_MAX_OUTPUTS];
    for (size_t j = 0; j < workload.input_count; j++)
      in[j] = stored(workload.inputs[j].shape, workload.inputs[j].dtype);
    workload.formula(s, in, out);
    const int64_t kernels = kernels_for(out, workload.output_count);
    if (kernels != 1) fail_msg("%s took %d kernels", workload.name, (int)kernels);
    checked++;
  }
  assert_int_equal(checked, 16); /* gelu, adam, softmax and layernorm among them */
}

static void composite_reductions_are_one_kernel(void **state) {
  wv_array *x = stored(WV_DIMS(40, 300), WV_BFLOAT16);
  for (int axis = 0; axis < 2; axis++) {
    assert_kernels(1, wv_softmax(s, x, axis));
    assert_kernels(1, wv_log_softmax(s, x, axis));
    assert_kernels(1, wv_logsumexp(s, x, WV_DIMS(axis), false));
    assert_kernels(1, wv_std(s, x, WV_DIMS(axis), false, 1));
  }
}

static void a_long_variance_reads_its_input_once(void **state) {
  wv_array *x = stored(WV_DIMS(3000, 40), WV_FLOAT32);
  assert_kernels(1, wv_mean(s, x, WV_DIMS(0), false), wv_var(s, x, WV_DIMS(0), false, 0));
  assert_kernels(1, wv_std(s, x, WV_ALL_AXES, false, 1));
}

static void a_long_softmax_reads_its_input_twice(void **state) {
  assert_kernels(2, wv_softmax(s, stored(WV_DIMS(2, 70000), WV_FLOAT32), 1));
}

static void views_and_constants_take_no_kernel_of_their_own(void **state) {
  wv_array *x = stored(WV_DIMS(6, 8), WV_FLOAT32);
  assert_kernels(0, wv_flip(s, wv_transpose(s, wv_reshape(s, x, WV_DIMS(2, 3, 8)), WV_ALL_AXES), WV_DIMS(1)));
  assert_kernels(0, wv_contiguous(s, x), wv_view(s, x, WV_UINT8));
  wv_array *ramp = wv_reshape(s, wv_arange(s, 0, 48, 1, WV_FLOAT32), WV_DIMS(8, 6));
  wv_array *turned = wv_transpose(s, wv_negative(s, x), WV_ALL_AXES);
  wv_array *sums = wv_sum(s, wv_slice(s, wv_add(s, turned, ramp), 0, 1, WV_NONE, 3), WV_DIMS(1), false);
  assert_kernels(1, sums);
  assert_values(sums, 45, 153, 261);
}

static void results_of_one_input_share_a_kernel(void **state) {
  wv_array *x = stored(WV_DIMS(20, 30), WV_FLOAT32), *other = stored(WV_DIMS(20, 30), WV_FLOAT32);
  assert_kernels(1, wv_exp(s, x), wv_sin(s, x));
  assert_kernels(1, wv_sum(s, x, WV_DIMS(1), false), wv_argmax(s, x, 1, false));
  assert_kernels(2, wv_exp(s, x), wv_sin(s, other));
  wv_array *e = wv_exp(s, x);
  assert_kernels(1, e, wv_sum(s, e, WV_DIMS(0), false));
}

static void equal_subexpressions_are_computed_once(void **state) {
  wv_array *x = stored(WV_DIMS(3, 70000), WV_FLOAT32);
  wv_array *first = wv_max(s, x, WV_DIMS(1), true), *second = wv_max(s, x, WV_DIMS(1), true);
  const int64_t before = counter(WV_STAT_BYTES_ACTIVE);
  assert_kernels(1, first);
  const int64_t one = counter(WV_STAT_BYTES_ACTIVE) - before;
  wv_array *third = wv_max(s, x, WV_DIMS(1), true);
  assert_kernels(1, second, third);
  assert_int_equal(counter(WV_STAT_BYTES_ACTIVE) - before, 2 * one);
}

static void a_costly_broadcast_is_stored_first(void **state) {
  wv_array *x = stored(WV_DIMS(512, 512), WV_FLOAT32), *row = stored(WV_DIMS(512), WV_FLOAT32);
  assert_kernels(1, wv_add(s, x, wv_negative(s, row)));
  assert_kernels(2, wv_add(s, x, wv_sin(s, row)));
}

static void distances_between_points_never_reach_memory(void **state) {
  wv_array *a = stored(WV_DIMS(1024, 1, 3), WV_FLOAT32);
  wv_array *b = wv_from_host(s, (float[]){0, 0, 0, 1, 2, 1, 1, 1, 3}, WV_DIMS(3, 3), WV_FLOAT32);
  wv_array *distances = wv_sum(s, wv_square(s, wv_subtract(s, a, b)), WV_DIMS(2), false);
  wv_array *nearest = wv_argmin(s, distances, 1, false);
  assert_kernels(1, nearest);
  assert_values(wv_sum(s, nearest, WV_ALL_AXES, false), 1024);
}

static void overlapping_slices_take_no_more_kernels_than_unfused(void **state) {
  enum { LEVELS = 40 };
  wv_array *x = stored(WV_DIMS(LEVELS + 1), WV_FLOAT64);
  for (int level = 0; level < LEVELS; level++)
    x = wv_add(s, wv_slice(s, x, 0, 1, WV_NONE, 1), wv_slice(s, x, 0, WV_NONE, -1, 1));
  assert_in_range(kernels_for(WV_ARRAYS(x)), 1, LEVELS);
  assert_values(x, ldexp(1, LEVELS));
}

static void a_long_chain_is_cut_into_repeating_pieces(void **state) {
  wv_array *x = stored(WV_DIMS(2), WV_INT32);
  const int64_t compiled = counter(WV_STAT_KERNELS_COMPILED);
  for (int i = 0; i < 10000; i++) x = wv_add(s, x, wv_int(s, 1));
  assert_in_range(kernels_for(WV_ARRAYS(x)), 2, 200);
  assert_in_range(counter(WV_STAT_KERNELS_COMPILED) - compiled, 0, 2);
  assert_values(x, 10001, 10001);
}

static void fusion_can_be_turned_off(void **state) {
  wv_array *x = stored(WV_DIMS(5), WV_FLOAT32);
  assert_kernels(1, wv_abs(s, wv_negative(s, wv_square(s, x))));
  setenv("WEAVE_FUSION", "off", 1);
  const int64_t unfused = kernels_for(WV_ARRAYS(wv_abs(s, wv_negative(s, wv_square(s, x)))));
  unsetenv("WEAVE_FUSION");
  assert_int_equal(unfused, 3);
}

/* The CPU compiles nothing, so there these two could not fail. The kernel cache must be cold. */
static void skip_without_a_compiler(void) {
  if (strcmp(wv_scope_device(s), "cpu") == 0) skip();
}

static void changing_a_scalar_compiles_nothing(void **state) {
  skip_without_a_compiler();
  wv_array *x = stored(WV_DIMS(1), WV_FLOAT64);
  const int64_t before = counter(WV_STAT_KERNELS_COMPILED);
  /* Equal scalars, zero and one are no special cases. */
  const double pairs[][2] = {{2, 3}, {5, 5}, {0, 1}, {1, 0}, {-0.5, 1e300}};
  for (size_t i = 0; i < COUNT_OF(pairs); i++)
    assert_values(wv_subtract(s, wv_multiply(s, x, wv_float(s, pairs[i][0])), wv_float(s, pairs[i][1])),
                  pairs[i][0] - pairs[i][1]);
  assert_int_equal(counter(WV_STAT_KERNELS_COMPILED) - before, 1);
}

static void a_thousand_lengths_compile_few_kernels(void **state) {
  skip_without_a_compiler();
  wv_array *pool = stored(WV_DIMS(1 << 18), WV_FLOAT32);
  const int64_t before = counter(WV_STAT_KERNELS_COMPILED);
  for (int64_t i = 1; i <= 1000; i++) {
    wv_scope *step = wv_scope_open(NULL);
    wv_array *x = wv_slice(step, pool, 0, 0, i <= 990 ? i : (i - 990) * 26001, 1);
    assert_ok(wv_eval(WV_ARRAYS(wv_tanh(step, wv_add(step, x, wv_float(step, 1))))));
    wv_scope_close(step);
  }
  assert_in_range(counter(WV_STAT_KERNELS_COMPILED) - before, 1, 8);
}

int main(void) {
  setenv("WEAVE_CACHE_DIR", "/dev/null/none", 1);
  const struct CMUnitTest tests[] = {
      DEVICE_TEST(each_memory_bound_workload_is_one_kernel),
      DEVICE_TEST(composite_reductions_are_one_kernel),
      DEVICE_TEST(a_long_variance_reads_its_input_once),
      DEVICE_TEST(a_long_softmax_reads_its_input_twice),
      DEVICE_TEST(views_and_constants_take_no_kernel_of_their_own),
      DEVICE_TEST(results_of_one_input_share_a_kernel),
      DEVICE_TEST(equal_subexpressions_are_computed_once),
      DEVICE_TEST(a_costly_broadcast_is_stored_first),
      DEVICE_TEST(distances_between_points_never_reach_memory),
      DEVICE_TEST(overlapping_slices_take_no_more_kernels_than_unfused),
      DEVICE_TEST(a_long_chain_is_cut_into_repeating_pieces),
      DEVICE_TEST(fusion_can_be_turned_off),
      DEVICE_TEST(changing_a_scalar_compiles_nothing),
      DEVICE_TEST(a_thousand_lengths_compile_few_kernels),
  };
  return wv_device_available(NULL) ? cmocka_run_group_tests(tests, NULL, NULL) : SKIPPED;
}
