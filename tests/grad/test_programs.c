/* Random programs with gradients: helpers' scopes within each other, loops that hand state on, and reads at
 * random places. Each runs with and without its reads. The gradients must be the same, unless the program
 * itself shows that one has to cross a loop's cut, when it may be the error instead. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "differences.h"

enum { MAX_VALUES = 64, MAX_DEPTH = 4, MAX_WRT = 3, ELEMENTS = 8 };

typedef struct {
  wv_array *array;
  wv_array *slot; /* holds it, once it has been handed on by assigning or retaining */
  uint64_t past;  /* the values that a gradient goes back to from it */
  int depth; /* of the oldest scope that owns it; -1 if its slot does, and MAX_DEPTH if it has no handle */
  bool may_be_cut; /* a loop's step made it */
} value;

typedef struct {
  uint64_t random;
  bool reads, loops;
  wv_scope *scopes[MAX_DEPTH];
  int depth, count;
  value values[MAX_VALUES];
} machine;

typedef struct {
  wv_status status;
  bool may_fail, names_the_remedy;
  double slopes[MAX_WRT][ELEMENTS];
} outcome;

static int below(machine *m, int limit) {
  m->random = m->random * 6364136223846793005U + 1442695040888963407U;
  return (int)((m->random >> 33) % (uint64_t)limit);
}

/* One with a handle, more often a recent one. */
static value *pick(machine *m) {
  int at = m->count - 1 - below(m, below(m, 2) && m->count > 4 ? 4 : m->count);
  while (m->values[at].depth == MAX_DEPTH) at--;
  return &m->values[at];
}

static uint64_t with_past(const machine *m, const value *v) {
  return v->past | UINT64_C(1) << (v - m->values);
}

static void add_value(machine *m, wv_array *array, uint64_t past) {
  m->values[m->count++] = (value){.array = array, .past = past, .depth = m->depth};
}

static void add_input(machine *m) {
  double data[ELEMENTS];
  for (int i = 0; i < ELEMENTS; i++) data[i] = (below(m, 2001) - 1000) / 1000.0;
  add_value(m, wv_from_host(m->scopes[m->depth], data, WV_DIMS(2, 2, 2), WV_FLOAT64), 0);
}

static void add_op(machine *m) {
  wv_scope *in = m->scopes[m->depth];
  const value *x = pick(m), *y = pick(m);
  wv_array *a = x->array, *b = y->array, *matrix = wv_take(in, b, wv_int(in, 1), 0);
  const uint64_t one = with_past(m, x), both = one | with_past(m, y);
  switch (below(m, 10)) {
  case 0: add_value(m, wv_tanh(in, wv_add(in, a, b)), both); break;
  case 1: add_value(m, wv_multiply(in, a, b), both); break;
  case 2: add_value(m, wv_matmul(in, a, matrix), both); break;
  case 3: add_value(m, wv_sin(in, wv_roll(in, a, 1, 2)), one); break;
  case 4: add_value(m, wv_transpose(in, a, WV_ALL_AXES), one); break;
  case 5: add_value(m, wv_softmax(in, wv_cumsum(in, a, 1, false, true), 0), one); break;
  case 6: add_value(m, wv_multiply(in, a, wv_stop_gradient(in, b)), one); break;
  case 7: add_value(m, wv_where(in, wv_less(in, b, wv_float(in, 0.3)), a, wv_negative(in, a)), one); break;
  case 8: add_value(m, wv_slice_update(in, a, matrix, WV_DIMS(0, 0, 0)), both); break;
  default: add_value(m, wv_subtract(in, a, wv_mean(in, b, WV_DIMS(1), true)), both);
  }
}

static void close_innermost(machine *m) {
  for (value *v = m->values; v < m->values + m->count; v++)
    if (v->depth == m->depth) v->depth = MAX_DEPTH;
  (void)wv_scope_close(m->scopes[m->depth--]);
}

/* A helper's results go to its caller, or further out. */
static void return_results(machine *m) {
  for (int n = 1 + below(m, 2); n > 0; n--) {
    value *v = pick(m);
    const int to = below(m, 4) ? m->depth - 1 : below(m, m->depth);
    (void)wv_hold(m->scopes[to], v->array);
    if (to < v->depth) v->depth = to;
  }
  close_innermost(m);
}

static void end_step(machine *m) {
  wv_scope *next = wv_scope_open(NULL);
  const int depth = m->depth;
  for (value *v = m->values; v < m->values + m->count; v++) v->may_be_cut |= v->depth >= depth;
  value *state[] = {pick(m), pick(m)};
  bool held[] = {false, false};
  for (int i = 0; i < 2; i++) {
    if (state[i]->depth != depth) continue;
    const int how = below(m, 3);
    if (how == 0) wv_assign(&state[i]->slot, state[i]->array);
    if (how == 1) state[i]->slot = wv_retain(state[i]->array);
    if (how == 2) held[i] = wv_hold(next, state[i]->array);
    state[i]->depth = -1;
  }
  close_innermost(m);
  m->scopes[++m->depth] = next;
  for (int i = 0; i < 2; i++)
    if (held[i]) state[i]->depth = depth;
}

