/* Turns a kernel's steps into instructions, each in the section that runs least often and over the smallest
 * shape that its value allows. */
#include <stdlib.h>

#include "backend/cpu/combine_chain.h"
#include "backend/cpu/dot.h"
#include "backend/cpu/program.h"

#define NONE (-1)
#define MOST_FOR_A_STEP 7            /* instructions: its own, and two for each argument */
#define WORTH_KEEPING 8              /* the effort of a step that a later pass should not repeat */
#define LONG_LINE 512                /* vectors, for a sum to gather in one */
#define KEPT_BYTES ((size_t)1 << 20) /* for each thread */

typedef struct {
  int section; /* for a step by element, only whether it is 0 */
  int shape;
  int value; /* its instruction, or NONE */
  int raw;   /* for a load, the instruction that has the bits as stored */
  int kept;  /* the instruction that keeps it for later passes, or NONE */
  int uses;
  int first_sink, next_sink; /* a list of the folds and stores of a step */
  int ready;                 /* for a store or a fold, the instruction that it takes */
  bool paired;    /* its only user computes it: a difference in a sum of squares, or a scaled term of a sum */
  bool short_nan; /* if it is NaN, its low 16 bits are zero */
  bool in_dot;    /* the matrix or the product of a fold of dot.h, which does both steps itself */
  bool copied;    /* a load that is only stored again, as it is */
} step_state;

