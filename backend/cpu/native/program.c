#include "backend/cpu/native/program.h"

#include <stdlib.h>
#include <string.h>

#include "backend/cpu/native/forms.h"

#define NONE (-1)

/* A map's tile, for one value. The fewer of its values go through scratch memory, the larger it can be. */
#define TILE_BYTES_OF_SEVERAL_LOOPS 4096
#define TILE_BYTES_OF_ONE_LOOP 16384

#define MOST_COMPILE_EFFORT 256 /* of a loop: the time and the memory of a compile grow faster than that */

static size_t map_tile_bytes(const wvi_launch *launch) {
  const wvi_kernel *kernel = launch->kernel;
  for (const wvi_step *step = kernel->steps; step < kernel->steps + kernel->step_count; step++)
    if (step->op < WVI_OP_CONSTANT && step->varies && !wvi_has_native_form(kernel->steps, step))
      return TILE_BYTES_OF_SEVERAL_LOOPS;
  return TILE_BYTES_OF_ONE_LOOP;
}

static bool starts_fold(const wvi_instruction *in) {
  return wvi_starts_fold(in, WVI_FOLD_ALONG) || wvi_starts_fold(in, WVI_FOLD_ACROSS);
}

/* Whether a chain would fold a row's elements in bands, an order that native loops do not have. */
static bool folds_in_bands(const wvi_tile_program *p) {
  const wvi_tiling *t = &p->tiling;
  if (t->bands == 1 || (t->direction == WVI_FOLD_ALONG && t->lines.length >= t->bands)) return false;
  for (int i = 0; i < p->length; i++)
    if (starts_fold(&p->code[i])) return true;
  return false;
}

/* Makes a link of each loop over the lanes that has a native form. Links read a line's value where it is. */
static void widen_links(wvi_tile_program *p) {
  for (wvi_instruction *in = p->code; in < p->code + p->length; in++) {
    const wvi_step *step = &p->launch->kernel->steps[in->step];
    if (in->action != WVI_DO_LOOP || !(in->shape & WVI_BY_LANE) || step->op >= WVI_OP_CONSTANT ||
        !wvi_has_native_form(p->launch->kernel->steps, step))
      continue;
    in->action = WVI_DO_LINK;
    in->link = WVI_LINK_STEP;
    for (int a = 0; a < 3; a++) {
      wvi_instruction *arg = &p->code[in->arg[a]];
      if (arg->action != WVI_DO_SPREAD) continue;
      in->arg[a] = arg->arg[0];
      arg->last_use = NONE; /* it was made for this use alone */
    }
  }
}

enum { NO_LINK, LINK_BY_LANE, FULL_LINK, CLASSES };

static int class_of(const wvi_instruction *in) {
  return !in->link ? NO_LINK : in->shape == WVI_FULL ? FULL_LINK : LINK_BY_LANE;
}

/* Orders a section so that it has few runs of links: each instruction goes in the earliest phase that it can,
 * the classes taking turns, and folds and stores stay last. `places` gets each one's new number, from `next`
 * on.
 */
static int order_section(const wvi_tile_program *p, int section, int *phases, int *places, int next) {
  const int start = p->section_start[section], end = p->section_start[section + 1];
  int last = 0;
  for (int i = start; i < end; i++) {
    const wvi_instruction *in = &p->code[i];
    int phase = in->action == WVI_DO_FOLD || in->action == WVI_DO_STORE ? last : 0;
    for (int a = 0; a < 3; a++)
      if (in->arg[a] >= start && in->arg[a] < i && phases[in->arg[a]] > phase) phase = phases[in->arg[a]];
    phases[i] = phase + (class_of(in) + CLASSES - phase % CLASSES) % CLASSES;
    if (phases[i] > last) last = phases[i];
  }
  for (int phase = 0; phase <= last; phase++)
    for (int i = start; i < end; i++)
      if (phases[i] == phase) places[i] = p->code[i].last_use == NONE ? NONE : next++;
  return next;
}

