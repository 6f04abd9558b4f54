/* Threads hand each other arrays in every state: lazy or stored, in an open scope, in a slot, or in the past
 * of others. Each goes on from what it gets, at random. The tsan preset runs this. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "isolated.h"

/* Large enough for the library to cache an array, and to save a row of it before an update. */
enum { THREADS = 6, MAILBOXES = 3, HEIGHT = 16, WIDTH = 32 };

/* An array, and the whole number that fills each of its rows. */
typedef struct {
  wv_array *array;
  int rows[HEIGHT];
} known;

static int rounds = 1500;
static _Atomic(known *) mailboxes[MAILBOXES];

static int below(unsigned *seed, int limit) { return rand_r(seed) / 16 % limit; }

static void check(const known *k) {
  float got[HEIGHT * WIDTH];
  assert_ok(wv_read(k->array, got, HEIGHT * WIDTH, WV_FLOAT32));
  for (int i = 0; i < HEIGHT * WIDTH; i++) assert_int_equal(got[i], k->rows[i / WIDTH]);
}

/* Leaves a reference to an array in a mailbox, and gives what was there to the scope. */
static known swap(wv_scope *s, const known *k, unsigned *seed) {
  known *sent = malloc(sizeof *sent);
  *sent = *k;
  wv_retain(sent->array);
  known *received = atomic_exchange(&mailboxes[below(seed, MAILBOXES)], sent), out = *received;
  if (below(seed, 4) == 0) check(received);
  wv_hold(s, out.array);
  wv_release(out.array);
  free(received);
  return out;
}

static wv_array *row_of(wv_scope *s, wv_array *a, int row) { return wv_slice(s, a, 0, row, row + 1, 1); }

static void add_one(wv_scope *s, known *k) {
  k->array = wv_add(s, k->array, wv_float(s, 1));
  for (int r = 0; r < HEIGHT; r++) k->rows[r]++;
}

static void copy_a_row(wv_scope *s, known *k, int from, int to) {
  wv_array *row = wv_add(s, row_of(s, k->array, from), wv_float(s, 1));
  k->array = wv_slice_update(s, k->array, row, WV_DIMS(to, 0));
  k->rows[to] = k->rows[from] + 1;
}

static void subtract_the_least(wv_scope *s, known *k) {
  k->array = wv_subtract(s, k->array, wv_min(s, k->array, WV_ALL_AXES, false));
  int least = k->rows[0];
  for (int r = 0; r < HEIGHT; r++) least = k->rows[r] < least ? k->rows[r] : least;
  for (int r = 0; r < HEIGHT; r++) k->rows[r] -= least;
}

/* Each way gives the same values again, from a walk of the graph. */
static wv_array *transformed(wv_scope *s, wv_array *a, int way) {
  wv_array *half_square = wv_multiply(s, wv_square(s, a), wv_float(s, 0.5)), *out = NULL;
  if (way == 0) half_square = wv_checkpoint(s, half_square, &a, 1);
  if (way <= 1) assert_ok(wv_grad(s, wv_sum(s, half_square, WV_ALL_AXES, false), &a, 1, &out));
  if (way == 2)
    assert_ok(wv_jvp(s, &half_square, 1, &a, WV_ARRAYS(wv_ones(s, wv_shape(a), WV_FLOAT32)), &out));
  if (way == 3) {
    wv_array *row = wv_zeros(s, WV_DIMS(WIDTH), WV_FLOAT32);
    assert_ok(wv_vmap(s, WV_ARRAYS(wv_abs(s, row)), &row, &a, 1, &out));
  }
  return out;
}

static void take_a_step(wv_scope *s, known *k, unsigned *seed) {
  switch (below(seed, 12)) {
  case 0: add_one(s, k); break;
  case 1: subtract_the_least(s, k); break;
  case 2: k->array = transformed(s, k->array, below(seed, 4)); break;
  case 3: *k = swap(s, k, seed); break;
  case 4:
  case 5: (void)swap(s, k, seed); break;
  case 6: assert_ok(wv_eval_async(&k->array, 1)); break;
  case 7: check(k); break;
  case 8: {
    const known other = swap(s, k, seed);
    k->array = wv_maximum(s, k->array, other.array);
    for (int r = 0; r < HEIGHT; r++) k->rows[r] = other.rows[r] > k->rows[r] ? other.rows[r] : k->rows[r];
    break;
  }
  default: copy_a_row(s, k, below(seed, HEIGHT), below(seed, HEIGHT));
  }
  if (below(seed, 8) == 0) sched_yield();
}

static known zeros(void) {
  wv_scope *s = wv_scope_open(NULL);
  const known k = {.array = wv_retain(wv_zeros(s, WV_DIMS(HEIGHT, WIDTH), WV_FLOAT32))};
  assert_ok(wv_scope_close(s));
  return k;
}

/* A loop whose state is in a slot. */
static void *run_a_loop(void *argument) {
  unsigned *seed = argument;
  known state = zeros();
  for (int round = 0; round < rounds; round++) {
    wv_scope *s = wv_scope_open(NULL);
    known next = state;
    for (int steps = 1 + below(seed, 5); steps > 0; steps--) take_a_step(s, &next, seed);
    wv_array *slot = state.array;
    wv_assign(&slot, next.array);
    state = next;
    if (below(seed, 3) == 0) check(&state);
    assert_ok(wv_scope_close(s));
  }
  check(&state);
  wv_assign(&state.array, NULL);
  return NULL;
}

static void threads_go_on_from_each_others_arrays(void) {
  for (int i = 0; i < MAILBOXES; i++) {
    known *first = malloc(sizeof *first);
    *first = zeros();
    mailboxes[i] = first;
  }
  pthread_t threads[THREADS];
  unsigned seeds[THREADS];
  for (int i = 0; i < THREADS; i++) {
    seeds[i] = (unsigned)(rounds * THREADS + i);
    assert_int_equal(pthread_create(&threads[i], NULL, run_a_loop, &seeds[i]), 0);
  }
  for (int i = 0; i < THREADS; i++) assert_int_equal(pthread_join(threads[i], NULL), 0);
  for (int i = 0; i < MAILBOXES; i++) {
    check(mailboxes[i]);
    wv_release(mailboxes[i]->array);
    free(mailboxes[i]);
  }
  assert_true(is_idle(NULL));
}

/* usage: test_threads_random [ROUNDS] */
int main(int argc, char **argv) {
  if (argc > 1) rounds = (int)strtol(argv[1], NULL, 10);
  const struct CMUnitTest tests[] = {ISOLATED(threads_go_on_from_each_others_arrays)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
