/* Looking never changes a gradient: what keeps its past, what is cut from it, and what a gradient makes of
 * that. */
#include <malloc.h>
#include <math.h>
#include <pthread.h>

#include "differences.h"

#define FLOATS(...) VECTOR(float, WV_FLOAT32, __VA_ARGS__)
#define CROSSES_A_CUT "grad: the way to wrt*wv_stop_gradient"

static wv_array *total(wv_scope *in, wv_array *a) { return wv_sum(in, a, WV_ALL_AXES, false); }

static wv_array *filled(wv_scope *in, wv_dims shape, double value) {
  wv_array *a = wv_full(in, shape, value, WV_FLOAT32);
  assert_ok(wv_eval(&a, 1));
  return a;
}

enum { READS_INSIDE = 1, READS_AFTER = 2, NESTS = 4, ASSIGNS = 8, READS_WITHOUT_HOLDING = 16, WAYS = 32 };

/* NOLINTNEXTLINE(misc-no-recursion): once at most */
static wv_array *product_of_helper(wv_scope *outer, wv_array *x, wv_array *w, int way) {
  wv_scope *inner = wv_scope_open("cpu");
  wv_array *product = way & NESTS ? product_of_helper(inner, x, w, way & ~NESTS) : wv_matmul(inner, x, w);
  wv_array *slot = NULL;
  if (way & ASSIGNS) wv_assign(&slot, product);
  if (way & READS_INSIDE) assert_ok(wv_eval(&product, 1));
  wv_array *y = way & READS_WITHOUT_HOLDING ? wv_abs(outer, product) : wv_hold(outer, wv_abs(inner, product));
  wv_scope_close(inner);
  if (way & READS_AFTER) assert_ok(wv_eval(&y, 1));
  wv_assign(&slot, NULL);
  return y;
}

static void a_helpers_result_keeps_its_past(void **state) {
  for (int way = 0; way < WAYS; way++) {
    wv_array *x = filled(s, WV_DIMS(2, 2, 2), 1),
             *y = product_of_helper(s, x, filled(s, WV_DIMS(2, 2), 5), way);
    assert_values(gradient(wv_add(s, x, y), x), 11, 11, 11, 11, 11, 11, 11, 11);
  }
}

static void two_results_share_a_stored_intermediate(void **state) {
  wv_array *x = FLOATS(2, 3);
  wv_scope *inner = wv_scope_open("cpu");
  wv_array *shared = wv_roll(inner, wv_square(inner, x), 1, 0);
  wv_array *first = wv_hold(s, wv_negative(inner, shared)),
           *second = wv_hold(s, wv_multiply(inner, shared, x));
  wv_scope_close(inner);
  assert_values(first, -9, -4);
  wv_array *loss = total(s, wv_add(s, first, second));
  assert_values(loss, 17);
  assert_values(gradient(loss, x), 17, 10);
}

static void a_past_without_a_handle_is_freed(void **state) {
  for (int early = 0; early < 2; early++) {
    wv_scope *model = wv_scope_open("cpu"), *loading = wv_scope_open("cpu");
    wv_array *doubled = wv_multiply(loading, filled(loading, WV_DIMS(4096), 1), wv_int(loading, 2));
    assert_ok(wv_eval(&doubled, 1));
    wv_array *narrow = wv_hold(model, wv_astype(loading, doubled, WV_BFLOAT16));
    if (early) assert_ok(wv_eval(&narrow, 1));
    wv_scope_close(loading);
    assert_ok(wv_eval(&narrow, 1));
    assert_int_equal(wv_stat("cpu", WV_STAT_BYTES_ACTIVE), 4096 * 2);
    wv_scope_close(model);
  }
}

typedef enum { BY_SLOT, BY_RETAINING, BY_NEXT_SCOPE, HANDOVERS } handover;

typedef struct {
  handover how;
  wv_scope *step;
  wv_array *state;
} loop;

static void hand_on(loop *l, wv_array *next) {
  wv_scope *done = l->step;
  l->step = wv_scope_open("cpu");
  if (l->how == BY_SLOT) wv_assign(&l->state, next);
  if (l->how == BY_RETAINING) wv_release(l->state), l->state = wv_retain(next);
  if (l->how == BY_NEXT_SCOPE) l->state = wv_hold(l->step, next);
  wv_scope_close(done);
}