typedef struct {
  wvi_tile_program *program;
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

static void make_link(lowering *l, int i, wvi_link_kind link) {
  if (at(l, i)->shape != WVI_FULL || !link) return;
  at(l, i)->action = WVI_DO_LINK;
  at(l, i)->link = (uint8_t)link;
}

/* From or to a 16-bit float. */
static int emit_cast(lowering *l, int value, wv_dtype from, wv_dtype to) {
  const int i = emit(l, WVI_DO_LOOP, at(l, value)->shape, wvi_dtypes[to].size, value);
  at(l, i)->loop = l->program->loops->casts[to][from];
  if (to == WV_FLOAT32)
    make_link(l, i, from == WV_FLOAT16 ? WVI_LINK_LOAD_F16 : WVI_LINK_LOAD_BF16);
  else
    make_link(l, i, to == WV_FLOAT16 ? WVI_LINK_STORE_F16 : WVI_LINK_STORE_BF16);
  return i;
}

static bool is_stored(const lowering *l, int step) {
  for (int i = l->step_count - 1; i > step && l->steps[i].op == WVI_OP_STORE; i--)
    if (l->steps[i].arg[0] == step) return true;
  return false;
}

static void emit_load(lowering *l, int index) {
  const wvi_step *step = &l->steps[index];
  step_state *state = &l->state[index];
  const bool gathers = step->op == WVI_OP_GATHER;
  state->raw = state->value =
      emit(l, gathers ? WVI_DO_GATHER : WVI_DO_LOAD, state->shape, wvi_dtypes[step->stored].size, NONE);
  wvi_instruction *in = at(l, state->raw);
  in->operand = step->slot;
  in->in_place = !gathers && wvi_has_dense_lanes(&l->program->access[step->slot]) &&
                 !(l->program->launch->in_place && is_stored(l, index));
}

/* A 16-bit float is widened just before its first use. */
static int value_of(lowering *l, int index) {
  const wvi_step *step = &l->steps[index];
  step_state *state = &l->state[index];
  if (wvi_op_reads(step->op) && state->value == state->raw && wvi_is_half(step->stored))
    state->value = emit_cast(l, state->raw, step->stored, WV_FLOAT32);
  return state->value;
}

static int emit_loop(lowering *l, int index) {
  const wvi_step *step = &l->steps[index], *first = &l->steps[step->arg[0]];
  const int shape = l->state[index].shape, arity = wvi_ops[step->op].arity;
  const bool paired = l->state[step->arg[0]].paired;
  const wvi_link_kind link = paired                      ? WVI_LINK_ADD_SQUARED_DIFFERENCE
                             : first->type == step->type ? wvi_link_of(step)
                                                         : WVI_LINK_NONE;
  int args[3];
  for (int a = 0; a < arity; a++) {
    args[a] = value_of(l, paired && a < 2 ? first->arg[a] : step->arg[a]);
    if (shape == WVI_FULL && !link && at(l, args[a])->shape == WVI_BY_LINE)
      args[a] = emit(l, WVI_DO_SPREAD, WVI_BY_LINE, at(l, args[a])->size, args[a]);
  }
  const int i = emit(l, WVI_DO_LOOP, shape, wvi_dtypes[step->type].size, NONE);
  for (int a = 0; a < arity; a++) at(l, i)->arg[a] = args[a];
  at(l, i)->step = (uint8_t)index;
  at(l, i)->loop = wvi_loop_of(l->program->loops, l->steps, step);
  make_link(l, i, link);
  at(l, i)->detail = step->op == WVI_OP_NARROW && l->state[step->arg[0]].short_nan;
  return i;
}

/* A chain that holds a fold's argument does most of the fold, and need not store the argument. */
static int prepare_fold(lowering *l, const wvi_step *step) {
  if (l->program->tiling.dots) return value_of(l, wvi_factors_of(l->program->launch, step).vector);
  const step_state *source = &l->state[step->arg[0]];
  /* A combiner's own chain widens what it loads. */
  if (wvi_folds_by_chain(l->program->launch->kernel, step) && source->value == source->raw &&
      source->shape == WVI_FULL)
    return source->raw;
  const wvi_step *term = &l->steps[step->arg[0]];
  const int value = value_of(l, source->paired ? term->arg[0] : step->arg[0]);
  const wvi_instruction *in = at(l, value);
  if (!(in->shape & WVI_BY_LANE)) return emit(l, WVI_DO_SPREAD, in->shape | WVI_BY_LANE, in->size, value);
  const bool has_chain = in->link || source->paired || source->uses > 1 || l->program->tiling.bands > 1;
  if (in->shape != WVI_FULL || !wvi_link_of(step) || !has_chain) return value;
  const int start = emit(l, WVI_DO_LOOP, WVI_FULL, in->size, value);
  at(l, start)->step = (uint8_t)(step - l->steps);
  if (source->paired) at(l, start)->arg[1] = value_of(l, term->arg[1]);
  make_link(l, start, wvi_link_of(step) + (l->program->tiling.direction == WVI_FOLD_ACROSS));
  at(l, start)->detail =
      l->program->tiling.lanes.length * in->size > LONG_LINE * l->program->loops->vector_bytes ? 8 : 1;
  return start;
}

static int emit_fold(lowering *l, const wvi_step *step, int value) {
  const wvi_cpu_loops *loops = l->program->loops;
  const int type = l->steps[step->arg[0]].type, which = step->op - WVI_OP_SUM;
  const int i = emit(l, WVI_DO_FOLD, wvi_row_shape(&l->program->tiling), wvi_dtypes[step->type].size, value);
  if (step->op == WVI_OP_COMBINE) {
    at(l, i)->part = step;
    return i;
  }
  at(l, i)->fold = &loops->folds[type][which];
  if (!at(l, i)->fold->merge) at(l, i)->loop = loops->steps[step->type][wvi_op_of_fold(step->op)];
  if (!l->program->tiling.dots) return i;
  const wvi_step *matrix = &l->steps[wvi_factors_of(l->program->launch, step).matrix];
  const wvi_product_loops *products = &loops->products[matrix->stored];
  at(l, i)->dot = l->program->tiling.direction == WVI_FOLD_ALONG ? products->dots : products->sums;
  at(l, i)->operand = matrix->slot;
  return i;
}

/* The instruction that has the bits for a store. A chain writes a copy for the store alone, as that may go
 * past the caches. */
static int prepare_store(lowering *l, const wvi_step *step) {
  const wvi_step *source = &l->steps[step->arg[0]];
  if (wvi_op_reads(source->op) && source->stored == step->stored) return l->state[step->arg[0]].raw;
  const int value = value_of(l, step->arg[0]);
  if (wvi_is_half(step->stored)) {
    const int bits = emit_cast(l, value, WV_FLOAT32, step->stored);
    at(l, bits)->detail = l->state[step->arg[0]].short_nan;
    return bits;
  }
  if (!at(l, value)->link) return value;
  const int copy = emit(l, WVI_DO_LOOP, WVI_FULL, at(l, value)->size, value);
  make_link(l, copy, WVI_LINK_STORE);
  at(l, copy)->exact = true;
  return copy;
}

static void emit_store(lowering *l, int index) {
  const int value = l->state[index].ready, operand = l->steps[index].slot;
  const int i = emit(l, WVI_DO_STORE, l->program->access[operand].shape, at(l, value)->size, value);
  at(l, i)->operand = (uint8_t)operand;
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
  if (wvi_loads_indices(step) || state->in_dot) return;
  if (state->kept != NONE) {
    state->value = emit(l, WVI_DO_RECALL, state->shape, size, state->kept);
  } else if (wvi_op_reads(step->op)) {
    emit_load(l, index);
    /* What others use in many tiles or over many lines is widened here, and once. */
    const bool for_later = !wvi_is_pass(section) && section + 1 < l->program->section_count;
    if (!state->copied && (for_later || state->shape != WVI_FULL)) value_of(l, index);
  } else if (step->op == WVI_OP_CONSTANT || step->op == WVI_OP_INDEX) {
    state->value =
        emit(l, step->op == WVI_OP_INDEX ? WVI_DO_INDEX : WVI_DO_CONSTANT, state->shape, size, NONE);
    at(l, state->value)->operand = step->slot;
  } else if (!state->paired) {
    state->value = emit_loop(l, index);
    if (wvi_is_pass(section)) consider_keeping(l, index, section / 2 - 1);
  }
}

static bool same_in_all_tiles(const wvi_tile_program *p, const int64_t *strides) {
  for (int d = 0; d < wvi_kernel_rank(p->launch->kernel); d++)
    if (strides[d] && p->tiling.count[d] > 1) return false;
  return p->tiling.outer_tiles > 1 || p->tiling.reduced_tiles > 1;
}

/* The steps that have links give the processor's own NaN or pass on an argument's, so bfloat16 data never
 * makes one that a plain rounding would carry into a number. */
static bool has_short_nan(const lowering *l, int index) {
  const wvi_step *step = &l->program->given->kernel->steps[index];
  if (step->type != WV_FLOAT32) return false;
  if (step->op == WVI_OP_CONSTANT)
    return !(wvi_constant_traits(&l->program->launch->constants[step->slot]) & WVI_IS_NAN);
  if (wvi_op_reads(step->op) || step->op == WVI_OP_NARROW) return step->stored == WV_BFLOAT16;
  for (int a = 0; a < wvi_ops[step->op].arity; a++)
    if (!l->state[step->arg[a]].short_nan) return false;
  return wvi_link_of(step) != WVI_LINK_NONE;
}

static void place_steps(lowering *l) {
  const wvi_tile_program *p = l->program;
  for (int i = 0; i < l->step_count; i++) {
    const wvi_step *step = &l->steps[i];
    step_state *state = &l->state[i];
    *state = (step_state){
        .value = NONE, .raw = NONE, .kept = NONE, .ready = NONE, .first_sink = NONE, .copied = true};
    state->short_nan = has_short_nan(l, i);
    bool fixed = true;
    for (int a = 0; a < wvi_ops[step->op].arity; a++) {
      step_state *arg = &l->state[step->arg[a]];
      state->shape |= arg->shape;
      fixed &= arg->section == 0;
      arg->uses++;
      arg->copied &= step->op == WVI_OP_STORE && step->stored == l->steps[step->arg[a]].stored;
    }
    if (wvi_op_is_scan(step->op)) state->shape |= WVI_BY_LANE;
    if (wvi_op_has_operand(step->op)) {
      state->shape = p->access[step->slot].shape;
      fixed &= same_in_all_tiles(p, p->launch->operands[step->slot].strides);
    }
    if (wvi_is_sink(step)) {
      state->next_sink = l->state[step->arg[0]].first_sink;
      l->state[step->arg[0]].first_sink = i;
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

static bool scales_by_power_of_two(const lowering *l, const wvi_step *step) {
  const wvi_step *factor = &l->steps[step->arg[1]];
  return wvi_link_of(step) == WVI_LINK_MULTIPLY && factor->op == WVI_OP_CONSTANT &&
         wvi_constant_traits(&l->program->launch->constants[factor->slot]) &
             (step->type == WV_FLOAT32 ? WVI_IS_POWER_OF_TWO : WVI_IS_LONG_POWER_OF_TWO);
}

static void pair_steps(lowering *l) {
  for (int i = 0; i < l->step_count; i++) {
    const wvi_step *step = &l->steps[i];
    if (l->program->tiling.dots && wvi_op_is_fold(step->op)) {
      l->state[step->arg[0]].in_dot = l->state[wvi_factors_of(l->program->launch, step).matrix].in_dot = true;
    } else if (wvi_link_of(step) == WVI_LINK_SUM_ALONG) {
      step_state *term = &l->state[step->arg[0]];
      term->paired = term->uses == 1 && term->shape == WVI_FULL && wvi_is_pass(term->section) &&
                     scales_by_power_of_two(l, &l->steps[step->arg[0]]);
    }
    if (wvi_link_of(step) != WVI_LINK_FMA || step->arg[0] != step->arg[1]) continue;
    step_state *factor = &l->state[step->arg[0]];
    factor->paired = l->steps[step->arg[0]].op == WVI_OP_SUBTRACT && factor->uses == 2 &&
                     factor->shape == WVI_FULL && factor->section == l->state[i].section;
  }
}

/* Marks the steps of a section. A pass has its folds and stores, and what they need that is not at hand. */
static void select_steps(lowering *l, int section, bool selected[WVI_MAX_STEPS]) {
  const bool is_pass = wvi_is_pass(section), repeats = l->program->tiling.reduced_tiles > 1;
  for (int i = 0; i < l->step_count; i++)
    selected[i] = l->state[i].section == section && (!is_pass || wvi_is_sink(&l->steps[i]));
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

static wv_status reserve(wvi_tile_program *p, int more) {
  if (p->length + more <= p->capacity) return WV_OK;
  const int capacity = 2 * p->length + more;
  wvi_instruction *code = realloc(p->code, (size_t)capacity * sizeof *code);
  if (!code) return WVI_NO_HOST_MEMORY();
  p->code = code;
  p->capacity = capacity;
  return WV_OK;
}

static bool is_full_loop(const lowering *l, int index) {
  const wvi_step *step = &l->steps[index];
  return l->state[index].shape == WVI_FULL && wvi_ops[step->op].arity && !wvi_is_sink(step) &&
         !wvi_op_reads(step->op) && l->state[index].kept == NONE;
}

static void prepare_sink(lowering *l, int index) {
  const wvi_step *step = &l->steps[index];
  l->state[index].ready = step->op == WVI_OP_STORE ? prepare_store(l, step) : prepare_fold(l, step);
}

/* Loads and smaller shapes come first, so that nothing comes between the full loops. */
static void emit_section(lowering *l, int section, bool selected[WVI_MAX_STEPS]) {
  for (int i = 0; i < l->step_count; i++)
    if (selected[i] && !wvi_is_sink(&l->steps[i]) && !is_full_loop(l, i)) {
      emit_value(l, i, section);
      selected[i] = false;
    }
  for (int i = 0; i < l->step_count; i++) {
    if (!selected[i] || !is_full_loop(l, i)) continue;
    emit_value(l, i, section);
    /* Its folds and stores take it while a chain may still hold it. */
    for (int k = l->state[i].first_sink; k != NONE; k = l->state[k].next_sink)
      if (selected[k]) prepare_sink(l, k);
  }
  for (int i = 0; i < l->step_count; i++)
    if (selected[i] && wvi_is_sink(&l->steps[i]) && l->state[i].ready == NONE) prepare_sink(l, i);
  for (int i = 0; i < l->step_count; i++) {
    if (!selected[i] || !wvi_is_sink(&l->steps[i])) continue;
    if (l->steps[i].op == WVI_OP_STORE)
      emit_store(l, i);
    else
      l->state[i].value = emit_fold(l, &l->steps[i], l->state[i].ready);
  }
}

wv_status wvi_lower(wvi_tile_program *program) {
  const wvi_kernel *kernel = program->launch->kernel;
  lowering l;
  l.program = program;
  l.steps = kernel->steps;
  l.step_count = kernel->step_count;
  l.kept_bytes = 0;
  program->section_count = 2 + 2 * kernel->pass_count;
  place_steps(&l);
  pair_steps(&l);
  for (int s = 0; s < program->section_count; s++) {
    bool selected[WVI_MAX_STEPS];
    select_steps(&l, s, selected);
    int count = 1;
    for (int i = 0; i < l.step_count; i++) count += selected[i];
    WVI_TRY(reserve(program, MOST_FOR_A_STEP * count));
    program->section_start[s] = program->length;
    emit_section(&l, s, selected);
  }
  program->section_start[program->section_count] = program->length;
  return WV_OK;
}
