/* Eight threads build, share, evaluate and release arrays on the default device. The tsan preset runs this.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "isolated.h"

enum { THREADS = 8, MAILBOXES = 5, COPIES = 3, STACK_BYTES = 256 << 10 };

/* A result that several threads get, each with a reference of its own. */
typedef struct {
  wv_array *array;
  int program;
} parcel;

static int rounds = 60;
static const char *const device = NULL; /* the default one */
static wv_array *x;
static _Atomic(parcel *) mailboxes[MAILBOXES];
static pthread_barrier_t start;

/* Each thread's first values of each program. Caches start cold, so the expected ones come afterwards. */
static values seen[THREADS][MOST_PROGRAMS];

#ifdef __SANITIZE_THREAD__
/* It cannot see the locks under which glibc frees its own memory. */
const char *__tsan_default_suppressions(void) {
  return "called_from_lib:libc.so\ncalled_from_lib:ld-linux\n";
}
#endif

/* Evaluates in one of several ways: the array itself, or a reader that this thread's scope owns. */
static void open_parcel(parcel *p, values *known, unsigned way) {
  wv_scope *own = wv_scope_open(device);
  wv_array *a = p->array;
  if (way % 4 == 1) a = wv_flip(own, wv_flip(own, wv_hold(own, a), WV_ALL_AXES), WV_ALL_AXES);
  if (way % 4 == 2) assert_ok(wv_eval_async(WV_ARRAYS(a, x)));
  if (way % 4 != 3) {
    values got;
    assert_ok(read_values(a, &got));
    if (!known[p->program].count) known[p->program] = got;
    if (!same_values(&got, &known[p->program])) fail_msg("%s varies", programs[p->program].name);
  }
  wv_release(p->array);
  assert_ok(wv_scope_close(own));
  free(p);
}

static void use_the_device(unsigned way) {
  if (way % 8 == 0) assert_ok(wv_trim_cache(device));
  if (way % 8 == 1) assert_ok(wv_set_cache_limit(device, way % 20000));
  if (way % 8 == 2) assert_ok(wv_reset_peak(device));
  if (way % 8 == 3) assert_ok(wv_synchronize(device));
  assert_true(wv_stat(device, WV_STAT_BYTES_ACTIVE) > 0);
}

static void *work(void *argument) {
  values *known = argument;
  unsigned seed = (unsigned)(known - seen[0]);
  pthread_barrier_wait(&start);
  for (int round = 0; round < rounds; round++) {
    const int which = round < program_count ? round : rand_r(&seed) % program_count;
    wv_array *state = new_input(device), *result;
    assert_ok(build_program(&programs[which], device, x, state, &result));
    wv_release(state);
    for (int copy = 0; copy < COPIES; copy++) {
      parcel *sent = malloc(sizeof *sent);
      *sent = (parcel){wv_retain(result), which};
      parcel *received = atomic_exchange(&mailboxes[rand_r(&seed) % MAILBOXES], sent);
      if (received) open_parcel(received, known, (unsigned)rand_r(&seed));
    }
    wv_release(result);
    use_the_device((unsigned)rand_r(&seed));
  }
  return NULL;
}

static void run_threads(void *(*body)(void *known)) {
  pthread_t threads[THREADS];
  assert_int_equal(pthread_barrier_init(&start, NULL, THREADS), 0);
  pthread_attr_t small;
  assert_int_equal(pthread_attr_init(&small) || pthread_attr_setstacksize(&small, STACK_BYTES), 0);
  for (int i = 0; i < THREADS; i++) assert_int_equal(pthread_create(&threads[i], &small, body, seen[i]), 0);
  for (int i = 0; i < THREADS; i++) assert_int_equal(pthread_join(threads[i], NULL), 0);
  pthread_barrier_destroy(&start);
  pthread_attr_destroy(&small);
}

static void threads_share_results(void) {
  x = new_input(device);
  run_threads(work);
  for (int i = 0; i < MAILBOXES; i++) open_parcel(mailboxes[i], seen[0], 0);
  assert_true(is_input(x));
  wv_release(x);
  for (int p = 0; p < program_count; p++) {
    const values expected = expected_of(&programs[p], device);
    int witnesses = 0;
    for (int i = 0; i < THREADS; i++) {
      witnesses += seen[i][p].count > 0;
      if (seen[i][p].count && !same_values(&seen[i][p], &expected)) fail_msg("%s is wrong", programs[p].name);
    }
    assert_true(witnesses > 0);
  }
  assert_true(is_idle(device) && is_idle("cpu"));
}

static void *sum_a_million(void *unused) {
  pthread_barrier_wait(&start);
  for (int round = 0; round < 3; round++) {
    wv_scope *own = wv_scope_open(device);
    assert_values(wv_sum(own, wv_arange(own, 0, 0x1p20, 1, WV_INT64), WV_ALL_AXES, false),
                  0x1p19 * (0x1p20 - 1));
    assert_ok(wv_scope_close(own));
  }
  return NULL;
}

static void threads_open_the_device_and_share_its_workers(void) { run_threads(sum_a_million); }

/* The library finds two kinds of array without owning them: lazy results that outlive their scope, and small
 * views of an array that is being updated. Here one thread frees them while another looks. */
static void *free_what_others_find(void *unused) {
  pthread_barrier_wait(&start);
  wv_array *kept[3] = {0};
  for (int round = 0; round < 100 * rounds; round++) {
    wv_scope *own = wv_scope_open(device);
    wv_array *row = wv_index(own, x, "0");
    wv_release(kept[round % 3]);
    kept[round % 3] = wv_retain(wv_sum(own, row, WV_ALL_AXES, false));
    if (round % 64 == 0) assert_ok(wv_eval(WV_ARRAYS(wv_index_update(own, x, wv_float(own, 1), "1"))));
    assert_ok(wv_scope_close(own));
  }
  for (int i = 0; i < 3; i++) wv_release(kept[i]);
  return NULL;
}

static void an_array_that_is_being_freed_is_not_found(void) {
  wv_array *input = new_input(device);
  wv_assign(&x, input);
  wv_release(input);
  run_threads(free_what_others_find);
  assert_true(is_input(x));
  wv_assign(&x, NULL);
  assert_true(is_idle(device));
}

/* usage: test_threads [ROUNDS] */
int main(int argc, char **argv) {
  if (argc > 1) rounds = (int)strtol(argv[1], NULL, 10);
  const struct CMUnitTest tests[] = {ISOLATED(threads_share_results),
                                     ISOLATED(an_array_that_is_being_freed_is_not_found),
                                     ISOLATED(threads_open_the_device_and_share_its_workers)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