static void take_step(machine *m) {
  const int kind = below(m, 20);
  if (kind < 9) {
    add_op(m);
  } else if (kind < 13) {
    wv_array *arrays[] = {pick(m)->array, pick(m)->array};
    const int count = 1 + below(m, 2);
    if (m->reads) assert_ok(wv_eval(arrays, (size_t)count));
  } else if (kind < 15) {
    if (m->depth + 1 < MAX_DEPTH) m->scopes[++m->depth] = wv_scope_open(NULL);
  } else if (kind < 18) {
    if (m->depth > 0) (m->loops && kind > 15 ? end_step : return_results)(m);
  } else if (kind == 18) {
    add_input(m);
  } else {
    value *v = pick(m);
    if (v->depth >= 0) return;
    wv_assign(&v->slot, NULL);
    v->depth = MAX_DEPTH;
  }
}

static outcome differentiate(machine *m) {
  wv_scope *in = m->scopes[m->depth];
  const value *result = pick(m);
  wv_array *sum = result->array, *wrt[MAX_WRT], *grads[MAX_WRT];
  const int count = 1 + below(m, MAX_WRT);
  uint64_t reached = with_past(m, result), wanted = 0;
  /* A way of its own to each wrt would hide a missing one. */
  for (int i = 0; i < count; i++) {
    const value *v = below(m, 2) ? &m->values[below(m, 2)] : pick(m);
    sum = wv_add(in, sum, wrt[i] = v->array);
    reached |= with_past(m, v);
    wanted |= UINT64_C(1) << (v - m->values);
  }
  outcome o = {.status = wv_grad(in, wv_sum(in, sum, WV_ALL_AXES, false), wrt, (size_t)count, grads)};
  for (int i = 0; i < m->count; i++)
    o.may_fail |= reached >> i & 1 && m->values[i].may_be_cut && m->values[i].past & wanted;
  o.names_the_remedy = o.status != WV_OK && strstr(wv_last_error(), "wv_stop_gradient");
  for (int i = 0; i < count && o.status == WV_OK; i++)
    assert_ok(wv_read(grads[i], o.slopes[i], ELEMENTS, WV_FLOAT64));
  return o;
}

static outcome run(uint64_t seed, bool loops, bool reads) {
  machine m = {
      .random = seed * 0x9e3779b97f4a7c15U, .reads = reads, .loops = loops, .scopes = {wv_scope_open(NULL)}};
  add_input(&m);
  add_input(&m);
  for (int steps = 5 + below(&m, MAX_VALUES - 8); steps > 0; steps--) take_step(&m);
  const outcome o = differentiate(&m);
  while (m.depth >= 0) close_innermost(&m);
  for (int i = 0; i < m.count; i++) wv_assign(&m.values[i].slot, NULL);
  return o;
}

/* Returns how many met the error. */
static int compare_runs(bool loops, int programs) {
  int refused = 0;
  for (int seed = 1; seed <= programs; seed++) {
    const outcome unread = run((uint64_t)seed, loops, false), read = run((uint64_t)seed, loops, true);
    assert_ok(unread.status);
    if (read.status != WV_OK) {
      if (!read.may_fail || !read.names_the_remedy) fail_msg("program %d: %s", seed, wv_last_error());
      refused++;
      continue;
    }
    for (int i = 0; i < MAX_WRT * ELEMENTS; i++) {
      const double wanted = unread.slopes[i / ELEMENTS][i % ELEMENTS],
                   got = read.slopes[i / ELEMENTS][i % ELEMENTS];
      if (!(fabs(got - wanted) <= 1e-9 * (1 + fabs(wanted))))
        fail_msg("program %d: %g, not %g", seed, got, wanted);
    }
  }
  return refused;
}

/* A GPU compiles a few kernels for each. */
static int program_count(void) { return strcmp(wv_scope_device(s), "cpu") == 0 ? 3000 : 12; }

static void with_helpers_no_read_matters(void **state) {
  assert_int_equal(compare_runs(false, program_count()), 0);
}

static void with_loops_a_read_changes_nothing_or_is_an_error(void **state) {
  const int programs = program_count();
  assert_in_range(compare_runs(true, programs), programs / 20, programs / 2);
}

int main(void) {
  if (!wv_device_available(NULL)) return SKIPPED;
  const struct CMUnitTest tests[] = {DEVICE_TEST(with_helpers_no_read_matters),
                                     DEVICE_TEST(with_loops_a_read_changes_nothing_or_is_an_error)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