static bool group_links(wvi_tile_program *p) {
  const int length = p->length;
  int *phases = calloc(2 * (size_t)length, sizeof *phases);
  wvi_instruction *code = phases ? malloc((size_t)length * sizeof *code) : NULL;
  if (code) {
    int *places = phases + length;
    p->length = 0;
    for (int s = 0; s < p->section_count; s++) {
      const int first = p->length;
      p->length = order_section(p, s, phases, places, first);
      p->section_start[s] = first;
    }
    p->section_start[p->section_count] = p->length;
    for (int i = 0; i < length; i++) {
      if (places[i] == NONE) continue;
      code[places[i]] = p->code[i];
      for (int a = 0; a < 3; a++) code[places[i]].arg[a] = places[p->code[i].arg[a]];
    }
    free(p->code);
    p->code = code;
    p->capacity = length;
  }
  free(phases);
  return code != NULL;
}

/* Writes the description of one run of links. */
typedef struct {
  wvi_native_program *native;
  const wvi_instruction *code;
  int *steps_of; /* each instruction's step in this description, or NONE */
  int computed;  /* steps that do more than move a value; a fold counts twice */
  bool overflows;
  wvi_loop_description loop;
} describer;

static int add_step(describer *d, wvi_step step) {
  if (d->loop.step_count == WVI_MAX_STEPS) {
    d->overflows = true;
    return 0;
  }
  d->loop.steps[d->loop.step_count] = step;
  return d->loop.step_count++;
}

static int add_access(describer *d, wvi_step step, int view) {
  step.slot = d->loop.operand_count++;
  d->native->operands[d->native->operand_count++] = (wvi_native_operand){view, 0};
  return add_step(d, step);
}

static uint8_t step_of(describer *d, int value, uint8_t type) {
  const int shape = d->code[value].shape;
  const uint8_t varies = shape & WVI_BY_LANE ? WVI_EACH_LANE : shape ? WVI_EACH_LINE : WVI_EACH_TILE;
  if (d->steps_of[value] == NONE)
    d->steps_of[value] =
        add_access(d, (wvi_step){.op = WVI_OP_LOAD, .type = type, .stored = type, .varies = varies}, value);
  return (uint8_t)d->steps_of[value];
}

static void add_store(describer *d, int i, uint8_t source, uint8_t stored) {
  const wvi_instruction *in = &d->code[i];
  const int flags = (in->streams ? WVI_MAY_STREAM : 0) | (in->exact ? WVI_EXACT : 0) |
                    (stored == WV_BFLOAT16 && in->detail ? WVI_SHORT_NAN : 0);
  add_access(d,
             (wvi_step){.op = WVI_OP_STORE,
                        .type = d->loop.steps[source].type,
                        .arg = {source},
                        .stored = stored,
                        .stage = (uint8_t)flags},
             i);
}

static void add_fold(describer *d, int i) {
  static const uint8_t ops[] = {WVI_OP_SUM, WVI_OP_MAX, WVI_OP_MIN};
  const wvi_instruction *in = &d->code[i];
  const uint8_t type = wvi_is_float64_link(in) ? WV_FLOAT64 : WV_FLOAT32;
  wvi_step fold = {.op = ops[(in->link - WVI_LINK_SUM_ALONG) / 2], .type = type, .stored = type};
  fold.arg[0] = step_of(d, in->arg[0], type);
  fold.stage = wvi_starts_fold(in, WVI_FOLD_ACROSS) ? WVI_ACROSS : in->detail > 1 ? WVI_LONG_LINE : 0;
  if (in->arg[1] != i) fold.arg[1] = step_of(d, in->arg[1], type), fold.stage |= WVI_SCALED;
  add_access(d, fold, i);
}

