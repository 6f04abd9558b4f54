/* Random graphs and loops, which test the planner: what it fuses, stores, frees and overwrites. */
#include "tests/conformance/random_graph.h"

enum { MAX_RESULTS = 4, SLOTS = 2, LOOP_STEPS = 5 };

/* Makes the results outlive their scope, and nothing else, so that the rest is free to be reused. */
static void leave_scope(twin *const *results, int count) {
  wv_scope *next = wv_scope_open(settings.device);
  for (int i = 0; i < count; i++) wv_hold(next, results[i]->array);
  (void)wv_scope_close(scope);
  scope = next;
}

static void check_results(twin *const *results, int count) {
  for (int i = 0; i < count; i++) expect(results[i]);
  settle();
}

static void extend(graph *g, int64_t most) {
  for (int64_t left = random_between(most / 4, most); left > 0; left--) grow(g);
}

/* Some evaluations leave lazy work outside, and some graphs go on over what has been stored. */
static void one_graph(int64_t most_elements, int most_ops) {
  graph g = {.most_elements = most_elements, .count = 1};
  g.nodes[0] = random_source(random_shape(most_elements), false);
  twin *results[MAX_RESULTS];
  for (bool last = false; !last;) {
    extend(&g, most_ops);
    const int count = (int)random_between(1, MAX_RESULTS);
    results[0] = g.nodes[g.count - 1];
    for (int i = 1; i < count; i++) results[i] = random_node(&g);
    last = !one_in(3);
    if (last && one_in(2)) {
      leave_scope(results, count);
      g.count = 0;
    }
    const int together = one_in(3) ? 1 : count;
    check_results(results, together);
    check_results(results + together, count - together);
  }
  if (g.count > 0) {
    verify(random_node(&g));
    verify(g.nodes[0]);
  }
}

/* A node's value may be any within its bound, but readers in several kernels must all see the same. */
static void one_float_graph(int64_t most_elements, int most_ops) {
  graph g = {.most_elements = most_elements, .count = 1};
  g.nodes[0] = random_source(random_shape(most_elements), true);
  extend(&g, most_ops);
  twin *y = random_node(&g), *other = random_node(&g), *shown = one_in(2) ? y : twin_astype(y, WV_COMPLEX128);
  wv_array *tripled = wv_multiply(scope, wv_transpose(scope, y->array, WV_ALL_AXES), wv_int(scope, 3));
  wv_array *largest = y->size ? wv_max(scope, y->array, WV_ALL_AXES, false) : tripled;
  if (!succeeded(wv_eval(WV_ARRAYS(shown->array, tripled, largest, other->array)), "eval")) return;
  verify(shown);
  verify(other);

  const char *bytes = bytes_of(shown->array, "read");
  twin *seen = twin_new(y->dtype, y->shape, "input");
  for (int64_t i = 0; bytes && i < y->size; i++) {
    seen->at[i].value = number_load(shown->dtype, bytes + i * dtypes[shown->dtype].size);
    if (seen->at[i].value != rounded(y->dtype, seen->at[i].value))
      report("%s was cast without being rounded", y->what);
  }
  twin_upload(seen, DENSE)->inputs[0] = y;
  verify(twin_claim("triple", tripled,
                    twin_map(OP_MULTIPLY, twin_transpose(seen, WV_ALL_AXES), twin_weak(KIND_INTEGER, 3))));
  if (y->size) verify(twin_claim("max", largest, twin_fold(FOLD_MAX, seen, WV_ALL_AXES, false)));
}

/* Now and then something else still reads the old state, which must then be left as it is. */
static twin *witness_of(graph *g, twin *old) {
  switch (random_between(0, 7)) {
  case 0: return old;
  case 1: return twin_transpose(old, WV_ALL_AXES);
  case 2: return random_update(g, old);
  default: return NULL;
  }
}

static void one_loop(int64_t most_elements, int most_ops) {
  wv_array *slots[SLOTS] = {NULL};
  twin *state[SLOTS], *witnesses[LOOP_STEPS];
  int witness_count = 0;
  const wv_dims shape = random_shape(most_elements);
  for (int i = 0; i < SLOTS; i++) wv_assign(&slots[i], (state[i] = random_source(shape, false))->array);
  for (int step = 0; step < (settings.thrifty ? 2 : LOOP_STEPS); step++) {
    graph g = {.nodes = {state[0], state[1]}, .count = SLOTS, .most_elements = most_elements};
    extend(&g, most_ops / 4);
    twin *witness = witness_of(&g, state[step % SLOTS]);
    if (witness) witnesses[witness_count++] = witness;
    for (int i = 0; i < SLOTS; i++) {
      g.nodes[g.count++] = state[i] = random_update(&g, state[i]);
      wv_assign(&slots[i], state[i]->array);
    }
    leave_scope(witnesses, witness_count);
    if (one_in(5)) continue;
    if (one_in(3)) verify(state[1]);
    if (witness && one_in(2)) expect(witness);
    check_results(state, SLOTS);
  }
  check_results(state, SLOTS);
  check_results(witnesses, witness_count);
  for (int i = 0; i < SLOTS; i++) wv_assign(&slots[i], NULL);
}

static const struct {
  const char *name;
  void (*run)(int64_t most_elements, int most_ops);
  int64_t most_elements;
  int most_ops;
  int cases, graphs_in_case; /* without a compiler */
  int compiled_cases;        /* with one; each has a single graph */
} kinds[] = {{"small", one_graph, 300, 12, 40, 100, 16}, {"deep", one_graph, 100, 60, 10, 50, 1},
             {"wide", one_graph, 80000, 8, 12, 1, 4},    {"float", one_float_graph, 200, 14, 20, 100, 6},
             {"loop", one_loop, 200, 16, 10, 80, 4},     {"wide_loop", one_loop, 70000, 4, 1, 1, 1}};

static void graphs(case_key key) {
  const int count = settings.thrifty ? 1 : kinds[key.index].graphs_in_case;
  for (int i = 0; i < count; i++) {
    kinds[key.index].run(kinds[key.index].most_elements, kinds[key.index].most_ops);
    start_afresh();
  }
}

void add_graph_cases(void) {
  for (int k = 0; k < COUNT_OF(kinds); k++) {
    const int count = settings.thrifty ? kinds[k].compiled_cases : kinds[k].cases;
    for (int i = 0; i < count; i++)
      add_case(small_if(i < count / 3), graphs, (case_key){.index = k}, "graph/%s/%02d", kinds[k].name, i);
  }
}
