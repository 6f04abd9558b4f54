/* A loop written the natural way costs what it does in an eager library. Each program runs for n and 10 n
 * steps, and is judged by counters. Runs on the CPU, whose launches it weighs. */
#include <math.h>

#include "checks.h"
#include "tests/support/meter.h"

enum { SIDE = 200, ROW_BYTES = SIDE * 8, TABLE_BYTES = SIDE * ROW_BYTES };

static wv_array *table_in(wv_scope *in) {
  static double values[SIDE][SIDE];
  for (int i = 0; i < SIDE; i++)
    for (int j = 0; j < SIDE; j++) values[i][j] = 1 + i + 1000 * j;
  return wv_from_host(in, values, WV_DIMS(SIDE, SIDE), WV_FLOAT64);
}

static void start_state(wv_array **slot, wv_array *(*make)(wv_scope *)) {
  wv_scope *in = wv_scope_open("cpu");
  wv_assign(slot, make(in));
  assert_ok(wv_scope_close(in));
  assert_ok(wv_eval(slot, 1));
}

typedef wv_array *row_step(wv_scope *in, wv_array *u, int i);

static wv_array *divide_by_pivot(wv_scope *in, wv_array *u, int i) {
  return wv_index_update(in, u, wv_divide(in, wv_index(in, u, "%d", i), wv_index(in, u, "%d, %d", i, i)),
                         "%d", i);
}

static wv_array *shift_right(wv_scope *in, wv_array *u, int i) {
  return wv_index_update(in, u, wv_index(in, u, "%d, :-1", i), "%d, 1:", i);
}

static wv_array *swap_with_next(wv_scope *in, wv_array *u, int i) {
  wv_array *half_done = wv_index_update(in, u, wv_index(in, u, "%d", i + 1), "%d", i);
  return wv_index_update(in, half_done, wv_index(in, u, "%d", i), "%d", i + 1);
}

static wv_array *add_to_one(wv_scope *in, wv_array *u, int i) {
  return wv_scatter_add(in, u, wv_int(in, i), wv_index(in, u, "%d", i + 1), 0, WV_SCATTER_SHARED);
}

typedef enum { READ_AFTER_CLOSING, READ_BEFORE_CLOSING, READ_AT_THE_END } reading;

static void check_rows(row_step *step, reading when, double expected_at_5_7) {
  enum { STEPS = 100 };
  wv_array *u = NULL;
  start_state(&u, table_in);
  meter_start();
  for (int i = 0; i < STEPS; i++) {
    wv_scope *in = wv_scope_open("cpu");
    wv_assign(&u, step(in, u, i));
    if (when == READ_BEFORE_CLOSING) assert_ok(wv_eval(&u, 1));
    assert_ok(wv_scope_close(in));
    if (when == READ_AFTER_CLOSING) assert_ok(wv_eval(&u, 1));
  }
  assert_ok(wv_eval(&u, 1));
  const meter_reading cost = meter_stop();
  assert_in_range(cost.bytes_moved, STEPS, 16 * STEPS * ROW_BYTES);
  assert_in_range(cost.peak, 0, 6 * ROW_BYTES);
  assert_values(wv_index(s, u, "5, 7"), expected_at_5_7);
  wv_assign(&u, NULL);
}

static void an_update_costs_the_region_that_it_writes(void **state) {
  for (reading when = 0; when <= READ_AT_THE_END; when++) {
    check_rows(divide_by_pivot, when, 7006.0 / 5006);
    check_rows(shift_right, when, 6006);
    check_rows(add_to_one, when, 7006 + 7007);
    check_rows(swap_with_next, when, 7007);
  }
}

/* Each of these reads a column, or a block, that lies between the rows which it writes. */
static wv_array *eliminate(wv_scope *in, wv_array *u, int k) {
  wv_array *product =
      wv_outer(in, wv_index(in, u, "%d:, %d", k + 1, k), wv_index(in, u, "%d, %d:", k, k + 1));
  wv_array *rest = wv_index(in, u, "%d:, %d:", k + 1, k + 1);
  return wv_index_update(in, u, wv_subtract(in, rest, product), "%d:, %d:", k + 1, k + 1);
}

