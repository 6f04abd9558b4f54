/* Loops whose old steps are computed again: they must give what they gave the first time, in flat memory. */
#include <math.h>
#include <string.h>
#include <weave/short.h>

#include "checks.h"
#include "tests/support/meter.h"

enum { N = 2000, VECTOR_BYTES = N * 4, MOST_STEPS = 300 };
enum { X, R, P, RHO, STATES };

typedef enum { ONE_SCOPE, RETAINED, ASSIGNED, OWNERS } owner;
typedef enum { EACH_STEP, EVERY_50, LAST_STEP, AFTERWARDS, STACKED, READINGS } reading;

static float right_side[N];

/* The operator is diagonal, which fuses whole, or else a stencil on a ring. */
static double diagonal(bool is_stencil, int i) { return is_stencil ? 2.001 : 0.001 + 4.0 * i / N; }

static void step(wv_scope *in, wv_array **z, wv_array *d, bool is_stencil) {
  wv_array *q = wv_multiply(in, d, z[P]);
  if (is_stencil) q = wv_subtract(in, q, wv_add(in, wv_roll(in, z[P], 1, 0), wv_roll(in, z[P], -1, 0)));
  wv_array *alpha = wv_divide(in, z[RHO], wv_matmul(in, z[P], q)), *old_rho = z[RHO];
  z[X] = wv_add(in, wv_multiply(in, alpha, z[P]), z[X]);
  z[R] = wv_add(in, z[R], wv_multiply(in, wv_negative(in, alpha), q));
  z[RHO] = wv_sum(in, wv_multiply(in, z[R], z[R]), WV_ALL_AXES, false);
  z[P] = wv_add(in, z[R], wv_multiply(in, wv_divide(in, z[RHO], old_rho), z[P]));
}

static void keep(wv_array **state, wv_array **next, owner by) {
  for (int i = 0; i < STATES; i++) {
    wv_array *old = state[i];
    if (by == ASSIGNED)
      wv_assign(&state[i], next[i]);
    else
      state[i] = wv_retain(next[i]), wv_release(old);
  }
}

static double true_residual(wv_array *solution, bool is_stencil) {
  static double x[N];
  assert_ok(wv_read(solution, x, N, WV_FLOAT64));
  double sum = 0;
  for (int i = 0; i < N; i++) {
    const double neighbours = is_stencil ? x[(i + 1) % N] + x[(i + N - 1) % N] : 0;
    sum += pow(right_side[i] - diagonal(is_stencil, i) * x[i] + neighbours, 2);
  }
  return sqrt(sum);
}

/* Conjugate gradients in float32. Nothing reads the solution until the end. */
static void solve(int steps, bool is_stencil, owner by, reading when) {
  static wv_array *residuals[MOST_STEPS];
  float entries[N];
  for (int i = 0; i < N; i++)
    right_side[i] = (float)sin(1.0 * i * i), entries[i] = (float)diagonal(is_stencil, i);
  wv_scope *outer = wv_scope_open("cpu");
  wv_array *b = wv_from_host(outer, right_side, WV_DIMS(N), WV_FLOAT32),
           *d = wv_from_host(outer, entries, WV_DIMS(N), WV_FLOAT32);
  wv_array *state[STATES] = {NULL}, *next[STATES] = {wv_zeros_like(outer, b), b, b, wv_matmul(outer, b, b)};
  keep(state, next, by);
  meter_start();
  double residual = 0;
  for (int k = 0; k < steps; k++) {
    wv_scope *in = by == ONE_SCOPE ? outer : wv_scope_open("cpu");
    step(in, next, d, is_stencil);
    keep(state, next, by);
    residuals[k] = wv_retain(wv_sqrt(in, next[RHO]));
    if (when == EACH_STEP || (when == EVERY_50 && k % 50 == 0) || (when <= LAST_STEP && k == steps - 1))
      assert_ok(wv_item(residuals[k], &residual));
    if (when <= LAST_STEP) wv_release(residuals[k]);
    if (in != outer) assert_ok(wv_scope_close(in));
  }
  if (when == STACKED)
    assert_ok(
        wv_item(wv_min(outer, wv_stack(outer, residuals, (size_t)steps, 0), WV_ALL_AXES, false), &residual));
  for (int k = 0; when == AFTERWARDS && k < steps; k++) assert_ok(wv_item(residuals[k], &residual));
  for (int k = 0; when >= AFTERWARDS && k < steps; k++) wv_release(residuals[k]);
  const double left = true_residual(state[X], is_stencil);
  const meter_reading cost = meter_stop();
  const int64_t most_vectors = when == EVERY_50 || when == STACKED ? MOST_STEPS / 2 : 64;
  if (!(left < 1.5 * residual + 0.01) || cost.peak > most_vectors * VECTOR_BYTES || cost.kernels > 24 * steps)
    fail_msg("%d steps, operator %d, owner %d, reading %d: residual %g, not %g; %d vectors; %d kernels",
             steps, is_stencil, by, when, left, residual, (int)(cost.peak / VECTOR_BYTES), (int)cost.kernels);
  memset((void *)next, 0, sizeof next);
  keep(state, next, by);
  assert_ok(wv_scope_close(outer));
}

