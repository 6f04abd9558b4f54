/* Turns a kernel's steps into instructions, each in the section that runs least often and over the smallest
 * shape that its value allows. */
#include <stdlib.h>

#include "backend/cpu/program.h"

#define NONE (-1)
#define MOST_FOR_A_STEP 6            /* instructions */
#define WORTH_KEEPING 8              /* the effort of a step that a later pass should not repeat */
#define KEPT_BYTES ((size_t)1 << 20) /* for each thread */

typedef struct {
  int section; /* for a step by element, only whether it is 0 */
  int shape;
  int value;   /* its instruction, or NONE */
  int raw;     /* for a load, the instruction that has the bits as stored */
  int kept;    /* the instruction that keeps it for later passes, or NONE */
  bool copied; /* a load that is only stored again, as it is */
} step_state;

typedef struct {
  wvi_program *program;
  const wvi_step *steps;
  int step_count;
  size_t kept_bytes;
  step_state state[WVI_MAX_STEPS];
} lowering;

static int emit(lowering *l, wvi_action action, int shape, size_t size, int arg) {
  const int i = l->program->length++;
  l->program->code[i] = (wvi_instruction){.action = (uint8_t)action,
                                          .shape = (uint8_t)shape,
                                          .size = (uint8_t)size,
                                          .arg = {arg == NONE ? i : arg, i, i}};
  return i;
}

static wvi_instruction *at(const lowering *l, int value) { return &l->program->code[value]; }

static int emit_cast(lowering *l, int value, wv_dtype from, wv_dtype to) {
  const int i = emit(l, WVI_DO_LOOP, at(l, value)->shape, wvi_dtypes[to].size, value);
  at(l, i)->loop = l->program->loops->casts[to][from];
  return i;
}

static bool is_dense(const wvi_access *access) {
  return access->shape && access->lanes.stride == access->scale && !access->lanes.table &&
         !access->lines.table;
}

static bool is_stored(const lowering *l, int step) {
  for (int i = l->step_count - 1; i > step && l->steps[i].op == WVI_OP_STORE; i--)
    if (l->steps[i].arg[0] == step) return true;
  return false;
}

static void emit_load(lowering *l, int index) {
  const wvi_step *step = &l->steps[index];
  step_state *state = &l->state[index];
  state->raw = state->value = emit(l, WVI_DO_LOAD, state->shape, wvi_dtypes[step->stored].size, NONE);
  wvi_instruction *in = at(l, state->raw);
  in->operand = step->slot;
  in->in_place =
      is_dense(&l->program->access[step->slot]) && !(l->program->launch->in_place && is_stored(l, index));
}

/* A 16-bit float is widened just before its first use. */
static int value_of(lowering *l, int index) {
  const wvi_step *step = &l->steps[index];
  step_state *state = &l->state[index];
  if (step->op == WVI_OP_LOAD && state->value == state->raw && wvi_is_half(step->stored))
    state->value = emit_cast(l, state->raw, step->stored, WV_FLOAT32);
  return state->value;
}

static wvi_loop *loop_of(const lowering *l, const wvi_step *step) {
  const wvi_cpu_loops *loops = l->program->loops;
  const int type = l->steps[step->arg[step->op == WVI_OP_WHERE]].type;
  if (step->op == WVI_OP_CAST) return loops->casts[step->type][type];
  if (step->op == WVI_OP_NARROW) return loops->narrow[step->stored];
  if (type == WV_FLOAT32 && wvi_is_half(step->stored) && loops->rough[step->op])
    return loops->rough[step->op];
  return loops->steps[type][step->op];
}

static int emit_loop(lowering *l, int index) {
  const wvi_step *step = &l->steps[index];
  const int shape = l->state[index].shape, arity = wvi_ops[step->op].arity;
  int args[3];
  for (int a = 0; a < arity; a++) {
    args[a] = value_of(l, step->arg[a]);
    if (shape == WVI_FULL && at(l, args[a])->shape == WVI_BY_LINE)
      args[a] = emit(l, WVI_DO_SPREAD, WVI_BY_LINE, at(l, args[a])->size, args[a]);
  }
  const int i = emit(l, WVI_DO_LOOP, shape, wvi_dtypes[step->type].size, NONE);
  for (int a = 0; a < arity; a++) at(l, i)->arg[a] = args[a];
  at(l, i)->loop = loop_of(l, step);
  return i;
}

