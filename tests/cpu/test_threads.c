/* Results do not depend on the threads, which survive forks, several callers and bad settings. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cores.h"
#include "base/threads.h"
#include "launch.h"

/* Sums whose bits depend on their order, with a second pass if the rows are short enough for one. */
static test_launch *inexact_sums(int64_t rows, int64_t length, bool by_columns) {
  test_launch *t = launch_create(1, 1, (int64_t[]){rows, length});
  const int64_t *strides = by_columns ? (int64_t[]){1, rows} : NULL;
  const int x = add_load(t, WV_FLOAT32, strides);
  for (int64_t i = 0; i < rows * length; i++)
    ((float *)data_of(t, x))[i] = (float)random_below(100000) / 30011;
  const int e = add_step(t, WVI_OP_EXP, WV_FLOAT32, x, 0, 0);
  const int sum = add_step(t, WVI_OP_SUM, WV_FLOAT32, e, 0, 0);
  const int sum_exp = add_step(t, WVI_OP_SUM_EXP, WV_FLOAT32, x, 0, 0);
  if (length <= WVI_MAX_FUSED_ROW)
    add_store(t, add_step(t, WVI_OP_DIVIDE, WV_FLOAT32, e, sum, 0), WV_FLOAT32, strides);
  add_store(t, sum, WV_FLOAT32, (int64_t[]){1, 0});
  add_store(t, sum_exp, WV_FLOAT32, (int64_t[]){1, 0});
  return t;
}

/* Runs a launch, and hashes and clears its results. 0 if it failed. */
static uint64_t hash_of_run(test_launch *t, size_t threads) {
  if (wvi_cpu_run(&t->launch, threads) != WV_OK) return 0;
  uint64_t hash = 1;
  for (int slot = 1; slot < t->kernel->operand_count; slot++) {
    for (size_t i = 0; i < t->bytes[slot]; i++)
      hash = (hash ^ (uint8_t)t->memory[slot][i]) * 1099511628211ULL;
    memset(t->memory[slot], 0, t->bytes[slot]);
  }
  return hash;
}

static void thread_count_changes_no_bits(void **state) {
  (void)state;
  static const int64_t shapes[][2] = {{1, 1000003}, {3, 300001}, {12, 70001}, {300, 3001}, {40001, 7}};
  for (size_t i = 0; i < 2 * sizeof shapes / sizeof *shapes; i++) {
    test_launch *t = inexact_sums(shapes[i / 2][0], shapes[i / 2][1], i % 2);
    const uint64_t alone = hash_of_run(t, 1);
    assert_int_not_equal(alone, 0);
    assert_int_equal(hash_of_run(t, 2), alone);
    assert_int_equal(hash_of_run(t, 5), alone);
    launch_destroy(t);
  }
}

typedef struct {
  test_launch *t;
  uint64_t hash;
  int mismatches;
} caller;

static void *call_repeatedly(void *context) {
  caller *c = context;
  for (int i = 0; i < 20; i++) c->mismatches += hash_of_run(c->t, 5) != c->hash;
  return NULL;
}

static caller new_caller(void) {
  test_launch *t = inexact_sums(2, 200001, false);
  return (caller){t, hash_of_run(t, 1), 0};
}

static void callers_on_small_stacks_run_side_by_side(void **state) {
  (void)state;
  caller callers[3];
  pthread_t threads[3];
  pthread_attr_t small;
  assert_int_equal(pthread_attr_init(&small), 0);
  assert_int_equal(pthread_attr_setstacksize(&small, 256 << 10), 0);
  for (int i = 0; i < 3; i++) callers[i] = new_caller();
  for (int i = 0; i < 3; i++)
    assert_int_equal(pthread_create(&threads[i], &small, call_repeatedly, &callers[i]), 0);
  for (int i = 0; i < 3; i++) {
    assert_int_equal(pthread_join(threads[i], NULL), 0);
    assert_int_equal(callers[i].mismatches, 0);
    launch_destroy(callers[i].t);
  }
  pthread_attr_destroy(&small);
}

static void assert_child_succeeds(pid_t child) {
  int status = -1;
  assert_true(child > 0);
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
}

/* Each waits until all have started, which only threads of their own can do. */
static void meet(void *barrier, size_t worker) {
  (void)worker;
  pthread_barrier_wait(barrier);
}

static void a_forked_child_has_threads_of_its_own(void **state) {
  (void)state;
  caller c = new_caller();
  assert_int_equal(hash_of_run(c.t, 5), c.hash);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, (unsigned)wvi_thread_count());
    wvi_run_workers(meet, &barrier, wvi_thread_count());
    _exit(hash_of_run(c.t, 5) != c.hash);
  }
  assert_child_succeeds(child);
  assert_int_equal(hash_of_run(c.t, 5), c.hash);
  launch_destroy(c.t);
}

/* The settings are read once, so each needs a new process. */
static void check_setting(const char *threads, const char *isa, const char *outcome) {
  const pid_t child = fork();
  if (child == 0) {
    setenv("WEAVE_NUM_THREADS", threads, 1);
    setenv("WEAVE_CPU_ISA", isa, 1);
    execl("/proc/self/exe", "test_cpu_threads", outcome, (char *)NULL);
    _exit(127);
  }
  assert_child_succeeds(child);
}

static bool settings_gave(const char *outcome) {
  if (!hash_of_run(inexact_sums(2, 200001, false), 5)) return false;
  const bool baseline = strcmp(wvi_cpu_loops_in_use()->name, "baseline") == 0;
  if (strcmp(outcome, "three on the baseline") == 0) return wvi_thread_count() == 3 && baseline;
#ifdef __x86_64__
  if (baseline && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return false;
#endif
  return wvi_thread_count() == wvi_core_count();
}

static void bad_settings_give_the_defaults(void **state) {
  (void)state;
  check_setting("3", "baseline", "three on the baseline");
  check_setting("", "", "defaults");
  check_setting("0", "avx512", "defaults");
  check_setting("-7", "neon", "defaults");
  check_setting("7x", "AVX2", "defaults");
  check_setting("99999999999999999999", "avx2", "defaults");
}

int main(int argc, char **argv) {
  if (argc > 1) _exit(!settings_gave(argv[1]));
  if (variant_is_missing()) return SKIPPED;

  const struct CMUnitTest tests[] = {cmocka_unit_test(thread_count_changes_no_bits),
                                     cmocka_unit_test(callers_on_small_stacks_run_side_by_side),
                                     cmocka_unit_test(a_forked_child_has_threads_of_its_own),
                                     cmocka_unit_test(bad_settings_give_the_defaults)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
