/* Random programs: ops on shared nodes, between partial evaluations, closing scopes and changes of device.
 *
 * Each step draws from a seed of its own, so leaving one out changes little else. A program that fails is
 * shrunk that way, and printed as C. */
#include <string.h>

#include "tests/conformance/program_ops.h"
#include "tests/conformance/trace.h"

enum { MAX_STEPS = 48, SLOTS = 2, MAX_RESULTS = 3, CASES = 32 };

typedef enum {
  TAKEN,
  STORED, /* an op's result is an input instead */
  LEFT_OUT
} step_form;

typedef struct {
  uint64_t seed;
  int64_t most_elements;
  int step_count;
  step_form steps[MAX_STEPS];
} program;

/* Node i is that of step i, or stands in for it. */
typedef struct {
  graph g;
  twin *raw[MAX_NODES];
  twin *state[SLOTS];
  wv_array *slots[SLOTS];
  const char *device;
} machine;

static void evaluate(machine *m, twin *first) {
  twin *results[MAX_RESULTS] = {first};
  wv_array *arrays[MAX_RESULTS] = {first->array};
  const int count = (int)random_between(1, MAX_RESULTS);
  for (int i = 1; i < count; i++) {
    twin *raw = m->raw[random_between(0, m->g.count - 1)];
    results[i] = raw && one_in(2) ? raw : random_node(&m->g);
    arrays[i] = results[i]->array;
  }
  const bool waits = !one_in(3);
  if (!succeeded((waits ? wv_eval : wv_eval_async)(arrays, (size_t)count), "eval") || !waits) return;
  for (int i = 0; i < count; i++) verify(results[i]);
}

/* What is neither held by the next scope nor assigned is gone, and its memory free to be reused. */
static void close_scope(machine *m) {
  wv_scope *next = wv_scope_open(m->device);
  twin *kept = m->state[0] && one_in(2) ? m->state[0] : NULL;
  for (int i = m->g.count - 1; i >= 0; i--) {
    if (!kept || one_in(6)) (void)wv_hold(next, (kept = m->g.nodes[i])->array);
    m->g.nodes[i] = kept;
    m->raw[i] = NULL;
  }
  (void)succeeded(wv_scope_close(scope), "scope_close");
  scope = next;
}

/* The step of a loop. The old state is no node, so that nothing need reach it. */
static twin *update_slot(machine *m, twin *a) {
  const int slot = (int)random_between(0, SLOTS - 1);
  twin *old = m->state[slot];
  m->state[slot] = old ? exact_update(&m->g, old) : a;
  for (int i = 0; old && i < m->g.count; i++)
    if (m->g.nodes[i]->array == old->array) m->g.nodes[i] = m->state[slot];
  wv_assign(&m->slots[slot], m->state[slot]->array);
  if (one_in(2)) close_scope(m);
  if (one_in(2)) evaluate(m, m->state[slot]);
  return m->g.nodes[m->g.count - 1];
}

static void swap_device(machine *m) {
  const char *other = strcmp(settings.device, "cpu") ? "cpu" : "reference";
  m->device = m->device == settings.device ? other : settings.device;
  (void)succeeded(wv_scope_use(scope, m->device), "scope_use");
}

static twin *stored_op(machine *m, twin *a) {
  wv_scope *own = scope;
  twin *raw = NULL;
  trace_pause(true);
  scope = wv_scope_open(settings.device);
  const twin *made = exact_op(&m->g, a, &raw);
  (void)wv_scope_close(scope);
  scope = own;
  trace_pause(false);
  twin *input = twin_new(made->dtype, made->shape, "input");
  memcpy(input->at, made->at, (size_t)made->size * sizeof *made->at);
  return twin_upload(input, DENSE);
}

/* Returns the step's node. */
static twin *take_step(machine *m, step_form form) {
  const int64_t kind = random_between(0, 23);
  twin *a = kind < 17 ? random_node(&m->g) : m->g.nodes[m->g.count - 1];
  if (form == LEFT_OUT) return a;
  if (kind < 16) return form == STORED ? stored_op(m, a) : exact_op(&m->g, a, &m->raw[m->g.count]);
  switch (kind) {
  case 16: evaluate(m, a); break;
  case 17: return exact_source(random_shape(m->g.most_elements));
  case 18: close_scope(m); break;
  case 19: swap_device(m); break;
  case 20:
    if (m->device != settings.device) swap_device(m);
    break;
  default: return update_slot(m, a);
  }
  return m->g.nodes[m->g.count - 1];
}

/* Returns whether the program passed. */
static bool run(const program *p) {
  const int before = report_count();
  machine m = {.g = {.most_elements = p->most_elements, .count = 1}, .device = settings.device};
  random_seed(p->seed);
  m.g.nodes[0] = exact_source(random_shape(p->most_elements));
  for (int i = 0; i < p->step_count && report_count() == before; i++) {
    random_seed(p->seed + 1 + (uint64_t)i);
    twin *node = take_step(&m, p->steps[i]);
    if (settings.misjudge && strncmp(node->what, "roll", 4) == 0) node->at->value = node->at->value == 0;
    m.g.nodes[m.g.count++] = node;
  }
  random_seed(~p->seed);
  twin *results[] = {m.g.nodes[m.g.count - 1], m.state[0], m.state[1], random_node(&m.g)};
  if (report_count() == before) evaluate(&m, results[0]);
  for (int i = 0; i < COUNT_OF(results); i++)
    if (results[i] && report_count() == before) verify(results[i]);
  for (int i = 0; i < SLOTS; i++) wv_assign(&m.slots[i], NULL);
  return report_count() == before;
}

static bool fails(const program *p) {
  const bool passed = run(p);
  start_afresh();
  return !passed;
}

static bool try_instead(program *p, program simpler) {
  if (!fails(&simpler)) return false;
  *p = simpler;
  return true;
}

static void shrink(program *p) {
  for (bool changed = true; changed;) {
    program simpler = *p;
    simpler.most_elements = p->most_elements / 2;
    changed = simpler.most_elements >= 16 && try_instead(p, simpler);
    for (int i = p->step_count - 1; i >= 0; i--)
      for (step_form form = LEFT_OUT; form > p->steps[i]; form--) {
        simpler = *p;
        simpler.steps[i] = form;
        changed = try_instead(p, simpler) || changed;
      }
  }
}

static void print_shrunk(program p) {
  mute_reports(true);
  shrink(&p);
  (void)puts("/* The shrunk program. */");
  trace_start(stdout);
  (void)run(&p);
  trace_stop();
  (void)puts("/* Its end. */");
  start_afresh();
  mute_reports(false);
}

static void programs(case_key key) {
  const int64_t total = settings.programs ? settings.programs : settings.thrifty ? CASES : 60 * CASES;
  uint64_t seed = (uint64_t)random_between(0, INT64_MAX / 2);
  for (int64_t i = key.index; i < total; i += CASES, seed += MAX_STEPS + 1) {
    random_seed(~seed - 1);
    const bool wide = one_in(100);
    program p = {seed,
                 wide        ? 70000
                 : one_in(8) ? 3000
                             : 200,
                 wide ? 6 : (int)random_between(3, one_in(8) ? MAX_STEPS : 16),
                 {TAKEN}};
    if (!fails(&p)) continue;
    print_shrunk(p);
    return;
  }
}

void add_program_cases(void) {
  const int count = settings.thrifty && !settings.programs ? 6 : CASES;
  for (int i = 0; i < count; i++)
    add_case(small_if(i < count / 3), programs, (case_key){.index = i}, "program/%02d", i);
}
