/* Fork, exit, cancellation and the locale, on the default device. */
#include <locale.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "backend/registry.h"
#include "isolated.h"

static values on_cpu[MOST_PROGRAMS];

static void learn_the_values(void) {
  for (int p = 0; p < program_count; p++) on_cpu[p] = expected_of(&programs[p], "cpu");
}

static bool the_cpu_works(void) {
  for (int p = 0; p < program_count; p++)
    if (!program_gives(&programs[p], "cpu", &on_cpu[p])) return false;
  return true;
}

static bool has_gpu(void) { return strcmp(getenv("WEAVE_DEVICE"), "cpu") != 0; }

static const wvi_backend *real_backend;
static sem_t half_way;

/* Dwells on a kernel that has overwritten its input, which its node does not know yet. */
static wv_status run_slowly(wvi_device *device, const wvi_launch *launch) {
  const wv_status status = real_backend->run(device, launch);
  device->backend = real_backend;
  sem_post(&half_way);
  usleep(50000);
  return status;
}

static void *evaluate(void *array) {
  assert_ok(wv_eval(WV_ARRAYS(array)));
  return NULL;
}

/* Starts a thread that adds 1 to 41 in place, and returns when it is in the middle of that. */
static wv_array *catch_a_thread_evaluating(pthread_t *thread) {
  static wvi_backend slow;
  wvi_device *cpu;
  assert_ok(wvi_device_find("cpu", &cpu));
  s = wv_scope_open("cpu");
  wv_array *next = wv_retain(wv_add(s, VECTOR(int32_t, WV_INT32, 41, 41), wv_int(s, 1)));
  assert_ok(wv_scope_close(s));
  real_backend = cpu->backend;
  slow = *real_backend;
  slow.run = run_slowly;
  cpu->backend = &slow;
  assert_int_equal(sem_init(&half_way, 0, 0) || pthread_create(thread, NULL, evaluate, next), 0);
  assert_int_equal(sem_wait(&half_way), 0);
  return next;
}

static void a_fork_waits_for_an_evaluation(void) {
  pthread_t thread;
  wv_array *next = catch_a_thread_evaluating(&thread);
  const pid_t child = start_child();
  if (child == 0) {
    int32_t got[2];
    _exit(wv_read(next, got, 2, WV_INT32) != WV_OK || got[0] != 42 || got[1] != 42);
  }
  assert_int_equal(finish_child(child), 0);
  pthread_join(thread, NULL);
  assert_values(next, 42, 42);
  wv_release(next);
}

static void an_evaluation_is_not_cancelled_half_way(void) {
  pthread_t thread;
  wv_array *next = catch_a_thread_evaluating(&thread);
  assert_int_equal(pthread_cancel(thread) || pthread_join(thread, NULL), 0);
  assert_values(next, 42, 42);
  wv_release(next);
}

static _Atomic bool stop;
static _Atomic int laps;

static void *keep_busy(void *device) {
  for (values ignored; !stop;) assert_ok(run_program(&programs[laps++ % program_count], device, &ignored));
  return NULL;
}

static void children_of_a_busy_parent_use_the_cpu(void) {
#ifdef __SANITIZE_ADDRESS__
  exit(SKIPPED); /* a child may inherit a held lock of this sanitizer's allocator */
#endif
  learn_the_values();
  pthread_t threads[3];
  for (size_t i = 0; i < COUNT_OF(threads); i++)
    assert_int_equal(pthread_create(&threads[i], NULL, keep_busy, i ? "cpu" : NULL), 0);
  for (int i = 0; i < 20; i++) {
    for (const int before = laps; laps == before;) sched_yield();
    const pid_t child = start_child();
    if (child == 0) _exit(!the_cpu_works());
    assert_int_equal(finish_child(child), 0);
  }
  stop = true;
  for (size_t i = 0; i < COUNT_OF(threads); i++) pthread_join(threads[i], NULL);
  assert_true(is_idle("cpu") && is_idle(NULL));
}

static void a_child_may_be_the_first_to_use_a_gpu(void) {
  if (!has_gpu()) exit(SKIPPED);
  assert_true(is_input(wv_hold(s = wv_scope_open("cpu"), new_input("cpu"))));
  const pid_t child = start_child();
  if (child == 0) _exit(!is_input(new_input(NULL)));
  assert_int_equal(finish_child(child), 0);
}

static wv_array *kept[3];

static void leave_arrays_and_work(void) {
  kept[0] = new_input(NULL);
  s = wv_scope_open(NULL);
  kept[1] = wv_softmax(s, kept[0], 1);
  kept[2] = wv_exp(s, kept[1]);
  assert_ok(wv_eval_async(WV_ARRAYS(kept[1])));
}