static wv_array *subtract_earlier_columns(wv_scope *in, wv_array *u, int k) {
  wv_array *product = wv_matmul(in, wv_index(in, u, "%d:, :%d", k, k), wv_index(in, u, "%d, :%d", k, k));
  return wv_index_update(in, u, wv_subtract(in, wv_index(in, u, "%d:, %d", k, k), product), "%d:, %d", k, k);
}

static void check_in_place(row_step *step, int k, double expected_at_5_2) {
  wv_array *u = NULL;
  start_state(&u, table_in);
  wv_scope *in = wv_scope_open("cpu");
  wv_assign(&u, step(in, u, k));
  assert_ok(wv_scope_close(in));
  meter_start();
  assert_ok(wv_eval(&u, 1));
  const meter_reading cost = meter_stop();
  assert_int_equal(cost.kernels, 1);
  assert_int_equal(cost.peak, 0);
  assert_values(wv_index(s, u, "5, 2"), expected_at_5_2);
  wv_assign(&u, NULL);
}

static void interleaved_slices_need_no_scratch_memory(void **state) {
  check_in_place(eliminate, 1, 2006 - 1006.0 * 2002);
  check_in_place(subtract_earlier_columns, 2, 2006 - (6 * 3 + 1006.0 * 1003));
  check_in_place(subtract_earlier_columns, 0, 2006); /* its empty slices hold nothing */
}

/* Every row of the old table is read several times, after the first update. */
static void many_late_rows_cost_one_copy(void **state) {
  wv_array *u = NULL;
  start_state(&u, table_in);
  wv_scope *in = wv_scope_open("cpu");
  wv_array *next = u;
  for (int i = 1; i < SIDE - 1; i++) {
    wv_array *sides = wv_add(in, wv_index(in, u, "%d, :-2", i), wv_index(in, u, "%d, 2:", i));
    next = wv_index_update(in, next, wv_add(in, sides, wv_index(in, u, "%d, 1:-1", i - 1)), "%d, 1:-1", i);
  }
  wv_assign(&u, next);
  assert_ok(wv_scope_close(in));
  meter_start();
  assert_ok(wv_eval(&u, 1));
  assert_in_range(meter_stop().peak, 1, 1.1 * TABLE_BYTES);
  assert_values(wv_index(s, u, "5, 7"), 6006 + 8006 + 7005);
  wv_assign(&u, NULL);
}

static void a_stencil_copies_only_the_border(void **state) {
  enum { N = 44 };
  static int32_t got[N][N][N];
  wv_scope *in = wv_scope_open("cpu");
  wv_array *u = wv_reshape(in, wv_arange_int(in, 0, (int64_t)N * N * N, 1, WV_INT32), WV_DIMS(N, N, N));
  assert_ok(wv_eval(&u, 1));
  u = wv_retain(wv_index_update(in, u, wv_negative(in, wv_index(in, u, ":-2, 3:, :-1")), "1:-1, 2:-1, 1:"));
  assert_ok(wv_scope_close(in));
  meter_start();
  assert_ok(wv_eval(&u, 1));
  assert_int_equal(meter_stop().bytes_moved, 2 * sizeof got);
  assert_ok(wv_read(u, got, (size_t)N * N * N, WV_INT32));
  wv_release(u);
  for (int at = 0; at < N * N * N; at++) {
    const int i = at / N / N, j = at / N % N, k = at % N;
    const bool inside = i > 0 && i < N - 1 && j > 1 && j < N - 1 && k > 0;
    assert_int_equal(got[i][j][k], inside ? -(at - N * N + N - 1) : at);
  }
}