static int add_elementwise(describer *d, const wvi_instruction *in) {
  const wvi_step *steps = d->native->program.launch->kernel->steps, *given = &steps[in->step];
  const bool rounds = given->op == WVI_OP_NARROW,
             may_be_rough =
                 given->type == WV_FLOAT32 &&
                 (given->op == WVI_OP_EXP || given->op == WVI_OP_TANH || given->op == WVI_OP_DIVIDE);
  wvi_step step = {.op = given->op, .type = given->type};
  step.stored = (rounds || may_be_rough) && wvi_is_half(given->stored) ? given->stored : given->type;
  step.stage = rounds && in->detail ? WVI_SHORT_NAN : 0;
  for (int a = 0; a < wvi_ops[given->op].arity; a++)
    step.arg[a] = step_of(d, in->arg[a], steps[given->arg[a]].type);
  if (in->link == WVI_LINK_ADD_SQUARED_DIFFERENCE) {
    const wvi_step difference = {
        .op = WVI_OP_SUBTRACT, .type = step.type, .arg = {step.arg[0], step.arg[1]}, .stored = step.type};
    step.arg[0] = step.arg[1] = (uint8_t)add_step(d, difference);
  }
  return add_step(d, step);
}

static void describe_link(describer *d, int i) {
  const wvi_instruction *in = &d->code[i];
  const bool is_bf16 = in->link == WVI_LINK_LOAD_BF16 || in->link == WVI_LINK_STORE_BF16;
  const uint8_t half = is_bf16 ? WV_BFLOAT16 : WV_FLOAT16;
  d->computed += (in->link != WVI_LINK_STORE) + starts_fold(in);
  if (in->link == WVI_LINK_STORE) {
    const uint8_t type = wvi_is_float64_link(in) ? WV_FLOAT64 : WV_FLOAT32;
    add_store(d, i, step_of(d, in->arg[0], type), type);
  } else if (in->link == WVI_LINK_STORE_BF16 || in->link == WVI_LINK_STORE_F16) {
    add_store(d, i, step_of(d, in->arg[0], WV_FLOAT32), half);
  } else if (starts_fold(in)) {
    add_fold(d, i);
  } else {
    const int step =
        in->link == WVI_LINK_LOAD_BF16 || in->link == WVI_LINK_LOAD_F16
            ? add_access(d, (wvi_step){.op = WVI_OP_LOAD, .type = WV_FLOAT32, .stored = half}, in->arg[0])
            : add_elementwise(d, in);
    d->steps_of[i] = step;
    if (in->home != WVI_IN_REGISTERS) add_store(d, i, (uint8_t)step, d->loop.steps[step].type);
  }
}

static void describe_prefetches(describer *d, int section) {
  const wvi_tile_program *p = &d->native->program;
  const int loads = wvi_prefetched_section(section);
  for (int i = p->section_start[loads]; i < p->section_start[loads + 1]; i++) {
    const int32_t distance = wvi_prefetch_distance(p, &p->code[i]);
    if (!distance || d->loop.prefetch_count == WVI_MAX_PREFETCHES) continue;
    d->loop.prefetch_sizes[d->loop.prefetch_count++] = p->code[i].size;
    d->native->operands[d->native->operand_count++] = (wvi_native_operand){i, distance};
  }
}

/* A link may write straight to the operand of a store that is its only reader outside its run. */
static void mark_exact(wvi_tile_program *p, int start, int end) {
  for (int i = start; i < end; i++) {
    int readers = 0;
    for (int k = end; p->code[i].home == WVI_IN_OPERAND && k < p->length; k++)
      readers += p->code[k].arg[0] == i || p->code[k].arg[1] == i || p->code[k].arg[2] == i;
    p->code[i].exact = readers == 1;
  }
}

/* Returns the number of steps that the call joins, or NONE if it cannot be made. */
static int add_call(wvi_native_program *native, int *steps_of, int start, int end, int prefetching_section) {
  wvi_tile_program *p = &native->program;
  wvi_native_call *call = &native->calls[native->call_count];
  wvi_fuse(p, start, end);
  mark_exact(p, start, end);
  p->code[end - 1].action = WVI_DO_NATIVE;
  p->code[end - 1].first_link = native->call_count++;
  *call = (wvi_native_call){.operands = native->operands + native->operand_count};

  for (int i = 0; i < end; i++) steps_of[i] = NONE;
  describer d = {.native = native, .code = p->code, .steps_of = steps_of};
  for (int i = start; i < end; i++) describe_link(&d, i);
  if (prefetching_section != NONE) describe_prefetches(&d, prefetching_section);
  call->loop = d.overflows ? NULL : wvi_native_loop_of(&d.loop);
  return call->loop ? d.computed : NONE;
}