static void exit_with_live_arrays_and_queued_work(void) { leave_arrays_and_work(); }

static void read_at_exit(void) {
  values got;
  if (read_values(kept[2], &got) != WV_OK || !is_input(kept[0])) _exit(EXIT_FAILURE);
}

/* The handler comes first, so it runs after any that the library could have registered. */
static void exit_handlers_may_evaluate(void) {
  assert_int_equal(atexit(read_at_exit), 0);
  leave_arrays_and_work();
}

static void with_no_thread_to_be_had_the_caller_computes(void) {
  setenv("WEAVE_NUM_THREADS", "4", 1);
  become_ordinary_user();
  struct rlimit limit;
  assert_int_equal(getrlimit(RLIMIT_NPROC, &limit), 0);
  assert_int_equal(setrlimit(RLIMIT_NPROC, &(struct rlimit){0, limit.rlim_max}), 0);
  s = wv_scope_open("cpu");
  assert_values(wv_sum(s, wv_arange(s, 0, 0x1p22, 1, WV_INT64), WV_ALL_AXES, false), 0x1p21 * (0x1p22 - 1));
  wv_array *ones = wv_ones(s, WV_DIMS(256, 256), WV_FLOAT32);
  assert_values(wv_min(s, wv_matmul(s, ones, ones), WV_ALL_AXES, false), 256);
  assert_int_equal(setrlimit(RLIMIT_NPROC, &limit), 0);
}

static void *read_a_little(void *end) {
  char byte;
  assert_int_equal(read(*(int *)end, &byte, 1), 1);
  close(*(int *)end);
  return NULL;
}

/* Each raises a signal that ends a process by default. */
static void a_closed_pipe_or_a_size_limit_only_fails_the_save(void) {
  int ends[2];
  char path[32];
  pthread_t reader;
  (void)signal(SIGPIPE, SIG_DFL);
  (void)signal(SIGXFSZ, SIG_DFL);
  s = wv_scope_open("cpu");
  wv_array *large = wv_ones(s, WV_DIMS(1 << 20), WV_INT8);
  assert_int_equal(pipe(ends), 0);
  assert_int_equal(pthread_create(&reader, NULL, read_a_little, ends), 0);
  snprintf(path, sizeof path, "/proc/self/fd/%d", ends[1]);
  assert_fails(wv_save_npy(large, path), WV_ERR_IO, "*Broken pipe");
  pthread_join(reader, NULL);
  assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){10000, 10000}), 0);
  assert_fails(wv_save_npy(large, "too-large.npy"), WV_ERR_IO, "*File too large");
}

/* Files and text are among the values. A kernel whose source differed would miss the disk cache. */
static void decimal_commas_change_neither_kernels_nor_files(void) {
  int ends[2];
  static values in_c[MOST_PROGRAMS];
  assert_int_equal(pipe(ends), 0);
  const pid_t child = start_child();
  for (int p = 0; child == 0 && p < program_count; p++) {
    in_c[p] = expected_of(&programs[p], NULL);
    assert_int_equal(write(ends[1], &in_c[p], sizeof *in_c), sizeof *in_c);
  }
  if (child == 0) _exit(0);
  close(ends[1]);
  for (int p = 0; p < program_count; p++)
    assert_int_equal(read(ends[0], &in_c[p], sizeof *in_c), sizeof *in_c);
  assert_int_equal(finish_child(child), 0);

  if (!setlocale(LC_NUMERIC, "comma")) exit(SKIPPED);
  assert_string_equal(localeconv()->decimal_point, ",");
  for (int p = 0; p < program_count; p++) assert_true(program_gives(&programs[p], NULL, &in_c[p]));
  assert_int_equal(wv_stat(NULL, WV_STAT_KERNELS_COMPILED), 0);
  _exit(0); /* glibc leaks a copy of LOCPATH */
}

int main(void) {
  setenv("WEAVE_DEVICE", "cpu", 0);
  const struct CMUnitTest tests[] = {ISOLATED(a_fork_waits_for_an_evaluation),
                                     ISOLATED(an_evaluation_is_not_cancelled_half_way),
                                     ISOLATED(children_of_a_busy_parent_use_the_cpu),
                                     ISOLATED(a_child_may_be_the_first_to_use_a_gpu),
                                     ISOLATED(exit_with_live_arrays_and_queued_work),
                                     ISOLATED(exit_handlers_may_evaluate),
                                     ISOLATED(with_no_thread_to_be_had_the_caller_computes),
                                     ISOLATED(a_closed_pipe_or_a_size_limit_only_fails_the_save),
                                     ISOLATED(decimal_commas_change_neither_kernels_nor_files)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