static loop start_loop(handover how, double value) {
  loop l = {how, wv_scope_open("cpu"), NULL};
  hand_on(&l, wv_full(l.step, WV_DIMS(1), value, WV_FLOAT32));
  return l;
}

static void end_loop(loop *l) {
  if (l->how != BY_NEXT_SCOPE) wv_release(l->state);
  wv_scope_close(l->step);
}

static void crossing_a_loops_cut_is_an_error(void **state) {
  enum { UNREAD, READ, READ_AND_STOPPED };
  for (handover how = 0; how < HANDOVERS; how++) {
    for (int way = UNREAD; way <= READ_AND_STOPPED; way++) {
      wv_array *w = FLOATS(2), *other = FLOATS(3), *g = NULL;
      loop l = start_loop(how, 1);
      for (int step = 0; step < 3; step++) {
        wv_array *next = wv_multiply(l.step, l.state, w);
        hand_on(&l, way == READ_AND_STOPPED ? wv_stop_gradient(l.step, next) : next);
        if (way != UNREAD) assert_ok(wv_eval(&l.state, 1));
      }
      wv_array *loss = wv_multiply(l.step, wv_multiply(l.step, l.state, w), other);
      const wv_status status = wv_grad(l.step, loss, &w, 1, &g);
      if (way == READ)
        assert_fails(status, WV_ERR_ARGUMENT, CROSSES_A_CUT);
      else
        assert_values(g, way == UNREAD ? 96 : 24);
      assert_ok(wv_grad(l.step, loss, &other, 1, &g));
      assert_values(g, 16);
      assert_ok(wv_grad(l.step, wv_stop_gradient(l.step, loss), &w, 1, &g));
      assert_values(g, 0);
      end_loop(&l);
    }
  }
}

/* The first array is gone by the time that the second is cut, and more than a lineage's worth lie between. */
static void a_cut_is_found_behind_other_cuts(void **state) {
  enum { LINKS = 200 };
  wv_array *w = FLOATS(2), *unrelated = FLOATS(3), *links[LINKS], *g = NULL;
  for (int together = 0; together < 2; together++) {
    for (int i = 0; i < LINKS; i++) {
      wv_scope *step = wv_scope_open("cpu");
      links[i] = wv_retain(wv_negative(step, i ? links[i - 1] : w));
      wv_scope_close(step);
      if (!together) assert_ok(wv_eval(&links[i], 1));
    }
    assert_ok(wv_eval(links, LINKS));
    for (int i = 0; i < LINKS - 1; i++) wv_release(links[i]);
    for (int round = 0; round < 3; round++) {
      wv_scope *step = wv_scope_open("cpu");
      wv_array *loss = wv_multiply(step, wv_multiply(step, links[LINKS - 1], unrelated), w);
      assert_fails(wv_grad(step, loss, WV_ARRAYS(unrelated, w), (wv_array *[2]){0}), WV_ERR_ARGUMENT,
                   "grad: the way to wrt?1? leads through an array of shape (1,) *");
      assert_ok(wv_grad(step, loss, &unrelated, 1, &g));
      assert_values(g, 4);
      wv_assign(&links[LINKS - 1], wv_abs(step, links[LINKS - 1]));
      wv_scope_close(step);
      assert_ok(wv_eval(&links[LINKS - 1], 1));
    }
    wv_release(links[LINKS - 1]);
  }
}

/* The state comes to depend on more arrays than a cut copies every time. */
static void a_cut_remembers_thousands_of_arrays(void **state) {
  enum { INPUTS = 5000 };
  static wv_array *inputs[INPUTS];
  loop l = start_loop(BY_SLOT, 0);
  for (int i = 0; i < INPUTS; i++) {
    inputs[i] = FLOATS(1);
    if (i % 10) hand_on(&l, wv_add(l.step, l.state, inputs[i]));
    assert_ok(wv_eval(&l.state, 1));
  }
  for (int i = 0; i < INPUTS; i += 7) {
    wv_array *g = NULL;
    assert_int_equal(wv_grad(l.step, wv_multiply(l.step, l.state, inputs[i]), &inputs[i], 1, &g),
                     i % 10 ? WV_ERR_ARGUMENT : WV_OK);
  }
  end_loop(&l);
}

/* Fits head * body * x to 6, where x is 1. A running mean of the loss is loop state that no gradient needs.
 */