/* A run ends before a fold along the lines whose blocks have another length than an earlier one's. */
static int end_of_run(const wvi_tile_program *p, int start, int limit) {
  const wvi_step *steps = p->launch->kernel->steps;
  int end = start;
  for (int effort = 0, fold_size = 0;
       end < limit && effort < MOST_COMPILE_EFFORT && class_of(&p->code[end]) == class_of(&p->code[start]);
       end++) {
    const wvi_instruction *in = &p->code[end];
    if (wvi_starts_fold(in, WVI_FOLD_ALONG) && fold_size && in->size != fold_size) break;
    if (wvi_starts_fold(in, WVI_FOLD_ALONG)) fold_size = in->size;
    effort += wvi_compile_effort(steps, &steps[in->step]);
  }
  return end;
}

/* Returns the most steps that one of them joins, or NONE. */
static int add_calls(wvi_native_program *native) {
  const wvi_tile_program *p = &native->program;
  const size_t length = (size_t)p->length;
  native->program.calls = native->calls = malloc(length * sizeof *native->calls);
  native->operands = malloc((4 * length + WVI_MAX_PREFETCHES) * sizeof *native->operands);
  int *steps_of = malloc(length * sizeof *steps_of);
  int most = native->calls && native->operands && steps_of ? 0 : NONE,
      prefetching = wvi_prefetching_section(p);
  for (int s = 0; s < p->section_count; s++)
    for (int start = p->section_start[s], end; most != NONE && start < p->section_start[s + 1]; start = end) {
      end = start + 1;
      if (!p->code[start].link) continue;
      end = end_of_run(p, start, p->section_start[s + 1]);
      const bool prefetches = s == prefetching && p->code[start].shape == WVI_FULL;
      const int joined = add_call(native, steps_of, start, end, prefetches ? s : NONE);
      if (joined == NONE || joined > most) most = joined;
      if (prefetches) prefetching = NONE;
    }
  free(steps_of);
  return most;
}

static bool build(wvi_native_program *native, int least_steps) {
  wvi_tile_program *p = &native->program;
  if (p->tiling.direction == WVI_NO_FOLDS)
    wvi_choose_tiling(p->launch, p->loops->vector_bytes, map_tile_bytes(p->launch), &p->tiling);
  if (wvi_describe_operands(p) != WV_OK || wvi_lower(p) != WV_OK || folds_in_bands(p)) return false;
  widen_links(p);
  if (!group_links(p)) return false;
  wvi_find_last_uses(p);
  wvi_place_results(p, false); /* which way is quicker depends on the machine, so the trial has both */
  if (add_calls(native) < least_steps) return false;
  wvi_assign_slots(p);
  return true;
}

wvi_native_program *wvi_native_program_create(const wvi_tile_program *tiled, int least_steps) {
  wvi_native_program *native = calloc(1, sizeof *native);
  if (!native) return NULL;
  native->program.given = tiled->given;
  native->program.launch = tiled->launch;
  native->program.loops = tiled->loops;
  native->program.tiling = tiled->tiling;
  if (build(native, least_steps)) return native;
  wvi_native_program_destroy(native);
  return NULL;
}

void wvi_native_program_destroy(wvi_native_program *native) {
  if (!native) return;
  wvi_program_destroy(&native->program);
  free(native->calls);
  free(native->operands);
  free(native);
}

wvi_loop_state wvi_native_program_request(wvi_native_program *native, wvi_urgency urgency) {
  wvi_loop_state furthest = WVI_LOOP_BUILT;
  for (wvi_native_call *call = native->calls; call < native->calls + native->call_count; call++) {
    if (call->function) continue;
    const wvi_loop_state state = wvi_request_loop(call->loop, urgency, &call->function);
    if (state > furthest) furthest = state;
  }
  return furthest;
}