static int emit_fold(lowering *l, const wvi_step *step) {
  static const uint8_t merges[WVI_FOLD_COUNT] = {WVI_OP_ADD, WVI_OP_MULTIPLY, WVI_OP_MAXIMUM, WVI_OP_MINIMUM};
  const wvi_cpu_loops *loops = l->program->loops;
  const int type = l->steps[step->arg[0]].type, which = step->op - WVI_OP_SUM;
  int value = value_of(l, step->arg[0]);
  if (!(at(l, value)->shape & WVI_BY_LANE))
    value = emit(l, WVI_DO_SPREAD, at(l, value)->shape | WVI_BY_LANE, at(l, value)->size, value);
  const int i = emit(l, WVI_DO_FOLD, wvi_row_shape(&l->program->tiling), wvi_dtypes[step->type].size, value);
  at(l, i)->fold = &loops->folds[type][which];
  if (!at(l, i)->fold->merge) at(l, i)->loop = loops->steps[step->type][merges[which]];
  return i;
}

static void emit_store(lowering *l, const wvi_step *step, int section) {
  wvi_program *p = l->program;
  const wvi_access *access = &p->access[step->slot];
  const wvi_step *source = &l->steps[step->arg[0]];
  int value = l->state[step->arg[0]].raw;
  if (source->op != WVI_OP_LOAD || source->stored != step->stored) {
    value = value_of(l, step->arg[0]);
    if (wvi_is_half(step->stored)) value = emit_cast(l, value, WV_FLOAT32, step->stored);
  }
  wvi_instruction *maker = at(l, value);
  if (maker->action == WVI_DO_LOOP && maker->home == WVI_IN_SLOT && maker->shape == access->shape &&
      value >= p->section_start[section] && is_dense(access) && !p->launch->in_place) {
    maker->home = WVI_IN_OPERAND;
    maker->operand = step->slot;
  }
  at(l, emit(l, WVI_DO_STORE, access->shape, maker->size, value))->operand = step->slot;
}

/* Keeps a costly value for the passes to come, if the row's worth of it is small enough. */
static void consider_keeping(lowering *l, int index, int pass) {
  const wvi_tiling *t = &l->program->tiling;
  const wvi_kernel *kernel = l->program->launch->kernel;
  wvi_instruction *in = at(l, l->state[index].value);
  const size_t bytes = t->reduced_tiles * t->lanes.length * t->lines.length * in->size;
  if (t->reduced_tiles == 1 || wvi_ops[l->steps[index].op].effort < WORTH_KEEPING ||
      l->kept_bytes + bytes > KEPT_BYTES)
    return;
  for (int later = pass + 1; later < kernel->pass_count; later++) {
    bool needed[WVI_MAX_STEPS];
    wvi_kernel_pass(kernel, later, needed);
    if (!needed[index]) continue;
    in->home = WVI_IN_ROW;
    l->state[index].kept = l->state[index].value;
    l->kept_bytes += bytes;
    return;
  }
}

static void emit_value(lowering *l, int index, int section) {
  const wvi_step *step = &l->steps[index];
  step_state *state = &l->state[index];
  const size_t size = wvi_dtypes[step->type].size;
  if (state->kept != NONE) {
    state->value = emit(l, WVI_DO_RECALL, state->shape, size, state->kept);
  } else if (step->op == WVI_OP_LOAD) {
    emit_load(l, index);
    /* What others use in many tiles or over many lines is widened here, and once. */
    const bool in_pass = section > 0 && section % 2 == 0;
    const bool for_later = !in_pass && section + 1 < l->program->section_count;
    if (!state->copied && (for_later || state->shape != WVI_FULL)) value_of(l, index);
  } else if (step->op == WVI_OP_CONSTANT || step->op == WVI_OP_INDEX) {
    state->value =
        emit(l, step->op == WVI_OP_INDEX ? WVI_DO_INDEX : WVI_DO_CONSTANT, state->shape, size, NONE);
    at(l, state->value)->operand = step->slot;
  } else {
    state->value = emit_loop(l, index);
    if (section > 0 && section % 2 == 0) consider_keeping(l, index, section / 2 - 1);
  }
}

static bool same_in_all_tiles(const wvi_program *p, const int64_t *strides) {
  for (int d = 0; d < wvi_kernel_rank(p->launch->kernel); d++)
    if (strides[d] && p->tiling.count[d] > 1) return false;
  return p->tiling.outer_tiles > 1 || p->tiling.reduced_tiles > 1;
}