/* What was looked at in the open scope stays as it was, and so does the gradient. */
static void overwriting_in_an_open_scope_changes_no_value(void **state) {
  wv_array *u = NULL, *k = VECTOR(double, WV_FLOAT64, 3), *gradient = NULL;
  start_state(&u, table_in);
  wv_scope *in = wv_scope_open("cpu");
  wv_array *row = wv_index(in, u, "2, :3"), *once = wv_index_update(in, u, wv_multiply(in, row, k), "2, :3");
  wv_assign(&u, wv_index_update(in, once, wv_multiply(in, wv_index(in, once, "2, 1:3"), k), "2, :2"));
  assert_ok(wv_eval(&u, 1));
  assert_values(row, 3, 1003, 2003);
  assert_values(wv_index(in, once, "2, :3"), 9, 3009, 6009);
  assert_values(wv_index(in, u, "2, :3"), 9027, 18027, 6009);
  assert_ok(wv_grad(in, wv_sum(in, u, WV_ALL_AXES, false), &k, 1, &gradient));
  assert_values(gradient, 6 * (1003 + 2003) + 2003);
  assert_ok(wv_scope_close(in));
  wv_assign(&u, NULL);
}

/* The sweep of a tridiagonal solver, as one graph. */
static meter_reading sweep(bool p_first) {
  wv_scope *in = wv_scope_open("cpu");
  wv_array *p = wv_zeros(in, WV_DIMS(SIDE, SIDE), WV_FLOAT64),
           *q = wv_zeros(in, WV_DIMS(SIDE, SIDE), WV_FLOAT64);
  for (int j = 1; j < SIDE; j++) {
    p = wv_index_update(in, p, wv_reciprocal(in, wv_add(in, wv_index(in, p, "%d", j - 1), wv_int(in, 2))),
                        "%d", j);
    wv_array *above = wv_subtract(in, wv_int(in, 1), wv_index(in, q, "%d", j - 1));
    q = wv_index_update(in, q, wv_divide(in, above, wv_add(in, wv_index(in, p, "%d", j - 1), wv_int(in, 2))),
                        "%d", j);
  }
  meter_start();
  assert_ok(p_first ? wv_eval(WV_ARRAYS(p, q)) : wv_eval(WV_ARRAYS(q, p)));
  const meter_reading cost = meter_stop();
  assert_values(wv_index(in, q, ":3, 0"), 0, 0.5, 0.5 / 2.5);
  assert_ok(wv_scope_close(in));
  return cost;
}

static void the_order_of_results_costs_nothing(void **state) {
  for (int order = 0; order < 2; order++) {
    const meter_reading cost = sweep(order);
    assert_in_range(cost.peak, 1, 2.1 * TABLE_BYTES);
    assert_in_range(cost.bytes_moved, 1, 12 * TABLE_BYTES);
  }
}

static void a_gradient_through_many_updates_takes_a_few_tables(void **state) {
  wv_array *x = wv_ones(s, WV_DIMS(SIDE), WV_FLOAT64), *table = wv_zeros(s, WV_DIMS(SIDE, SIDE), WV_FLOAT64),
           *gradient = NULL;
  assert_ok(wv_eval(&x, 1));
  double expected = 0, got = 0;
  for (int i = 0; i < SIDE; i++) {
    table = wv_index_update(s, table, wv_multiply(s, x, wv_int(s, i)), "%d", i);
    expected += i * cos(i);
  }
  assert_ok(wv_grad(s, wv_sum(s, wv_sin(s, table), WV_ALL_AXES, false), &x, 1, &gradient));
  meter_start();
  assert_ok(wv_eval(&gradient, 1));
  const meter_reading cost = meter_stop();
  assert_in_range(cost.peak, 1, 3.1 * TABLE_BYTES);
  assert_in_range(cost.bytes_moved, 1, 16 * TABLE_BYTES);
  assert_ok(wv_item(wv_index(s, gradient, "9"), &got));
  assert_float_equal(got, expected, 1e-4);
}

typedef wv_array *recurrence(wv_scope *in, wv_array *r, wv_array *w);

static wv_array *by_product(wv_scope *in, wv_array *r, wv_array *w) {
  return wv_tanh(in, wv_matmul(in, r, w));
}
static wv_array *by_formula(wv_scope *in, wv_array *r, wv_array *w) { return wv_tanh(in, wv_add(in, r, w)); }

