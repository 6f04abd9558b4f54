/* A kernel is hot once it has run for about as long as a compile takes. When its loops are built, the two
 * forms take turns for a few launches, and the faster stays. That trial is repeated at growing intervals, in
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

#define TRIAL_LAUNCHES 8
#define TRIAL_NS 200000000 /* ends it sooner */
#define FIRST_INTERVAL 16  /* launches, which grow before they are first counted */
#define INTERVAL_GROWTH 4
#define LONGEST_INTERVAL (1 << 20)

#define RECORDS 1024
#define WAYS 8 /* the records that a key may have */

#define GET(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define SET(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

typedef enum { WARMING, TRIAL, NATIVE, TILED, ALWAYS_TILED } stage;

typedef struct wvi_kernel_record {
  _Alignas(64) _Atomic uint64_t key;
  _Atomic int64_t spent, trial_ns;
  _Atomic uint64_t missed; /* the last request that found a loop missing, as `request_number` gives it */
  _Atomic float best[2];   /* time over cost in this trial, tiled and native */
  atomic_int stage;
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
  SET(least->missed, 0);
  SET(least->interval, FIRST_INTERVAL);
  SET(least->stage, WARMING);
  return least;
}

static void start_trial(record *r) {
  SET(r->best[0], INFINITY);
  SET(r->best[1], INFINITY);
  SET(r->trial_ns, 0);
  SET(r->launches, 0);
  SET(r->stage, TRIAL);
}

/* The state of the loop that is furthest from being built. It is a failure if no program has a native form.
 */
static wvi_loop_state request_all(const wvi_tile_program **programs, wvi_native_form *const *forms, int count,
                                  wvi_urgency urgency) {
  wvi_loop_state furthest = WVI_LOOP_FAILED;
  for (int i = 0; i < count; i++) {
    wvi_native_form *form = forms[i];
    if (form->native && !wvi_native_program_serves(form->native)) {
      wvi_native_program_destroy(form->native);
      form->native = NULL;
    }
    if (!form->native && !form->has_none) form->native = wvi_native_program_create(programs[i], LEAST_STEPS);
    const wvi_loop_state state =
        form->native ? wvi_native_program_request(form->native, urgency) : WVI_LOOP_FAILED;
    form->has_none = state == WVI_LOOP_FAILED;
    if (furthest == WVI_LOOP_FAILED || state == WVI_LOOP_MISSING) furthest = state;
  }
  return furthest;
}

static uint64_t request_number(wvi_urgency urgency) {
  return 2 * ((uint64_t)wvi_build_generation() + 1) + urgency;
}

/* Puts the native programs in place, if their loops are built. */
static bool put_in_place(record *r, const wvi_tile_program **programs, wvi_native_form *const *forms,
                         int count) {
  const bool waits = wvi_jit_mode_in_use() == WVI_JIT_WAIT;
  const wvi_urgency urgency = waits || GET(r->spent) >= HOT_NS ? WVI_COMPILE : WVI_IF_CACHED;
  const uint64_t request = request_number(urgency);
  if (GET(r->missed) == request) return false;
  wvi_loop_state state = wvi_can_build() ? request_all(programs, forms, count, urgency) : WVI_LOOP_FAILED;
  if (state == WVI_LOOP_MISSING && waits) {
    wvi_finish_building();
    wvi_stopwatch_restart();
    state = request_all(programs, forms, count, urgency);
  } else if (state == WVI_LOOP_MISSING && urgency == WVI_COMPILE) {
    wvi_start_building();
  }
  if (state == WVI_LOOP_MISSING) SET(r->missed, request);
  if (state == WVI_LOOP_FAILED && GET(r->stage) == WARMING) SET(r->stage, ALWAYS_TILED);
  if (state != WVI_LOOP_BUILT) return false;
  for (int i = 0; i < count; i++)
    if (!forms[i]->has_none) programs[i] = &forms[i]->native->program;
  wvi_stopwatch_note("native");
  return true;
}

/* What fails here is no failure of the caller's, whose last message must stay. */
static bool use_native(record *r, const wvi_tile_program **programs, wvi_native_form *const *forms,
                       int count) {
  char message[WVI_MESSAGE_SIZE];
  memcpy(message, wv_last_error(), strlen(wv_last_error()) + 1);
  const bool used = put_in_place(r, programs, forms, count);
  if (strcmp(message, wv_last_error()) != 0) wvi_set_error("%s", message);
  return used;
}

wvi_native_turn wvi_choose_forms(const wvi_tile_program **programs, wvi_native_form *const *forms,
                                 int count) {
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
  const stage now = (stage)GET(r->stage);
  if (now == ALWAYS_TILED) return turn;
  if (now == NATIVE || now == TILED) {
    SET(r->launches, GET(r->launches) + 1);
    if (GET(r->launches) >= GET(r->interval)) start_trial(r);
    if (now == TILED || use_native(r, programs, forms, count)) return turn;
  } else if (now == WARMING) {
    turn.is_native =
        (mode == WVI_JIT_WAIT || GET(r->spent) >= WARM_NS) && use_native(r, programs, forms, count);
    if (turn.is_native) start_trial(r);
    turn.is_trial = turn.is_native;
  }
  /* In a trial, the making of a native program that is not kept counts against it. */
  turn.record = r;
  turn.start = wvi_now_ns();
  if (now == TRIAL) {
    const bool is_natives_turn = GET(r->launches) % 2 == 0;
    turn.is_native = is_natives_turn && use_native(r, programs, forms, count);
    turn.is_trial = turn.is_native == is_natives_turn;
  }
  return turn;
}

void wvi_note_time(const wvi_native_turn *turn) {
  record *r = turn->record;
  if (!r) return;
  const int64_t took = wvi_now_ns() - turn->start;
  SET(r->spent, GET(r->spent) + took);
  if (!turn->is_trial || GET(r->stage) != TRIAL) return;
  SET(r->best[turn->is_native], fminf(GET(r->best[turn->is_native]), (float)took / (float)turn->cost));
  SET(r->trial_ns, GET(r->trial_ns) + took);
  SET(r->launches, GET(r->launches) + 1);
  if (turn->is_native || (GET(r->launches) < TRIAL_LAUNCHES && GET(r->trial_ns) < TRIAL_NS)) return;
  SET(r->launches, 0);
  if (GET(r->interval) < LONGEST_INTERVAL) SET(r->interval, GET(r->interval) * INTERVAL_GROWTH);
  SET(r->stage, GET(r->best[1]) < GET(r->best[0]) ? NATIVE : TILED);
}