static void place_steps(lowering *l) {
  const wvi_program *p = l->program;
  for (int i = 0; i < l->step_count; i++) {
    const wvi_step *step = &l->steps[i];
    step_state *state = &l->state[i];
    *state = (step_state){.value = NONE, .raw = NONE, .kept = NONE, .copied = true};
    bool fixed = true;
    for (int a = 0; a < wvi_ops[step->op].arity; a++) {
      step_state *arg = &l->state[step->arg[a]];
      state->shape |= arg->shape;
      fixed &= arg->section == 0;
      arg->copied &= step->op == WVI_OP_STORE && step->stored == l->steps[step->arg[a]].stored;
    }
    if (wvi_op_has_operand(step->op)) {
      state->shape = p->access[step->slot].shape;
      fixed = same_in_all_tiles(p, p->launch->operands[step->slot].strides);
    }
    const bool by_element = p->launch->kernel->reduced_rank && (step->varies & WVI_BY_ELEMENT);
    if (wvi_op_is_fold(step->op)) {
      state->shape = wvi_row_shape(&p->tiling);
      state->section = 2 * step->stage;
    } else if (step->op == WVI_OP_STORE) {
      state->section = by_element ? 2 + 2 * step->stage : p->section_count - 1;
    } else {
      state->section = fixed ? 0 : (by_element ? 2 : 1) + 2 * step->stage;
    }
  }
}

static bool is_sink(const wvi_step *step) { return step->op == WVI_OP_STORE || wvi_op_is_fold(step->op); }

/* Marks the steps of a section. A pass has its folds and stores, and what they need that is not at hand. */
static void select_steps(lowering *l, int section, bool selected[WVI_MAX_STEPS]) {
  const bool is_pass = section > 0 && section % 2 == 0, repeats = l->program->tiling.reduced_tiles > 1;
  for (int i = 0; i < l->step_count; i++)
    selected[i] = l->state[i].section == section && (!is_pass || is_sink(&l->steps[i]));
  if (!is_pass) return;
  for (int i = l->step_count - 1; i >= 0; i--) {
    const wvi_step *step = &l->steps[i];
    if (!selected[i] || l->state[i].kept != NONE) continue;
    for (int a = 0; a < wvi_ops[step->op].arity; a++) {
      const step_state *arg = &l->state[step->arg[a]];
      if (arg->section > 0 && (l->steps[step->arg[a]].varies & WVI_BY_ELEMENT) &&
          (repeats || arg->value == NONE))
        selected[step->arg[a]] = true;
    }
  }
}

static wv_status reserve(wvi_program *p, int more) {
  if (p->length + more <= p->capacity) return WV_OK;
  const int capacity = p->capacity + p->length + more;
  wvi_instruction *code = realloc(p->code, (size_t)capacity * sizeof *code);
  if (!code) return WVI_NO_HOST_MEMORY();
  p->code = code;
  p->capacity = capacity;
  return WV_OK;
}

/* The order within a section: loads and smaller shapes, then the full loops in one run, then the sinks. */
static int turn_of(const lowering *l, int index) {
  const wvi_step *step = &l->steps[index];
  if (is_sink(step)) return 2;
  return l->state[index].shape == WVI_FULL && wvi_ops[step->op].arity && l->state[index].kept == NONE;
}

static void emit_section(lowering *l, int section) {
  bool selected[WVI_MAX_STEPS];
  select_steps(l, section, selected);
  for (int turn = 0; turn < 3; turn++)
    for (int i = 0; i < l->step_count; i++) {
      if (!selected[i] || turn_of(l, i) != turn) continue;
      selected[i] = false;
      if (l->steps[i].op == WVI_OP_STORE)
        emit_store(l, &l->steps[i], section);
      else if (wvi_op_is_fold(l->steps[i].op))
        l->state[i].value = emit_fold(l, &l->steps[i]);
      else
        emit_value(l, i, section);
    }
}

wv_status wvi_lower(wvi_program *program) {
  const wvi_kernel *kernel = program->launch->kernel;
  lowering l;
  l.program = program;
  l.steps = kernel->steps;
  l.step_count = kernel->step_count;
  l.kept_bytes = 0;
  program->section_count = 2 + 2 * kernel->pass_count;
  place_steps(&l);
  for (int s = 0; s < program->section_count; s++) {
    WVI_TRY(reserve(program, MOST_FOR_A_STEP * l.step_count));
    program->section_start[s] = program->length;
    emit_section(&l, s);
  }
  program->section_start[program->section_count] = program->length;
  return WV_OK;
}