/* The state is in one scope, or else retained from step to step; it is not assigned. */
static meter_reading read_each_step(recurrence *next, int steps, bool retains) {
  wv_scope *outer = wv_scope_open("cpu");
  wv_array *w = wv_full(outer, WV_DIMS(32, 32), 1.0 / 16, WV_FLOAT64),
           *r = wv_retain(wv_ones(outer, WV_DIMS(32, 32), WV_FLOAT64));
  assert_ok(wv_eval(WV_ARRAYS(w, r)));
  double expected = 1, got = 0;
  meter_start();
  for (int step = 0; step < steps; step++) {
    wv_scope *in = retains ? wv_scope_open("cpu") : outer;
    wv_array *old = r;
    r = wv_retain(next(in, r, w));
    wv_release(old);
    assert_ok(wv_item(wv_max(in, r, WV_ALL_AXES, false), &got));
    expected = tanh(next == by_product ? 2 * expected : expected + 1.0 / 16);
    assert_true(fabs(got - expected) < 1e-12);
    if (retains) assert_ok(wv_scope_close(in));
  }
  const meter_reading cost = meter_stop();
  /* Its past is all there. */
  wv_array *gradient = NULL;
  assert_ok(wv_grad(outer, wv_sum(outer, r, WV_ALL_AXES, false), &w, 1, &gradient));
  assert_ok(wv_item(wv_min(outer, gradient, WV_ALL_AXES, false), &got));
  assert_true(got > 0);
  wv_release(r);
  assert_ok(wv_scope_close(outer));
  return cost;
}

static void reads_in_a_loop_are_linear_in_the_steps(void **state) {
  for (int kind = 0; kind < 4; kind++) {
    recurrence *next = kind / 2 ? by_formula : by_product;
    const meter_reading few = read_each_step(next, 50, kind % 2), many = read_each_step(next, 500, kind % 2);
    assert_in_range(many.kernels, 1, 11 * few.kernels);
    assert_in_range(many.steps_run, 1, 12 * few.steps_run);
    /* One scope keeps the numbers that were read. */
    assert_in_range(many.peak, 1, few.peak + 500 * 64);
  }
}

static meter_reading read_rows(int64_t rows) {
  wv_scope *in = wv_scope_open("cpu");
  wv_array *x = wv_ones(in, WV_DIMS(rows, 8), WV_FLOAT64);
  assert_ok(wv_eval(&x, 1));
  wv_array *weights = wv_softmax(in, x, 0);
  meter_start();
  for (int64_t i = 0; i < rows; i++)
    assert_values(wv_index(in, weights, "%d, :2", (int)i), 1.0 / (double)rows, 1.0 / (double)rows);
  const meter_reading cost = meter_stop();
  assert_ok(wv_scope_close(in));
  return cost;
}

static meter_reading read_backwards(int steps) {
  static wv_array *states[400];
  wv_scope *in = wv_scope_open("cpu");
  wv_array *w = wv_ones(in, WV_DIMS(8, 8), WV_FLOAT64), *r = w;
  for (int i = 0; i < steps; i++) r = states[i] = by_product(in, r, w);
  meter_start();
  for (int i = steps - 1; i >= 0; i--) assert_ok(wv_eval(&states[i], 1));
  const meter_reading cost = meter_stop();
  assert_ok(wv_scope_close(in));
  return cost;
}

static void parts_of_one_result_are_read_in_linear_time(void **state) {
  assert_in_range(read_rows(640).bytes_moved, 1, 11 * read_rows(64).bytes_moved);
  assert_in_range(read_backwards(400).kernels, 1, 11 * read_backwards(40).kernels);
}

static void a_large_lazy_array_stays_lazy(void **state) {
  wv_array *x = wv_cumsum(s, wv_ones(s, WV_DIMS(1000), WV_FLOAT64), 0, false, true);
  wv_array *distances = wv_abs(s, wv_subtract(s, x, wv_reshape(s, x, WV_DIMS(-1, 1))));
  meter_start();
  for (int i = 0; i < 20; i++) assert_values(wv_max(s, distances, WV_ALL_AXES, false), 999);
  const meter_reading cost = meter_stop();
  assert_in_range(cost.peak, 1, 4 * 8000);
  assert_in_range(cost.kernels, 20, 26);
}

