/* A simulated card that is lost, inherited, full, slow, or holds too many kernels. There are two. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "backend/registry.h"
#include "backend/rocm/platform/platform.h"
#include "hipsim.h"
#include "isolated.h"

typedef struct {
  wv_array *stored, *lazy, *queued, *lazy_on_cpu;
} belongings;

static belongings put_on_the_card(void) {
  s = wv_scope_open("rocm:0");
  belongings b = {.stored = VECTOR(int32_t, WV_INT32, 1, 2)};
  b.lazy = wv_negative(s, b.stored);
  b.queued = wv_square(s, b.stored);
  assert_ok(wv_eval_async(&b.queued, 1));
  assert_ok(wv_scope_use(s, "cpu"));
  b.lazy_on_cpu = wv_abs(s, b.lazy);
  return b;
}

/* Every use of the card gives the message, without a call of HIP, and the CPU goes on. */
static void assert_lost(belongings b, const char *message) {
  setenv("HIPSIM_FAIL", "any", 1);
  values got;
  wv_array *const arrays[] = {b.stored, b.lazy, b.queued, b.lazy_on_cpu};
  for (size_t i = 0; i < COUNT_OF(arrays); i++) {
    assert_fails(wv_eval(&arrays[i], 1), WV_ERR_DEVICE, message);
    assert_fails(read_values(arrays[i], &got), WV_ERR_DEVICE, message);
  }
  assert_false(wv_device_available("rocm:0"));
  assert_fails(wv_synchronize("rocm:0"), WV_ERR_DEVICE, message);
  for (int p = 0; p < program_count; p++)
    assert_fails(run_program(&programs[p], NULL, &got), WV_ERR_DEVICE, "*rocm:0 is lost*");
  assert_values(wv_negative(s, VECTOR(int32_t, WV_INT32, 1, 2)), -1, -2);
  assert_ok(wv_scope_close(s));
  assert_ok(wv_trim_cache("rocm:0"));
  assert_true(is_idle("rocm:0") && is_idle("cpu"));
  assert_null(hipsim_failed_function());
  unsetenv("HIPSIM_FAIL");
}

static void a_fault_loses_one_card_for_good(void) {
  const belongings b = put_on_the_card();
  setenv("HIPSIM_ERROR", "700", 1);
  setenv("HIPSIM_FAIL", "hipStreamSynchronize:1", 1);
  assert_fails(wv_synchronize("rocm:0"), WV_ERR_DEVICE,
               "hipStreamSynchronize failed: hipErrorIllegalAddress*");
  assert_lost(b, "rocm:0 is lost: hipStreamSynchronize failed: hipErrorIllegalAddress (HIP error 700)");
  (void)expected_of(programs, "rocm:1");
}

/* Freeing waits for the queue, and has no one to tell. */
static void a_fault_that_shows_while_freeing_is_kept(void) {
  const belongings b = put_on_the_card();
  wv_release(new_input("rocm:0"));
  assert_ok(wv_eval_async(&b.lazy, 1));
  setenv("HIPSIM_ERROR", "700", 1);
  setenv("HIPSIM_FAIL", "hipStreamSynchronize:1", 1);
  assert_ok(wv_trim_cache("rocm:0"));
  assert_lost(b, "rocm:0 is lost: hipStreamSynchronize failed*");
}

static void a_child_of_fork_has_lost_its_parents_cards(void) {
  const belongings b = put_on_the_card();
  const pid_t child = start_child();
  if (child == 0) {
    assert_lost(b, "rocm:0 is lost: a child of fork cannot use a GPU that its parent opened");
    exit(wv_device_available("rocm:1"));
  }
  assert_int_equal(finish_child(child), 0);
  assert_values(b.queued, 1, 4);
  assert_values(b.lazy_on_cpu, 1, 2);
}

/* Every hipMalloc of every program is refused once, when there is cached memory to give back. */
static void a_full_card_is_trimmed_before_an_allocation_fails(void) {
  static char spare[1 << 20];
  setenv("HIPSIM_ERROR", "2", 1);
  for (int p = 0; p < program_count; p++) {
    for (int call = 1, reached = true; reached; call++) {
      assert_ok(wv_trim_cache(NULL));
      s = wv_scope_open(NULL);
      assert_ok(wv_status_of(wv_from_host(s, spare, WV_DIMS(sizeof spare), WV_INT8)));
      assert_ok(wv_scope_close(s));
      char setting[32];
      snprintf(setting, sizeof setting, "hipMalloc:%d", call);
      setenv("HIPSIM_FAIL", setting, 1);
      (void)expected_of(&programs[p], NULL);
      reached = hipsim_failed_function() != NULL;
      assert_int_equal(wv_stat(NULL, WV_STAT_BYTES_CACHED) < (int64_t)sizeof spare, reached);
      unsetenv("HIPSIM_FAIL");
      assert_null(hipsim_failed_function());
    }
  }
}

static wvi_backend usual_backend;
static sem_t download_began, download_may_end;
static atomic_bool download_gave_up;

/* The time limit only turns a deadlock into a failure. */
static wv_status stalled_download(wvi_device *device, void *to, const void *from, size_t bytes) {
  sem_post(&download_began);
  if (sem_timedwait(&download_may_end, &(struct timespec){.tv_sec = time(NULL) + 60}) != 0)
    download_gave_up = true;
  return usual_backend.download(device, to, from, bytes);
}