static void train(wv_array **weights, size_t count, size_t first, wv_array **mean_loss, bool reads) {
  wv_scope *step = wv_scope_open("cpu");
  wv_array *error = wv_subtract(step, wv_multiply(step, weights[0], weights[1]), wv_int(step, 6)), *grads[2];
  wv_array *loss = wv_square(step, error);
  assert_ok(wv_grad(step, loss, weights + first, count, grads + first));
  for (size_t i = first; i < first + count; i++)
    wv_assign(&weights[i],
              wv_subtract(step, weights[i], wv_multiply(step, grads[i], wv_float(step, 1.0 / 64))));
  wv_assign(mean_loss,
            *mean_loss ? wv_multiply(step, wv_add(step, *mean_loss, loss), wv_float(step, 0.5)) : loss);
  wv_scope_close(step);
  if (reads) assert_ok(wv_eval(WV_ARRAYS(weights[0], weights[1], *mean_loss)));
}

static void frozen_weights_may_be_trained_later(void **state) {
  for (int reads = 0; reads < 2; reads++) {
    wv_array *weights[2] = {NULL, NULL}, *mean_loss = NULL;
    double head = 1, body = 2;
    wv_assign(&weights[0], FLOATS(1));
    wv_assign(&weights[1], FLOATS(2));
    for (int step = 0; step < 8; step++) {
      const double slope = 2 * (head * body - 6) / 64, old_head = head;
      const bool trains_head = step < 2 || step % 2, trains_body = step >= 2 && step != 5;
      if (trains_head) head -= slope * body;
      if (trains_body) body -= slope * old_head;
      train(weights, (size_t)trains_head + trains_body, !trains_head, &mean_loss, reads);
    }
    double got[2];
    for (int i = 0; i < 2; i++) assert_ok(wv_item(weights[i], &got[i]));
    assert_true(fabs(got[0] - head) < 1e-5 && fabs(got[1] - body) < 1e-5);
    for (int i = 0; i < 3; i++) wv_assign(i < 2 ? &weights[i] : &mean_loss, NULL);
  }
}

/* Only the updates lead to the rate, and a state that only reads a trained weight is no weight itself. */
static void training_hides_no_other_cut(void **state) {
  for (int reads = 0; reads < 2; reads++) {
    wv_array *rate = FLOATS(0.25), *g = NULL;
    loop weight = start_loop(BY_SLOT, 8);
    for (int step = 0; step < 2; step++) {
      assert_ok(wv_grad(weight.step, wv_square(weight.step, weight.state), &weight.state, 1, &g));
      hand_on(&weight, wv_subtract(weight.step, weight.state, wv_multiply(weight.step, rate, g)));
      if (reads) assert_ok(wv_eval(&weight.state, 1));
    }
    (void)wv_grad(weight.step, weight.state, &rate, 1, &g);
    if (reads)
      assert_error(g, WV_ERR_ARGUMENT, CROSSES_A_CUT);
    else
      assert_values(g, -16);
    loop power = start_loop(BY_SLOT, 1);
    hand_on(&power, wv_multiply(power.step, power.state, weight.state));
    if (reads) assert_ok(wv_eval(&power.state, 1));
    (void)wv_grad(power.step, wv_multiply(power.step, power.state, weight.state), &weight.state, 1, &g);
    if (reads)
      assert_error(g, WV_ERR_ARGUMENT, CROSSES_A_CUT);
    else
      assert_values(g, 4);
    end_loop(&power);
    end_loop(&weight);
  }
}

static void a_logged_value_keeps_no_weights(void **state) {
  loop l = start_loop(BY_SLOT, 1);
  for (int step = 0; step < 50; step++) {
    wv_array *next = wv_add(l.step, l.state, filled(l.step, WV_DIMS(4096), 1));
    assert_values(wv_hold(s, wv_stop_gradient(l.step, wv_max(l.step, next, WV_ALL_AXES, false))), step + 2);
    hand_on(&l, next);
    assert_ok(wv_eval(&l.state, 1));
  }
  assert_in_range(wv_stat("cpu", WV_STAT_BYTES_ACTIVE), 0, 2 * 4096 * sizeof(float));
  end_loop(&l);
}

static int64_t host_bytes(void) { return (int64_t)mallinfo2().uordblks; }