/* As in conjugate gradients, `x` takes up each step's `p`, and only `p` is read. */
static meter_reading accumulate_unread(int steps, int64_t *out_nodes) {
  wv_array *x = NULL, *p = NULL;
  start_state(&x, table_in);
  start_state(&p, table_in);
  meter_start();
  *out_nodes = 0;
  for (int step = 0; step < steps; step++) {
    wv_scope *in = wv_scope_open("cpu");
    wv_assign(&x, wv_add(in, x, p));
    wv_assign(&p, wv_add(in, p, wv_int(in, 1)));
    assert_ok(wv_scope_close(in));
    assert_ok(wv_eval(&p, 1));
    if (wv_stat("cpu", WV_STAT_NODES_LIVE) > *out_nodes) *out_nodes = wv_stat("cpu", WV_STAT_NODES_LIVE);
  }
  const meter_reading cost = meter_stop();
  wv_scope *in = wv_scope_open("cpu");
  assert_values(wv_index(in, x, "0, 0"), 1 + steps * (steps + 1.0) / 2);
  assert_ok(wv_scope_close(in));
  wv_assign(&x, NULL);
  wv_assign(&p, NULL);
  return cost;
}

static void state_that_is_never_read_stays_flat(void **state) {
  int64_t few_nodes = 0, many_nodes = 0;
  const meter_reading few = accumulate_unread(20, &few_nodes), many = accumulate_unread(200, &many_nodes);
  assert_in_range(few.peak, 1, 4.1 * TABLE_BYTES);
  assert_int_equal(many.peak, few.peak);
  assert_int_equal(many_nodes, few_nodes);
}

static void a_loop_that_computes_nothing_is_bounded_and_has_a_gradient(void **state) {
  wv_array *w = VECTOR(double, WV_FLOAT64, 2), *h = NULL, *gradient = NULL;
  start_state(&h, table_in);
  for (int step = 1; step <= 20000; step++) {
    wv_scope *in = wv_scope_open("cpu");
    wv_assign(&h, wv_add(in, wv_index(in, h, ":1, :1"), w));
    assert_ok(wv_scope_close(in));
    if (step != 1000) continue;
    assert_ok(wv_grad(s, wv_sum(s, h, WV_ALL_AXES, false), &w, 1, &gradient));
    assert_values(gradient, 1000);
  }
  assert_in_range(wv_stat("cpu", WV_STAT_NODES_LIVE), 1, 20000);
  assert_values(h, 40001);
  wv_assign(&h, NULL);
}

enum { CELLS = 512, RING_BYTES = CELLS * 8 };

static wv_array *ring_in(wv_scope *in) { return wv_arange(in, 0, CELLS, 1, WV_FLOAT64); }

/* Both keep the sum of a ring. */
static wv_array *diffuse(wv_scope *in, wv_array *x) {
  return wv_multiply(in, wv_float(in, 0.5), wv_add(in, wv_roll(in, x, 1, 0), wv_roll(in, x, -1, 0)));
}

static wv_array *pad_and_crop(wv_scope *in, wv_array *x) {
  wv_array *padded = wv_pad(in, wv_negative(in, x), WV_DIMS(1), WV_DIMS(1), wv_int(in, 0));
  return wv_negative(in, wv_index(in, padded, "1:-1"));
}

static void assert_sums_to_rings(wv_array *x, double rings) {
  wv_scope *in = wv_scope_open("cpu");
  double sum = 0;
  assert_ok(wv_item(wv_sum(in, x, WV_ALL_AXES, false), &sum));
  assert_true(fabs(sum / (rings * CELLS * (CELLS - 1) / 2) - 1) < 1e-9);
  assert_ok(wv_scope_close(in));
}

