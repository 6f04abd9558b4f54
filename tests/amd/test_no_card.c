/* The real HIP runtime, on a machine that has no AMD card. */
#include <unistd.h>

#include "testing.h"

TEST(the_error_names_the_runtime_and_the_cpu_works) {
  const float data[] = {1, 2, 3};
  assert_false(wv_device_available("rocm"));
  assert_mentions(wv_last_error(), getenv("WEAVE_HIP_LIBRARY"));
  assert_mentions(wv_last_error(), "found no card");

  wv_scope *s = wv_scope_open("rocm");
  assert_int_equal(wv_status_of(wv_from_host(s, data, WV_DIMS(3), WV_FLOAT32)), WV_ERR_DEVICE);
  assert_ok(wv_scope_use(s, "cpu"));
  double sum = 0;
  assert_ok(wv_item(
      wv_sum(s, wv_square(s, wv_from_host(s, data, WV_DIMS(3), WV_FLOAT32)), WV_ALL_AXES, false), &sum));
  assert_true(sum == 14);
  assert_int_equal(wv_scope_close(s), WV_ERR_DEVICE);
}

int main(void) {
  if (access("/dev/kfd", F_OK) == 0) {
    puts("skipped: this machine has AMD's driver");
    return EXIT_SKIPPED;
  }
  const struct CMUnitTest tests[] = {cmocka_unit_test(the_error_names_the_runtime_and_the_cpu_works)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
