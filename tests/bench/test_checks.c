/* The benchmark's checks must refuse wrong results, or its times would prove nothing. */
#include "point.h"
#include "reference.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static void assert_refused(const char *problem, const char *reason, const char *name) {
  if (!problem || !strstr(problem, reason))
    fail_msg("%s: the check said: %s", name, problem ? problem : "right");
}

/* Integers are off by one; floats by 5% in bfloat16, and by less where there is more precision. */
static wv_array *slightly_off(wv_scope *s, wv_array *a) {
  switch (wv_dtype_of(a)) {
  case WV_BFLOAT16: return wv_multiply(s, a, wv_float(s, 1.05));
  case WV_FLOAT16: return wv_multiply(s, a, wv_float(s, 1.005));
  case WV_FLOAT32: return wv_multiply(s, a, wv_float(s, 1.002));
  case WV_FLOAT64: return wv_multiply(s, a, wv_float(s, 1 + 1e-9));
  default: return wv_add(s, a, wv_int(s, 1));
  }
}

static wv_array *with_one_wrong(wv_scope *s, wv_array *a, int64_t index) {
  wv_array *places = wv_reshape(s, wv_arange(s, 0, (double)wv_size(a), 1, WV_INT32), wv_shape(a));
  return wv_where(s, wv_equal(s, places, wv_int(s, index)), wv_add(s, a, wv_int(s, 5)), a);
}

static void workloads_refuse_wrong_values(void **state) {
  (void)state;
  for (size_t i = 0; i < BENCH_ALL_WORKLOADS; i++) {
    const bench_workload workload = bench_workload_at(i, BENCH_SIZE_SMALL);
    wv_scope *s = wv_scope_open("cpu");
    wv_array *in[BENCH_MAX_INPUTS], *out[BENCH_MAX_OUTPUTS];
    bench_make_inputs(s, &workload, in);
    workload.formula(s, in, out);
    assert_null(bench_check_workload(&workload, out));
    for (size_t k = 0; k < workload.output_count; k++) {
      wv_array *right = out[k];
      wv_array *wrong[] = {slightly_off(s, right), with_one_wrong(s, right, 0),
                           with_one_wrong(s, right, wv_size(right) - 1)};
      for (size_t w = 0; w < 3; w++) {
        out[k] = wrong[w];
        assert_refused(bench_check_workload(&workload, out), "element", workload.name);
      }
      out[k] = right;
    }
    assert_int_equal(wv_scope_close(s), WV_OK);
  }
}

static void a_result_must_have_the_right_layout(void **state) {
  (void)state;
  const bench_point point = {
      .op = BENCH_PERMUTE, .dtype = WV_FLOAT32, .shape = WV_DIMS(6, 4), .order = WV_DIMS(1, 0)};
  wv_scope *s = wv_scope_open("cpu");
  wv_array *input = bench_upload(s, bench_point_data(&point), point.shape);
  wv_array *right = bench_point_result(s, &point, input);
  assert_null(bench_point_check(&point, right));
  assert_refused(bench_point_check(&point, wv_transpose(s, input, point.order)), "row-major", "a view");
  assert_refused(bench_point_check(&point, wv_reshape(s, right, WV_DIMS(2, 12))), "shape", "reshaped");
  assert_refused(bench_point_check(&point, wv_astype(s, right, WV_FLOAT64)), "dtype", "widened");
  assert_refused(bench_point_check(&point, wv_multiply(s, right, wv_sqrt(s, wv_float(s, -1)))), "nan", "NaN");
  wv_scope_close(s);
}

static void points_refuse_wrong_values(void **state) {
  (void)state;
  size_t count = 0;
  const bench_point *points = bench_sweep_points(BENCH_SIZE_SMALL, &count);
  for (const bench_point *point = points; point < points + count; point++) {
    wv_scope *s = wv_scope_open("cpu");
    wv_array *pool =
        bench_upload(s, bench_point_data(point), WV_DIMS(point->start + bench_elements(point->shape)));
    wv_array *right = bench_point_result(s, point, bench_point_input(s, point, pool));
    assert_refused(bench_point_check(point, slightly_off(s, right)), "element", point->row);
    assert_int_equal(wv_scope_close(s), WV_OK);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(workloads_refuse_wrong_values),
                                     cmocka_unit_test(a_result_must_have_the_right_layout),
                                     cmocka_unit_test(points_refuse_wrong_values)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