static void two_states_that_are_never_read_stay_flat(void **state) {
  enum { STEPS = 9000 };
  wv_array *x = NULL, *total = NULL;
  start_state(&x, ring_in);
  start_state(&total, ring_in);
  meter_start();
  for (int step = 0; step < STEPS; step++) {
    wv_scope *in = wv_scope_open("cpu");
    wv_assign(&x, diffuse(in, x));
    wv_assign(&total, wv_add(in, total, x));
    assert_ok(wv_scope_close(in));
  }
  assert_sums_to_rings(total, STEPS + 1);
  assert_in_range(meter_stop().peak, 1, 40 * RING_BYTES);
  wv_assign(&x, NULL);
  wv_assign(&total, NULL);
}

static void read_frames_newest_first(wv_array *(*step)(wv_scope *, wv_array *)) {
  enum { FRAMES = 10, BETWEEN = 50 };
  wv_array *x = NULL, *frames[FRAMES];
  start_state(&x, ring_in);
  meter_start();
  for (int i = 0; i < FRAMES * BETWEEN; i++) {
    wv_scope *in = wv_scope_open("cpu");
    wv_assign(&x, step(in, x));
    if (i % BETWEEN == 0) frames[i / BETWEEN] = wv_retain(x);
    assert_ok(wv_scope_close(in));
  }
  assert_ok(wv_eval(&x, 1));
  for (int i = FRAMES - 1; i >= 0; i--) {
    assert_ok(wv_eval(&frames[i], 1));
    assert_sums_to_rings(frames[i], 1);
  }
  assert_in_range(meter_stop().peak, 1, 2 * FRAMES * RING_BYTES);
  for (int i = 0; i < FRAMES; i++) wv_release(frames[i]);
  wv_assign(&x, NULL);
}

static void old_frames_take_the_memory_of_the_frames(void **state) {
  read_frames_newest_first(diffuse);
  read_frames_newest_first(pad_and_crop);
}

static void a_source_goes_with_its_last_handle(void **state) {
  for (int way = 0; way < 4; way++) {
    const int64_t before = wv_stat("cpu", WV_STAT_BYTES_ACTIVE);
    wv_scope *model = wv_scope_open("cpu"), *file = wv_scope_open("cpu");
    wv_array *w = table_in(file), *retained = way == 3 ? wv_retain(w) : NULL;
    wv_array *narrow =
        way == 2 ? wv_astype(model, w, WV_BFLOAT16) : wv_hold(model, wv_astype(file, w, WV_BFLOAT16));
    if (way > 0) assert_ok(wv_eval(&narrow, 1));
    assert_ok(wv_scope_close(file));
    assert_ok(wv_eval(&narrow, 1));
    wv_release(retained);
    assert_in_range(wv_stat("cpu", WV_STAT_BYTES_ACTIVE) - before, 1, TABLE_BYTES / 3);
    assert_ok(wv_scope_close(model));
  }
}

typedef enum { BY_ELEMENT, BY_SUM, BY_ROWS_SO_FAR, WAYS_TO_READ } way_to_read;

/* Adds w to one row after another, all in one scope, and reads the table each time. */
static void update_in_one_scope(int steps, way_to_read way, bool assigns) {
  static wv_array *versions[SIDE];
  wv_scope *in = wv_scope_open("cpu");
  wv_array *u = table_in(in), *w = wv_float(in, 0.5), *slot = NULL, *gradient = NULL;
  meter_start();
  for (int i = 0; i < steps; i++) {
    u = versions[i] = wv_index_update(in, u, wv_add(in, wv_index(in, u, "%d", i), w), "%d", i);
    if (assigns) wv_assign(&slot, u);
    wv_array *seen = way == BY_ELEMENT ? wv_index(in, u, "%d, 0", i)
                     : way == BY_SUM   ? wv_sum(in, wv_index(in, u, "%d, :1", i), WV_ALL_AXES, false)
                                       : wv_max(in, wv_index(in, u, ":%d, 0", i + 1), WV_ALL_AXES, false);
    assert_values(seen, i + 1.5);
  }
  const meter_reading cost = meter_stop();
  assert_in_range(cost.peak, 1, 2.1 * TABLE_BYTES);
  assert_in_range(cost.bytes_moved, 1, 5 * TABLE_BYTES + 4 * steps * ROW_BYTES);
  assert_in_range(cost.kernels, 1, 2 * steps + 4);
  /* Every version is still there, and so is the gradient. */
  for (int i = steps - 2; i >= 0; i -= 7)
    assert_values(wv_index(in, versions[i], "%d:%d, 0", i, i + 2), i + 1.5, i + 2);
  assert_ok(
      wv_grad(in, wv_sum(in, wv_square(in, wv_index(in, u, ":, 0")), WV_ALL_AXES, false), &w, 1, &gradient));
  assert_values(gradient, steps * (steps + 2));
  assert_ok(wv_scope_close(in));
  if (assigns) assert_in_range(wv_stat("cpu", WV_STAT_NODES_LIVE), 1, 10);
  wv_assign(&slot, NULL);
}

