/* Turns each run of instructions that have links of one type into one chain. */
#include <stdlib.h>

#include "backend/cpu/program.h"

#define NONE (-1)
#define SHORT_LINE 2048 /* bytes */

/* Whether chains of float64 have it too. */
static bool is_common(wvi_link_kind kind) {
  return (kind >= WVI_LINK_SUM_ALONG && kind <= WVI_LINK_MIN_ACROSS) ||
         (kind >= WVI_LINK_NEGATIVE && kind <= WVI_LINK_SQRT) || kind >= WVI_LINK_ADD;
}

static wvi_link_kind float32_link(const wvi_step *step) {
  const bool low_precision = wvi_is_half(step->stored);
  switch (step->op) {
  case WVI_OP_NARROW: return step->stored == WV_FLOAT16 ? WVI_LINK_NARROW_F16 : WVI_LINK_NARROW_BF16;
  case WVI_OP_NEGATIVE: return WVI_LINK_NEGATIVE;
  case WVI_OP_ABS: return WVI_LINK_ABS;
  case WVI_OP_SQUARE: return WVI_LINK_SQUARE;
  case WVI_OP_SQRT: return WVI_LINK_SQRT;
  case WVI_OP_EXP: return low_precision ? WVI_LINK_LOW_PRECISION_EXP : WVI_LINK_EXP;
  case WVI_OP_SIGMOID: return WVI_LINK_SIGMOID;
  case WVI_OP_TANH: return low_precision ? WVI_LINK_LOW_PRECISION_TANH : WVI_LINK_TANH;
  case WVI_OP_ADD: return WVI_LINK_ADD;
  case WVI_OP_SUBTRACT: return WVI_LINK_SUBTRACT;
  case WVI_OP_MULTIPLY: return WVI_LINK_MULTIPLY;
  case WVI_OP_DIVIDE: return low_precision ? WVI_LINK_LOW_PRECISION_DIVIDE : WVI_LINK_DIVIDE;
  case WVI_OP_MAXIMUM: return WVI_LINK_MAXIMUM;
  case WVI_OP_MINIMUM: return WVI_LINK_MINIMUM;
  case WVI_OP_SUM: return WVI_LINK_SUM_ALONG;
  case WVI_OP_MAX: return WVI_LINK_MAX_ALONG;
  case WVI_OP_MIN: return WVI_LINK_MIN_ALONG;
  case WVI_OP_FMA: return WVI_LINK_FMA;
  default: return WVI_LINK_NONE;
  }
}

wvi_link_kind wvi_link_of(const wvi_step *step) {
  const wvi_link_kind kind = float32_link(step);
  return step->type == WV_FLOAT32 || (step->type == WV_FLOAT64 && is_common(kind)) ? kind : WVI_LINK_NONE;
}

wvi_link_kind wvi_reversed_link(wvi_link_kind kind) {
  switch (kind) {
  case WVI_LINK_ADD:
  case WVI_LINK_AND:
  case WVI_LINK_OR:
  case WVI_LINK_EQUAL:
  case WVI_LINK_MULTIPLY: return kind;
  case WVI_LINK_LESS: return WVI_LINK_GREATER;
  case WVI_LINK_GREATER: return WVI_LINK_LESS;
  case WVI_LINK_SUBTRACT: return WVI_LINK_SUBTRACT_FROM;
  case WVI_LINK_DIVIDE: return WVI_LINK_DIVIDE_INTO;
  default: return WVI_LINK_NONE;
  }
}

typedef struct {
  wvi_tile_program *program;
  int held; /* the value in the registers */
} writer;

static bool is_scalar(const writer *w, int value) { return !(w->program->code[value].shape & WVI_BY_LANE); }

/* Adds a link, and notes that its operands must be in memory. */
static wvi_link *add_link(writer *w, wvi_link_kind kind, int p, int q) {
  wvi_link link = {.code = (uint16_t)WVI_LINK_CODE(kind, 0)};
  const int operands[2] = {p, q};
  for (int i = 0; i < 2 && operands[i] != NONE; i++) {
    wvi_instruction *operand = &w->program->code[operands[i]];
    link.operands[i] = operands[i];
    link.forms[i].size = operand->size;
    link.forms[i].by_line = operand->shape == WVI_BY_LINE;
    if (is_scalar(w, operands[i])) link.code |= i ? WVI_Q_SCALAR : WVI_P_SCALAR;

    if (operand->home == WVI_IN_REGISTERS) operand->home = WVI_IN_BLOCK;
  }
  w->program->links[w->program->link_count] = link;
  return &w->program->links[w->program->link_count++];
}

static void hold(writer *w, int value) {
  if (w->held != value) add_link(w, WVI_LINK_LOAD, value, NONE);
  w->held = value;
}

/* Whether to start from the second of two arguments that may be exchanged. */
static bool prefers_second(const writer *w, int a, int b) {
  return w->held != a && (w->held == b || is_scalar(w, a));
}

static void write_fma(writer *w, int a, int b, int c) {
  if (w->held == c) {
    add_link(w, WVI_LINK_ADD_PRODUCT, a, b);
    return;
  }
  const bool exchange = prefers_second(w, a, b);
  hold(w, exchange ? b : a);
  if (a == b)
    add_link(w, WVI_LINK_SQUARE_ADD, c, NONE);
  else
    add_link(w, WVI_LINK_FMA, exchange ? a : b, c);
}