static void training_with_frozen_weights_stays_flat(void **state) {
  wv_array *weights[2] = {NULL, FLOATS(2)}, *mean_loss = NULL;
  int64_t nodes = 0, bytes = 0;
  wv_assign(&weights[0], FLOATS(1));
  for (int step = 0; step <= 3000; step++) {
    train(weights, 1, 0, &mean_loss, true);
    if (step == 100) nodes = wv_stat("cpu", WV_STAT_NODES_LIVE), bytes = host_bytes();
  }
  assert_int_equal(wv_stat("cpu", WV_STAT_NODES_LIVE), nodes);
  assert_true(host_bytes() - bytes < 20000);
  wv_assign(&weights[0], NULL);
  wv_assign(&mean_loss, NULL);
}

/* Each state has a handle when the next ones are cut, and loses it later. */
static void a_window_of_old_states_stays_flat(void **state) {
  enum { WINDOW = 5 };
  wv_array *w = FLOATS(1), *window[WINDOW] = {NULL}, *g = NULL;
  loop l = start_loop(BY_SLOT, 1);
  int64_t bytes = 0;
  for (int step = 0; step <= 3000; step++) {
    wv_assign(&window[step % WINDOW], l.state);
    hand_on(&l, step ? wv_negative(l.step, l.state) : wv_multiply(l.step, l.state, w));
    assert_ok(wv_eval(&l.state, 1));
    if (step == 100) bytes = host_bytes();
  }
  assert_true(host_bytes() - bytes < 20000);
  assert_fails(wv_grad(l.step, wv_add(l.step, l.state, w), &w, 1, &g), WV_ERR_ARGUMENT, CROSSES_A_CUT);
  for (int i = 0; i < WINDOW; i++) wv_assign(&window[i], NULL);
  end_loop(&l);
}

/* Only the helper's product is ever stored, when the sum is read. */
static void a_loop_that_calls_a_helper_stays_flat(void **state) {
  wv_array *w = filled(s, WV_DIMS(1, 1), 1);
  for (handover how = 0; how < HANDOVERS; how++) {
    loop l = start_loop(how, 1);
    int64_t nodes = 0;
    for (int step = 0; step <= 100; step++) {
      wv_array *next = product_of_helper(l.step, l.state, w, READS_INSIDE);
      assert_values(total(l.step, next), 1);
      hand_on(&l, next);
      if (step == 10) nodes = wv_stat("cpu", WV_STAT_NODES_LIVE);
    }
    assert_int_equal(wv_stat("cpu", WV_STAT_NODES_LIVE), nodes);
    end_loop(&l);
  }
}

static void *evaluate(void *array) {
  (void)wv_eval(WV_ARRAYS(array));
  return NULL;
}

/* Nothing but `middle` reaches the array before it, so its evaluation overwrites that and cuts it loose. */
static void another_thread_may_cut_the_graph(void **state) {
  for (int round = 0; round < 200; round++) {
    wv_array *w = FLOATS(2);
    wv_scope *inner = wv_scope_open("cpu");
    wv_array *middle = wv_retain(wv_multiply(inner, filled(inner, WV_DIMS(20000), 3), w));
    wv_scope *next = wv_scope_open("cpu");
    wv_scope_close(inner);
    wv_array *loss = total(next, wv_multiply(next, middle, w)), *g = NULL;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, evaluate, middle), 0);
    for (volatile int i = 0; i < round * 100; i++) continue;
    if (wv_grad(next, loss, &w, 1, &g) == WV_OK)
      assert_values(g, 12 * 20000);
    else
      assert_error(g, WV_ERR_ARGUMENT, CROSSES_A_CUT);
    pthread_join(thread, NULL);
    wv_release(middle);
    wv_scope_close(next);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SCOPED_TEST(a_helpers_result_keeps_its_past),     SCOPED_TEST(two_results_share_a_stored_intermediate),
      SCOPED_TEST(a_past_without_a_handle_is_freed),    SCOPED_TEST(crossing_a_loops_cut_is_an_error),
      SCOPED_TEST(a_cut_is_found_behind_other_cuts),    SCOPED_TEST(a_cut_remembers_thousands_of_arrays),
      SCOPED_TEST(frozen_weights_may_be_trained_later), SCOPED_TEST(training_with_frozen_weights_stays_flat),
      SCOPED_TEST(training_hides_no_other_cut),         SCOPED_TEST(a_logged_value_keeps_no_weights),
      SCOPED_TEST(a_window_of_old_states_stays_flat),   SCOPED_TEST(a_loop_that_calls_a_helper_stays_flat),
      SCOPED_TEST(another_thread_may_cut_the_graph),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