static void updates_in_one_scope_hold_two_versions(void **state) {
  for (way_to_read way = 0; way < WAYS_TO_READ; way++)
    for (int steps = 15; steps <= 150; steps *= 10)
      update_in_one_scope(steps, way, false), update_in_one_scope(steps, way, true);
}

static void branches_of_one_version_stay_flat(void **state) {
  wv_scope *in = wv_scope_open("cpu");
  wv_array *u = table_in(in);
  for (int i = 0; i < 30; i++) {
    u = wv_index_update(in, u, wv_int(in, -i), "%d", i);
    assert_values(wv_index(in, u, "%d, 5", i), -i);
  }
  meter_start();
  for (int i = 0; i < 100; i++)
    assert_values(wv_index(in, wv_index_update(in, u, wv_int(in, i), "8"), "7:10, 0"), -7, i, -9);
  const meter_reading cost = meter_stop();
  assert_in_range(cost.peak, 1, 4.1 * TABLE_BYTES);
  assert_in_range(cost.kernels, 1, 4 * 100);
  assert_ok(wv_scope_close(in));
}

static void a_part_that_was_read_does_not_hold_the_state(void **state) {
  wv_array *u = NULL;
  start_state(&u, table_in);
  meter_start();
  for (int i = 0; i < 50; i++) {
    wv_scope *in = wv_scope_open("cpu");
    wv_array *pivot = wv_index(in, u, "%d, %d", i, i);
    assert_values(pivot, 1 + 1001 * i);
    wv_assign(&u, wv_index_update(in, u, wv_divide(in, wv_index(in, u, "%d", i), pivot), "%d", i));
    assert_ok(wv_scope_close(in));
    assert_ok(wv_eval(&u, 1));
  }
  assert_in_range(meter_stop().peak, 1, ROW_BYTES);
  wv_assign(&u, NULL);
}

typedef enum { RETAINED, HELD, ASSIGNED, AS_A_VIEW, STATE_UNREAD, WAYS_TO_KEEP } way_to_keep;

static int64_t keep_summaries(int steps, way_to_keep way) {
  static wv_array *history[100];
  wv_array *u = NULL;
  start_state(&u, table_in);
  wv_scope *outer = wv_scope_open("cpu");
  meter_start();
  for (int i = 0; i < steps; i++) {
    wv_scope *in = wv_scope_open("cpu");
    wv_assign(&u, wv_add(in, wv_roll(in, u, 1, 0), wv_int(in, 1)));
    wv_array *least = way == AS_A_VIEW ? wv_index(in, u, "%d, 0", i + 1) : wv_min(in, u, WV_ALL_AXES, false);
    if (way == ASSIGNED)
      wv_assign(&history[i], least);
    else
      history[i] = way == HELD ? wv_hold(outer, least) : wv_retain(least);
    assert_ok(wv_scope_close(in));
    if (way != STATE_UNREAD) assert_ok(wv_eval(&u, 1));
  }
  assert_values(wv_sum(outer, wv_stack(outer, history, (size_t)steps, 0), WV_ALL_AXES, false),
                steps * (steps + 3) / 2.0);
  const int64_t peak = meter_stop().peak;
  for (int i = 0; i < steps; i++) {
    if (way == HELD) history[i] = NULL;
    wv_assign(&history[i], NULL);
  }
  assert_ok(wv_scope_close(outer));
  wv_assign(&u, NULL);
  return peak;
}

