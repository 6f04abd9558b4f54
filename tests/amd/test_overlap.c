/* An evaluation runs its first kernels while its later ones compile. Launches and compiles meet at gates
 * here, so one that does not overlap with the other waits until the alarm ends the test. */
#include <dlfcn.h>
#include <semaphore.h>
#include <unistd.h>

#include "backend/rocm/parallel.h"
#include "testing.h"
#include "tools/offline.h"

enum { KERNELS = 4, PATIENCE_SECONDS = 60 };

static wvi_gpu *gpu;
static wvi_compiler compiler;
static wvi_platform platform;
static atomic_int compiles, compiling, launches;
static void (*in_compile)(int number), (*in_launch)(int number);
static int failing_compile, failing_launch; /* counted from 1 */
static sem_t gates[2];

static wv_status any_target(const char *target) {
  (void)target;
  return WV_OK;
}

static wv_status compile(const char *target, const wvi_program *program, wvi_code *out_code) {
  (void)target, (void)program, (void)out_code;
  const int number = ++compiles;
  compiling++;
  if (in_compile) in_compile(number);
  compiling--;
  return failing_compile && number >= failing_compile ? WVI_FAIL(WV_ERR_DEVICE, "a typing error") : WV_OK;
}

static wv_status launch(wvi_context *context, const wvi_gpu_call *call) {
  (void)context, (void)call;
  const int number = ++launches;
  if (in_launch) in_launch(number);
  return number == failing_launch ? WVI_FAIL(WV_ERR_DEVICE, "a full queue") : WV_OK;
}

static int open_card(void **state) {
  (void)state;
  compiler = (wvi_compiler){.identity = "", .serial = true, .check_target = any_target, .compile = compile};
  if (offline_open(&(offline_options){.target = "gfx1100", .compiler = &compiler}, &gpu) != WV_OK) return 1;
  platform = *gpu->platform;
  platform.launch = launch;
  gpu->platform = &platform;
  compiles = launches = failing_compile = failing_launch = 0;
  in_compile = in_launch = NULL;
  return sem_init(&gates[0], 0, 0) || sem_init(&gates[1], 0, 0);
}

/* Results of different sizes share no kernel. Each test has its own sizes, and so a new plan. */
static wv_status evaluate(void) {
  static int size = 64;
  static const wv_dtype dtypes[KERNELS] = {WV_FLOAT32, WV_FLOAT64, WV_INT32, WV_INT64};
  wv_scope *s = wv_scope_open(gpu->device.name);
  wv_array *results[KERNELS];
  for (int i = 0; i < KERNELS; i++) results[i] = wv_square(s, wv_arange(s, 0, size += 64, 1, dtypes[i]));
  const wv_status status = wv_eval(results, KERNELS);
  assert_int_equal(compiling, 0);
  (void)wv_scope_close(s);
  return status;
}

/* Returns once the other side has come too. */
static void meet(int side) {
  sem_post(&gates[!side]);
  while (sem_wait(&gates[side]) != 0) continue;
}

static void first_meets(int number) {
  if (number == 1) meet(0);
}

static void second_meets(int number) {
  if (number == 2) meet(1);
}

static void first_two_meet(int number) {
  if (number <= 2) meet(number - 1);
}

TEST(the_first_launch_overlaps_the_second_compile) {
  in_launch = first_meets;
  in_compile = second_meets;
  assert_ok(evaluate());
  assert_int_equal(compiles, KERNELS);
  assert_int_equal(launches, KERNELS);
}

TEST(a_compiler_that_allows_it_gets_several_threads) {
  if (wvi_core_count() < 2) skip();
  compiler.serial = false;
  in_compile = first_two_meet;
  assert_ok(evaluate());
  assert_int_equal(compiles, KERNELS);
}

TEST(a_failed_compile_gives_its_message_to_the_caller) {
  failing_compile = 3;
  assert_int_equal(evaluate(), WV_ERR_DEVICE);
  assert_mentions(wv_last_error(), "a typing error");
  assert_int_equal(launches, 2);
  failing_compile = 0;
  assert_ok(evaluate());
}

static void second_meets_and_lingers(int number) {
  second_meets(number);
  if (number == 2) usleep(50000);
}

TEST(no_compile_outlives_a_failed_evaluation) {
  in_launch = first_meets;
  in_compile = second_meets_and_lingers;
  failing_launch = 1;
  assert_int_equal(evaluate(), WV_ERR_DEVICE);
  assert_mentions(wv_last_error(), "a full queue");
}

/* As a real compiler does, which waits for ever if another thread is in a library's constructor. */
static void load_a_library(int number) {
  (void)number;
  (void)dlopen("libm.so.6", RTLD_LAZY);
}

__attribute__((visibility("default"))) void on_plugin_load(void) { assert_ok(evaluate()); }

TEST(a_library_may_evaluate_in_its_constructor) {
  in_compile = load_a_library;
  assert_non_null(dlopen(PLUGIN, RTLD_NOW));
  assert_int_equal(launches, KERNELS);
}

#define ON_A_CARD(test) cmocka_unit_test_setup(test, open_card)

int main(void) {
  alarm(PATIENCE_SECONDS);
  const struct CMUnitTest tests[] = {ON_A_CARD(the_first_launch_overlaps_the_second_compile),
                                     ON_A_CARD(a_compiler_that_allows_it_gets_several_threads),
                                     ON_A_CARD(a_failed_compile_gives_its_message_to_the_caller),
                                     ON_A_CARD(no_compile_outlives_a_failed_evaluation),
                                     ON_A_CARD(a_library_may_evaluate_in_its_constructor)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