static void conjugate_gradients_converge_wherever_they_are_read(void **state) {
  for (owner by = 0; by < OWNERS; by++)
    for (reading when = 0; when < READINGS; when++)
      for (int steps = MOST_STEPS / 10; steps <= MOST_STEPS; steps *= 10)
        solve(steps, false, by, when), solve(steps, true, by, when);
}

/* The logistic map doubles an error in each step, so a replay that rounds once otherwise ends anywhere. */
static void old_steps_belong_to_the_same_trajectory(void **state) {
  enum { STEPS = 300 };
  static wv_array *x[STEPS + 1];
  double seen[STEPS + 1], again = 0;
  x[0] = wv_linspace(s, 0.1, 0.9, N, WV_FLOAT32);
  for (int k = 1; k <= STEPS; k++) {
    wv_array *scaled = wv_multiply(s, x[k - 1], 3.9);
    x[k] = wv_add(s, wv_multiply(s, wv_negative(s, scaled), x[k - 1]), scaled);
    assert_ok(wv_item(wv_index(s, wv_negative(s, x[k]), "77"), &seen[k]));
  }
  for (int k = STEPS - 7; k > 30; k -= 41) {
    assert_ok(wv_item(wv_index(s, wv_negative(s, x[k]), "77"), &again));
    assert_true(again == seen[k]);
  }
}

/* Each step builds a measure of its change, and only the last is read. */
static void lazy_readers_of_every_step_hold_few(void **state) {
  for (int steps = 30; steps <= 300; steps *= 10) {
    wv_array *u = wv_zeros(s, WV_DIMS(N), WV_FLOAT32), *change = NULL;
    for (int k = 0; k < steps; k++) {
      wv_array *old = u;
      u = wv_index_update(s, u, wv_add(s, wv_index(s, u, ":-1"), 1), "1:");
      change = wv_sum(s, wv_subtract(s, u, old), WV_ALL_AXES, false);
    }
    meter_start();
    assert_values(change, N - steps);
    assert_in_range(meter_stop().peak, 1, 12 * VECTOR_BYTES);
  }
}

/* A row of the table is read, then overwritten, and what was made of it goes on to the next step. */
static void a_delay_line_holds_two_versions(void **state) {
  enum { DELAY = 50, STEPS = 400 };
  double line[DELAY] = {0}, expected = 1;
  wv_array *table = wv_zeros(s, WV_DIMS(DELAY, N), WV_FLOAT32), *w = wv_ones(s, WV_DIMS(N), WV_FLOAT32);
  meter_start();
  for (int k = 0; k < STEPS; k++) {
    wv_array *old = wv_index(s, table, "%d", k % DELAY);
    table = wv_index_update(s, table, w, "%d", k % DELAY);
    w = wv_remainder(s, wv_add(s, wv_add(s, w, old), 1), 101);
    const double delayed = line[k % DELAY];
    line[k % DELAY] = expected;
    expected = fmod(expected + delayed + 1, 101);
    assert_values(wv_max(s, w, WV_ALL_AXES, false), expected);
  }
  assert_in_range(meter_stop().peak, 1, 3 * DELAY * VECTOR_BYTES);
}

int main(void) {
  const struct CMUnitTest tests[] = {SCOPED_TEST(conjugate_gradients_converge_wherever_they_are_read),
                                     SCOPED_TEST(old_steps_belong_to_the_same_trajectory),
                                     SCOPED_TEST(lazy_readers_of_every_step_hold_few),
                                     SCOPED_TEST(a_delay_line_holds_two_versions)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
