/* A step updates its state twice, and its evaluation overwrites the old state (core/undo.h). Another thread
 * reads the state in between, which is made from the old one, at the worst moment. */
#include <pthread.h>
#include <semaphore.h>
#include <time.h>

#include "core/execute.h"
#include "isolated.h"

enum { SIZE = 1024 };

static wv_array *between;
static bool has_overwritten;
static _Thread_local bool is_reader;
static pthread_t reader;
static sem_t has_planned, may_run;

/* The old state is all ones, and the first update makes its first element two. */
static void *read_between(void *unused) {
  is_reader = true;
  float got[SIZE];
  assert_ok(wv_read(between, got, SIZE, WV_FLOAT32));
  for (int i = 0; i < SIZE; i++) assert_int_equal(got[i], i ? 1 : 2);
  return NULL;
}

wv_status __real_wvi_make_undoable(const wv_array *last);
wv_status __real_wvi_execute(wvi_plan *plan);

/* The step has its plan. The reader gets a moment to make one too, unless the library keeps it waiting. */
wv_status __wrap_wvi_make_undoable(const wv_array *last) {
  has_overwritten = true;
  assert_int_equal(pthread_create(&reader, NULL, read_between, NULL), 0);
  struct timespec until;
  clock_gettime(CLOCK_REALTIME, &until);
  until.tv_sec++;
  sem_timedwait(&has_planned, &until);
  return __real_wvi_make_undoable(last);
}

/* The reader's plan runs after the step's. */
wv_status __wrap_wvi_execute(wvi_plan *plan) {
  if (is_reader) sem_post(&has_planned), sem_wait(&may_run);
  return __real_wvi_execute(plan);
}

static wv_array *put_at(wv_scope *s, wv_array *a, int at, double value) {
  return wv_slice_update(s, a, wv_full(s, WV_DIMS(1), value, WV_FLOAT32), WV_DIMS(at));
}

static void another_thread_reads_the_state_in_between(void) {
  assert_int_equal(sem_init(&has_planned, 0, 0) || sem_init(&may_run, 0, 0), 0);
  wv_array *state = NULL;
  wv_scope *s = wv_scope_open("cpu");
  wv_assign(&state, wv_contiguous(s, wv_ones(s, WV_DIMS(SIZE), WV_FLOAT32)));
  assert_ok(wv_eval(&state, 1));
  assert_ok(wv_scope_close(s));

  s = wv_scope_open("cpu");
  between = put_at(s, state, 0, 2);
  wv_assign(&state, put_at(s, between, 1, 8));
  assert_ok(wv_eval(&state, 1));
  assert_true(has_overwritten);
  sem_post(&may_run);
  assert_int_equal(pthread_join(reader, NULL), 0);
  assert_values(wv_slice(s, state, 0, 0, 3, 1), 2, 8, 1);
  assert_ok(wv_scope_close(s));
  wv_assign(&state, NULL);
  assert_true(is_idle("cpu"));
}

int main(void) {
  const struct CMUnitTest tests[] = {ISOLATED(another_thread_reads_the_state_in_between)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