static wv_array *queue_take(const char *device, int32_t index) {
  assert_ok(wv_scope_use(s, device));
  wv_array *taken = wv_take(s, VECTOR(int32_t, WV_INT32, 10, 20), VECTOR(int32_t, WV_INT32, index), 0);
  assert_ok(wv_eval_async(&taken, 1));
  return taken;
}

static void *await_bad_index(void *array) {
  assert_fails(wv_eval((wv_array *[]){array}, 1), WV_ERR_INDEX, "take: index 7 is out of range for size 2");
  return NULL;
}

static void waiting_for_one_cards_index_checks_does_not_stall_another(void) {
  s = wv_scope_open(NULL);
  assert_values(queue_take("rocm:1", 0), 10);
  wv_array *slow = queue_take("rocm:0", 7);
  static wvi_backend stalling;
  wvi_device *device;
  assert_ok(wvi_device_find("rocm:0", &device));
  stalling = usual_backend = *device->backend;
  stalling.download = stalled_download;
  device->backend = &stalling;
  sem_init(&download_began, 0, 0);
  sem_init(&download_may_end, 0, 0);

  pthread_t waiter;
  assert_int_equal(pthread_create(&waiter, NULL, await_bad_index, slow), 0);
  sem_wait(&download_began);
  assert_values(queue_take("rocm:1", 1), 20);
  wv_array *bad = queue_take("rocm:1", 2);
  assert_fails(wv_eval(&bad, 1), WV_ERR_INDEX, "take: index 2 is out of range for size 2");
  sem_post(&download_may_end);
  pthread_join(waiter, NULL);
  assert_false(download_gave_up);
}

static wv_array *(*const unary[])(wv_scope *, wv_array *) = {wv_negative, wv_abs, wv_sign, wv_square};
static const wv_dtype types[] = {WV_INT8, WV_INT16, WV_INT32, WV_INT64};
enum { KERNELS = COUNT_OF(unary) * COUNT_OF(types), KERNEL_LIMIT = 4 };

/* Queues each of the kernels, from the one given on, and only then reads what they wrote. */
static void *queue_many_kernels(void *first) {
  static const double expected[] = {3, 3, -1, 9};
  wv_scope *own = wv_scope_open(NULL);
  wv_array *inputs[COUNT_OF(types)], *results[KERNELS];
  for (size_t t = 0; t < COUNT_OF(types); t++)
    inputs[t] = wv_from_host(own, &(int64_t){-3}, WV_DIMS(1), types[t]);
  for (size_t i = 0; i < KERNELS; i++) {
    const size_t k = (i + (uintptr_t)first) % KERNELS;
    results[k] = unary[k % COUNT_OF(unary)](own, inputs[k / COUNT_OF(unary)]);
    assert_ok(wv_eval_async(&results[k], 1));
  }
  for (size_t k = 0; k < KERNELS; k++) assert_values(results[k], expected[k % COUNT_OF(unary)]);
  assert_ok(wv_scope_close(own));
  return NULL;
}

static void limit_kernels(size_t limit) {
  wvi_device *device;
  assert_ok(wvi_device_find(NULL, &device));
  wvi_gpu_of(device)->kernel_limit = limit;
}

/* That is when the limit is looked at. */
static void build_another_kernel(void) {
  s = wv_scope_open(NULL);
  assert_values(wv_floor(s, VECTOR(float, WV_FLOAT32, 1.5F)), 1);
}

/* The simulator aborts if a kernel is unloaded while it is queued. */
static void stale_kernels_are_unloaded(void) {
  limit_kernels(KERNEL_LIMIT);
  pthread_t threads[3];
  for (uintptr_t i = 0; i < COUNT_OF(threads); i++)
    assert_int_equal(pthread_create(&threads[i], NULL, queue_many_kernels, (void *)(5 * i)), 0);
  for (size_t i = 0; i < COUNT_OF(threads); i++) pthread_join(threads[i], NULL);
  queue_many_kernels(NULL);
  build_another_kernel();
  assert_in_range(hipsim_loaded_count(), 1, KERNEL_LIMIT);
  assert_int_equal(wv_stat(NULL, WV_STAT_KERNELS_LOADED), hipsim_loaded_count());
}

static void an_evaluation_keeps_its_kernels_whatever_the_limit(void) {
  values expected[MOST_PROGRAMS];
  for (int p = 0; p < program_count; p++) expected[p] = expected_of(&programs[p], NULL);
  const int all = hipsim_loaded_count();
  limit_kernels(0);
  build_another_kernel();
  for (int p = 0; p < program_count; p++) assert_true(program_gives(&programs[p], NULL, &expected[p]));
  assert_in_range(hipsim_loaded_count(), 1, all / 4);
}

int main(void) {
  const struct CMUnitTest tests[] = {ISOLATED(a_fault_loses_one_card_for_good),
                                     ISOLATED(a_fault_that_shows_while_freeing_is_kept),
                                     ISOLATED(a_child_of_fork_has_lost_its_parents_cards),
                                     ISOLATED(a_full_card_is_trimmed_before_an_allocation_fails),
                                     ISOLATED(waiting_for_one_cards_index_checks_does_not_stall_another),
                                     ISOLATED(stale_kernels_are_unloaded),
                                     ISOLATED(an_evaluation_keeps_its_kernels_whatever_the_limit)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
