/* A kernel is hot once it has run for about as long as a compile takes. When its loops are built, its
 * forms take turns for a few launches, and the fastest stays. That trial is repeated at growing intervals, in
 * case the machine was busy.
 *
 * Threads update a record without a lock. A lost update can cost time, but never change a result. */
#include "backend/cpu/native/choice.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/stopwatch.h"

#define WARM_NS 5000000  /* after which the disk cache is worth a look */
#define HOT_NS 100000000 /* and a compile */
#define LEAST_STEPS 2    /* in a loop that could beat the ready-made ones */

#define TRIAL_LAUNCHES (4 * WVI_CPU_FORMS)
#define TRIAL_NS 200000000 /* ends it sooner */
#define FIRST_INTERVAL 16  /* launches, which grow before they are first counted */
#define INTERVAL_GROWTH 4
#define LONGEST_INTERVAL (1 << 20)

#define RECORDS 1024
#define WAYS 8 /* the records that a key may have */

#define GET(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define SET(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

typedef enum { WARMING, TRIAL, SETTLED, ALWAYS_TILED } stage;

typedef struct wvi_kernel_record {
  _Alignas(64) _Atomic uint64_t key;
  _Atomic int64_t spent, trial_ns;
  _Atomic uint64_t
      missed[WVI_CPU_FORMS]; /* the last request that found a loop missing, as `request_number` gives it */
  _Atomic float best[WVI_CPU_FORMS]; /* time over cost in this trial */
  atomic_int stage, winner;
  atomic_int launches, interval; /* in this stage; and between trials */
} record;

static record records[RECORDS];

static uint64_t key_of(const wvi_tile_program *p) {
  const wvi_kernel *kernel = p->launch->kernel;
  uint8_t layout[WVI_MAX_OPERANDS + 3] = {(uint8_t)p->tiling.direction,
                                          (uint8_t)(__builtin_clzll(wvi_program_cost(p) | 1) / 2),
                                          (uint8_t)(__builtin_clzll(p->tiling.lanes.length) / 2)};
  for (int i = 0; i < kernel->operand_count; i++)
    layout[3 + i] = (uint8_t)(2 * p->access[i].shape + wvi_has_dense_lanes(&p->access[i]));
  return wvi_hash_bytes(wvi_hash_bytes(WVI_HASH_START, kernel, wvi_kernel_bytes(kernel)), layout,
                        3 + (size_t)kernel->operand_count) |
         1;
}

/* A new key takes the record that has the least time, and the others lose some, so that old ones give way. */
static record *record_of(uint64_t key) {
  record *const set = &records[(key >> 32) % (RECORDS / WAYS) * WAYS], *least = set;
  for (record *r = set; r < set + WAYS; r++)
    if (GET(r->key) == key) return r;
  for (record *r = set; r < set + WAYS; r++) {
    SET(r->spent, GET(r->spent) - GET(r->spent) / 8);
    if (!GET(r->key) || (GET(least->key) && GET(r->spent) < GET(least->spent))) least = r;
  }
  SET(least->key, key);
  SET(least->spent, 0);
  for (int f = 0; f < WVI_CPU_FORMS; f++) SET(least->missed[f], 0);
  SET(least->interval, FIRST_INTERVAL);
  SET(least->stage, WARMING);
  return least;
}

static void start_trial(record *r) {
  for (int f = 0; f < WVI_CPU_FORMS; f++) SET(r->best[f], INFINITY);
  SET(r->trial_ns, 0);
  SET(r->launches, 0);
  SET(r->stage, TRIAL);
}

/* The launches that a form is being chosen for. */
typedef struct {
  record *record;
  const wvi_tile_program **programs;
  wvi_native_form *const *forms;
  int count;
  wvi_unrolled *unrolled;
  wvi_urgency urgency;
} chooser;

/* The state of the loop that is furthest from being built. It is a failure if no program has a native form.
 */
static wvi_loop_state request_native(const chooser *c) {
  wvi_loop_state furthest = WVI_LOOP_FAILED;
  for (int i = 0; i < c->count; i++) {
    wvi_native_form *form = c->forms[i];
    if (!form->native && !form->has_none)
      form->native = wvi_native_program_create(c->programs[i], LEAST_STEPS);
    const wvi_loop_state state =
        form->native ? wvi_native_program_request(form->native, c->urgency) : WVI_LOOP_FAILED;
    form->has_none = state == WVI_LOOP_FAILED;
    if (furthest == WVI_LOOP_FAILED || state == WVI_LOOP_MISSING) furthest = state;
  }
  return furthest;
}

static wvi_loop_state request_unrolled(const chooser *c) {
  wvi_native_loop *loop =
      wvi_unroll(c->programs, c->count, c->unrolled) ? wvi_native_loop_of(&c->unrolled->loop) : NULL;
  return loop ? wvi_request_loop(loop, c->urgency, &c->unrolled->function) : WVI_LOOP_FAILED;
}

static uint64_t request_number(wvi_urgency urgency) {
  return 2 * ((uint64_t)wvi_build_generation() + 1) + urgency;
}

