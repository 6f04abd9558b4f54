/* When transforms go to the simulator's rocFFT, and that they are right whether they do or not.
 *
 * usage: test_fft_library used|unused|tried
 *   unused: the library must not even be loaded. tried: it must be given nothing but its trial. */
#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "backend/rocm/platform/library.h"
#include "tests/core/checks.h"

static const char *mode;

/* -1 if the library is not loaded. */
static int counter(const char *name) {
  wvi_library library = {0};
  return wvi_library_find_loaded(&library, "librocfft.") ? *(int *)dlsym(library.handle, name) : -1;
}

static int transforms(void) { return counter("hipsim_rocfft_transforms"); }

/* Checks the transform of a 1 at place 1, and returns how many the library has made so far. */
static int transform_impulse(int64_t length, bool real) {
  float parts[2 * 64] = {0};
  parts[real ? 1 : 2] = 1;
  wv_array *a = wv_from_host(s, parts, WV_DIMS(length), real ? WV_FLOAT32 : WV_COMPLEX64);
  wv_array *spectrum = (real ? wv_rfft : wv_fft)(s, a, WV_NO_DIMS, WV_ALL_AXES);
  assert_ok(wv_read(spectrum, parts, (size_t)wv_size(spectrum), WV_COMPLEX64));
  for (int64_t k = 0; k < wv_size(spectrum); k++) {
    const double angle = -2 * M_PI * (double)k / (double)length;
    assert_true(hypot(parts[2 * k] - cos(angle), parts[2 * k + 1] - sin(angle)) < 1e-6);
  }
  return transforms();
}

static void the_first_transform_follows_a_trial(void **state) {
  assert_int_equal(transforms(), -1);
  const bool used = strcmp(mode, "used") == 0, tried = strcmp(mode, "tried") == 0;
  assert_int_equal(transform_impulse(9, false), used ? 2 : tried ? 1 : -1);
  assert_int_equal(transform_impulse(9, true), used ? 3 : tried ? 1 : -1);
  assert_string_equal(wv_last_error(), "");
}

/* The library has spoilt its input by the time that it fails. */
static void after_a_failure_the_host_stands_in_once(void **state) {
  const char *const failures[] = {"rocfft_plan_create:1", "rocfft_execution_info_create:1",
                                  "rocfft_execute:1"};
  for (size_t i = 0; i < COUNT_OF(failures); i++) {
    const int before = transforms();
    setenv("HIPSIM_FAIL", failures[i], 1);
    assert_int_equal(transform_impulse(10, i == 1), before);
    assert_int_equal(transform_impulse(10, i == 1), before + 1);
  }
  unsetenv("HIPSIM_FAIL");
}

static void plans_are_reused_and_limited(void **state) {
  const int before = counter("hipsim_rocfft_plans");
  transform_impulse(9, false);
  assert_int_equal(counter("hipsim_rocfft_plans"), before);
  for (int64_t length = 2; length <= 64; length++) transform_impulse(length, false);
  assert_int_equal(counter("hipsim_rocfft_plans"), 32);
}

static void each_card_has_its_own_trial(void **state) {
  const int before = transforms();
  assert_ok(wv_scope_use(s, "rocm:1"));
  assert_int_equal(transform_impulse(9, false), before + 2);
}

int main(int argc, char **argv) {
  if (argc != 2) return EXIT_FAILURE;
  mode = argv[1];
  const struct CMUnitTest first[] = {DEVICE_TEST(the_first_transform_follows_a_trial)};
  const struct CMUnitTest rest[] = {DEVICE_TEST(after_a_failure_the_host_stands_in_once),
                                    DEVICE_TEST(plans_are_reused_and_limited),
                                    DEVICE_TEST(each_card_has_its_own_trial)};
  const int failed = cmocka_run_group_tests(first, NULL, NULL);
  return failed || strcmp(mode, "used") != 0 ? failed : cmocka_run_group_tests(rest, NULL, NULL);
}