static void write_instruction(writer *w, int i) {
  const wvi_instruction *in = &w->program->code[i];
  const wvi_link_kind kind = in->link;
  const int a = in->arg[0], b = in->arg[1], c = in->arg[2];
  if (kind >= WVI_LINK_STORE && kind < WVI_LINK_PREFETCH) {
    hold(w, a);
    add_link(w, kind, i, b == i ? NONE : b)->detail =
        kind == WVI_LINK_STORE ? in->home == WVI_IN_OPERAND : in->detail;
    return;
  }
  if (kind < WVI_LINK_STORE) {
    add_link(w, kind, a, NONE);
  } else if (kind < WVI_LINK_ADD) {
    hold(w, a);
    add_link(w, kind, NONE, NONE)->detail = in->detail;
  } else if (kind == WVI_LINK_FMA) {
    write_fma(w, a, b, c);
  } else if (kind == WVI_LINK_ADD_SQUARED_DIFFERENCE) {
    hold(w, c);
    add_link(w, kind, a, b);
  } else if (kind == WVI_LINK_MULTIPLY && a == b) {
    hold(w, a);
    add_link(w, WVI_LINK_SQUARE, NONE, NONE);
  } else {
    const bool exchange = wvi_reversed_link(kind) && prefers_second(w, a, b);
    hold(w, exchange ? b : a);
    add_link(w, exchange ? wvi_reversed_link(kind) : kind, exchange ? a : b, NONE);
  }
  w->held = i;
  if (in->home != WVI_IN_REGISTERS) add_link(w, WVI_LINK_STORE, i, NONE);
}

/* The hardware prefetches long runs of memory while they are read. It does not find short lines that lie
 * apart, nor the next rows while the later passes compute, so the first chain of those asks for them. */
int wvi_prefetching_section(const wvi_tile_program *program) {
  const int passes = program->launch->kernel->pass_count;
  return passes == 0 ? 1 : passes == 1 ? 2 : program->tiling.reduced_tiles == 1 ? 4 : NONE;
}

int32_t wvi_prefetch_distance(const wvi_tile_program *program, const wvi_instruction *in) {
  if (!in->in_place || in->shape != WVI_FULL) return 0;
  const wvi_tile_access *access = &program->access[in->operand];
  const ptrdiff_t line_bytes = (ptrdiff_t)program->tiling.lanes.length * in->size;
  const bool scattered = line_bytes <= SHORT_LINE && llabs(access->lines.stride) > 2 * line_bytes;
  const bool helps = scattered || program->launch->kernel->pass_count > 1;
  return helps && access->ahead == (int32_t)access->ahead ? (int32_t)access->ahead : 0;
}

static void write_prefetches(writer *w, int section) {
  const wvi_tile_program *p = w->program;
  const int loads = wvi_prefetched_section(section);
  for (int i = p->section_start[loads]; i < p->section_start[loads + 1]; i++) {
    const int32_t distance = wvi_prefetch_distance(p, &p->code[i]);
    if (distance) add_link(w, WVI_LINK_PREFETCH, i, NONE)->detail = distance;
  }
}

void wvi_fuse(wvi_tile_program *program, int start, int end) {
  wvi_instruction *code = program->code;
  for (int i = start; i < end; i++) {
    if (code[i].home == WVI_IN_SLOT && code[i].last_use < end) code[i].home = WVI_IN_REGISTERS;
    for (int a = 0; a < 3; a++) {
      wvi_instruction *arg = &code[code[i].arg[a]];
      if (code[i].arg[a] < start && arg->last_use < end) arg->last_use = end - 1;
    }
  }
}

static void write_chain(wvi_tile_program *p, int start, int end, int prefetching_section) {
  wvi_instruction *last = &p->code[end - 1];
  wvi_fuse(p, start, end);
  /* The first writing finds which values are read again, so that the second can store them. */
  last->first_link = p->link_count;
  for (int writing = 0; writing < 2; writing++) {
    writer w = {p, NONE};
    p->link_count = last->first_link;
    if (prefetching_section != NONE) write_prefetches(&w, prefetching_section);
    for (int i = start; i < end; i++) write_instruction(&w, i);
    add_link(&w, WVI_LINK_NONE, NONE, NONE);
  }
  last->action = WVI_DO_CHAIN;
  p->longest_chain = wvi_max(p->longest_chain, (size_t)(p->link_count - last->first_link));
}

wv_status wvi_form_chains(wvi_tile_program *program) {
  program->links = malloc(WVI_MOST_LINKS * (size_t)program->length * sizeof *program->links);
  if (!program->links) return WVI_NO_HOST_MEMORY();
  int prefetching = wvi_prefetching_section(program);
  for (int s = 0; s < program->section_count; s++)
    for (int start = program->section_start[s], end; start < program->section_start[s + 1]; start = end) {
      end = start + 1;
      if (!program->code[start].link) continue;
      while (end < program->section_start[s + 1] && program->code[end].link &&
             wvi_is_float64_link(&program->code[end]) == wvi_is_float64_link(&program->code[start]))
        end++;
      write_chain(program, start, end, s == prefetching ? s : NONE);
      if (s == prefetching) prefetching = NONE;
    }
  return WV_OK;
}