static void a_summary_of_each_step_does_not_hold_its_state(void **state) {
  for (way_to_keep way = 0; way < WAYS_TO_KEEP; way++)
    for (int steps = 10; steps <= 100; steps *= 10)
      assert_in_range(keep_summaries(steps, way), 1, (way == STATE_UNREAD ? 10 : 2.1) * TABLE_BYTES);
}

static void a_summary_that_may_be_differentiated_stays_lazy(void **state) {
  enum { STEPS = 10 };
  wv_array *w = VECTOR(double, WV_FLOAT64, 3), *u = NULL, *losses[STEPS], *gradient = NULL;
  start_state(&u, table_in);
  for (int i = 0; i < STEPS; i++) {
    wv_scope *in = wv_scope_open("cpu");
    losses[i] = wv_retain(wv_min(in, wv_multiply(in, u, w), WV_ALL_AXES, false));
    wv_assign(&u, wv_add(in, u, wv_int(in, 1)));
    assert_ok(wv_scope_close(in));
    assert_ok(wv_eval(&u, 1));
  }
  assert_ok(wv_grad(s, wv_sum(s, wv_stack(s, losses, STEPS, 0), WV_ALL_AXES, false), &w, 1, &gradient));
  assert_values(gradient, STEPS * (STEPS + 1) / 2.0);
  for (int i = 0; i < STEPS; i++) wv_release(losses[i]);
  wv_assign(&u, NULL);
}

static void a_summary_that_is_replaced_unread_costs_nothing(void **state) {
  wv_array *u = NULL, *last = NULL;
  start_state(&u, table_in);
  meter_start();
  for (int i = 0; i < 20; i++) {
    wv_scope *in = wv_scope_open("cpu");
    wv_release(last);
    last = wv_retain(wv_min(in, u, WV_ALL_AXES, false));
    wv_assign(&u, wv_add(in, u, wv_int(in, 1)));
    assert_ok(wv_scope_close(in));
    assert_ok(wv_eval(&u, 1));
  }
  assert_int_equal(meter_stop().kernels, 20);
  assert_values(last, 20);
  wv_release(last);
  wv_assign(&u, NULL);
}

int main(void) {
  const struct CMUnitTest tests[] = {SCOPED_TEST(an_update_costs_the_region_that_it_writes),
                                     SCOPED_TEST(overwriting_in_an_open_scope_changes_no_value),
                                     SCOPED_TEST(interleaved_slices_need_no_scratch_memory),
                                     SCOPED_TEST(many_late_rows_cost_one_copy),
                                     SCOPED_TEST(a_stencil_copies_only_the_border),
                                     SCOPED_TEST(the_order_of_results_costs_nothing),
                                     SCOPED_TEST(a_gradient_through_many_updates_takes_a_few_tables),
                                     SCOPED_TEST(reads_in_a_loop_are_linear_in_the_steps),
                                     SCOPED_TEST(parts_of_one_result_are_read_in_linear_time),
                                     SCOPED_TEST(a_large_lazy_array_stays_lazy),
                                     SCOPED_TEST(state_that_is_never_read_stays_flat),
                                     SCOPED_TEST(a_loop_that_computes_nothing_is_bounded_and_has_a_gradient),
                                     SCOPED_TEST(two_states_that_are_never_read_stay_flat),
                                     SCOPED_TEST(old_frames_take_the_memory_of_the_frames),
                                     SCOPED_TEST(a_source_goes_with_its_last_handle),
                                     SCOPED_TEST(updates_in_one_scope_hold_two_versions),
                                     SCOPED_TEST(branches_of_one_version_stay_flat),
                                     SCOPED_TEST(a_part_that_was_read_does_not_hold_the_state),
                                     SCOPED_TEST(a_summary_of_each_step_does_not_hold_its_state),
                                     SCOPED_TEST(a_summary_that_may_be_differentiated_stays_lazy),
                                     SCOPED_TEST(a_summary_that_is_replaced_unread_costs_nothing)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