/* What fails here is no failure of the caller's, whose last message must stay. */
static wvi_loop_state request(const chooser *c, wvi_cpu_form form) {
  if (form == WVI_TILED) return WVI_LOOP_BUILT;
  const uint64_t number = request_number(c->urgency);
  if (GET(c->record->missed[form]) == number) return WVI_LOOP_MISSING;
  char message[WVI_MESSAGE_SIZE];
  memcpy(message, wv_last_error(), strlen(wv_last_error()) + 1);
  wvi_loop_state (*const ask)(const chooser *) = form == WVI_NATIVE ? request_native : request_unrolled;
  wvi_loop_state state = wvi_can_build() ? ask(c) : WVI_LOOP_FAILED;
  if (state == WVI_LOOP_MISSING && wvi_jit_mode_in_use() == WVI_JIT_WAIT) {
    wvi_finish_building();
    wvi_stopwatch_restart();
    state = ask(c);
  } else if (state == WVI_LOOP_MISSING && c->urgency == WVI_COMPILE) {
    wvi_start_building();
  }
  if (state == WVI_LOOP_MISSING) SET(c->record->missed[form], number);
  if (strcmp(message, wv_last_error()) != 0) wvi_set_error("%s", message);
  return state;
}

static bool is_coming(const chooser *c, wvi_loop_state state) {
  return state == WVI_LOOP_MISSING && c->urgency == WVI_COMPILE;
}

/* Starts the first trial, once there is a compiled form and no other is on its way. */
static void end_warming(const chooser *c) {
  const wvi_loop_state native = request(c, WVI_NATIVE), unrolled = request(c, WVI_UNROLLED);
  if (native == WVI_LOOP_FAILED && unrolled == WVI_LOOP_FAILED) SET(c->record->stage, ALWAYS_TILED);
  if ((native == WVI_LOOP_BUILT || unrolled == WVI_LOOP_BUILT) && !is_coming(c, native) &&
      !is_coming(c, unrolled))
    start_trial(c->record);
}

/* The turns go round from the native form to the tiles, past a form that the launches lack. */
static void take_turn(const chooser *c, wvi_native_turn *turn) {
  for (int launches = GET(c->record->launches);; launches++) {
    const wvi_cpu_form form = (wvi_cpu_form)((launches + 1) % WVI_CPU_FORMS);
    const wvi_loop_state state = request(c, form);
    if (is_coming(c, state)) return;
    if (state != WVI_LOOP_BUILT) continue;
    SET(c->record->launches, launches);
    turn->form = form;
    turn->is_trial = true;
    return;
  }
}

wvi_native_turn wvi_choose_forms(const wvi_tile_program **programs, wvi_native_form *const *forms, int count,
                                 wvi_unrolled *out_unrolled) {
  wvi_native_turn turn = {0};
  const wvi_jit_mode mode = wvi_jit_mode_in_use();
  if (mode == WVI_JIT_OFF) return turn;
  uint64_t key = 0;
  for (int i = 0; i < count; i++) {
    if (!forms[i]->key) forms[i]->key = key_of(programs[i]);
    key = key * UINT64_C(0x9e3779b97f4a7c15) + forms[i]->key;
    turn.cost += wvi_program_cost(programs[i]);
  }
  record *r = record_of(key | 1);
  const bool is_hot = mode == WVI_JIT_WAIT || GET(r->spent) >= HOT_NS;
  const chooser c = {r, programs, forms, count, out_unrolled, is_hot ? WVI_COMPILE : WVI_IF_CACHED};
  if (GET(r->stage) == WARMING && (is_hot || GET(r->spent) >= WARM_NS)) end_warming(&c);
  const stage now = (stage)GET(r->stage);
  if (now == ALWAYS_TILED) return turn;
  if (now == SETTLED) {
    const wvi_cpu_form winner = (wvi_cpu_form)GET(r->winner);
    SET(r->launches, GET(r->launches) + 1);
    if (GET(r->launches) >= GET(r->interval)) start_trial(r);
    if (request(&c, winner) == WVI_LOOP_BUILT) turn.form = winner;
  }
  /* Until a kernel is hot, its time counts. In a trial, so does the making of a form that is not kept. */
  if (now != SETTLED || !is_hot) {
    turn.record = r;
    turn.start = wvi_now_ns();
  }
  if (now == TRIAL) take_turn(&c, &turn);
  for (int i = 0; turn.form == WVI_NATIVE && i < count; i++)
    if (!forms[i]->has_none) programs[i] = &forms[i]->native->program;
  if (turn.form != WVI_TILED) wvi_stopwatch_note(turn.form == WVI_NATIVE ? "native" : "unrolled");
  return turn;
}

void wvi_note_time(const wvi_native_turn *turn) {
  record *r = turn->record;
  if (!r) return;
  const int64_t took = wvi_now_ns() - turn->start;
  SET(r->spent, GET(r->spent) + took);
  if (!turn->is_trial || GET(r->stage) != TRIAL) return;
  SET(r->best[turn->form], fminf(GET(r->best[turn->form]), (float)took / (float)turn->cost));
  SET(r->trial_ns, GET(r->trial_ns) + took);
  SET(r->launches, GET(r->launches) + 1);
  if (turn->form != WVI_TILED || (GET(r->launches) < TRIAL_LAUNCHES && GET(r->trial_ns) < TRIAL_NS)) return;
  int winner = WVI_TILED;
  for (int f = WVI_NATIVE; f < WVI_CPU_FORMS; f++)
    if (GET(r->best[f]) < GET(r->best[winner])) winner = f;
  SET(r->launches, 0);
  if (GET(r->interval) < LONGEST_INTERVAL) SET(r->interval, GET(r->interval) * INTERVAL_GROWTH);
  SET(r->winner, winner);
  SET(r->stage, SETTLED);
}
