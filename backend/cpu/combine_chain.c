#include "backend/cpu/combine_chain.h"

#include "backend/cpu/tiling.h"

#define NONE (-1)
#define BLOCK_BYTES ((size_t)WVI_BLOCK_VECTORS * 64)
#define LINKS_PER_STEP 5 /* a load, two of its own, and a store to its block and to a result */

/* After a view for each step come those of the results, and of the later parts as they are stored. */
enum {
  RESULTS = WVI_MAX_COMBINER_STEPS,
  STORED = RESULTS + WV_MAX_PARTS,
  VIEW_COUNT = STORED + WV_MAX_PARTS
};

struct wvi_combine_chain {
  const wvi_cpu_loops *loops;
  int parts, later[WV_MAX_PARTS]; /* the views that are given the later state */
  wvi_link *links;
  wvi_bound_link *bound;
  wvi_view views[VIEW_COUNT];
};

/* A bool is held as a float32 with all its bits set, or none. */
static wvi_link_kind link_of(const wvi_step *steps, const wvi_step *step) {
  const bool of_floats = steps[step->arg[0]].type == WV_FLOAT32;
  switch (step->op) {
  case WVI_OP_LESS: return of_floats ? WVI_LINK_LESS : WVI_LINK_NONE;
  case WVI_OP_GREATER: return of_floats ? WVI_LINK_GREATER : WVI_LINK_NONE;
  case WVI_OP_LESS_EQUAL:
  case WVI_OP_GREATER_EQUAL: return of_floats ? WVI_LINK_LESS_EQUAL : WVI_LINK_NONE;
  case WVI_OP_EQUAL:
  case WVI_OP_NOT_EQUAL: return of_floats ? WVI_LINK_EQUAL : WVI_LINK_NONE;
  case WVI_OP_ISNAN: return of_floats ? WVI_LINK_IS_NAN : WVI_LINK_NONE;
  case WVI_OP_LOGICAL_AND: return WVI_LINK_AND;
  case WVI_OP_LOGICAL_OR: return WVI_LINK_OR;
  case WVI_OP_LOGICAL_NOT: return WVI_LINK_NOT;
  case WVI_OP_WHERE: return WVI_LINK_SELECT;
  case WVI_OP_CAST: return step->type == steps[step->arg[0]].type ? WVI_LINK_LOAD : WVI_LINK_NONE;
  default: return wvi_link_of(step);
  }
}

bool wvi_combiner_chains(const wvi_combiner *combiner) {
  for (int i = 0; i < combiner->step_count; i++) {
    const wvi_step *step = &combiner->steps[i];
    if (wvi_ops[step->op].arity ? !link_of(combiner->steps, step) : step->type != WV_FLOAT32) return false;
  }
  return true;
}

static size_t most_links(const wvi_combiner *combiner) {
  return (size_t)LINKS_PER_STEP * combiner->step_count;
}

size_t wvi_combine_chain_bytes(const wvi_combiner *combiner, size_t bands) {
  return wvi_align_up(sizeof(wvi_combine_chain), 64) + combiner->step_count * BLOCK_BYTES +
         wvi_align_up(most_links(combiner) * sizeof(wvi_link), 64) +
         wvi_align_up(most_links(combiner) * bands * sizeof(wvi_bound_link), 64);
}

typedef struct {
  wvi_link *next;
  int held;
  bool is_read[VIEW_COUNT]; /* from memory */
} writer;

static void add_link(writer *w, wvi_link_kind kind, int p, int q) {
  wvi_link link = {.code = (uint16_t)WVI_LINK_CODE(kind, 0)};
  const int operands[2] = {p, q};
  for (int i = 0; i < 2 && operands[i] != NONE; i++) {
    link.operands[i] = operands[i];
    link.forms[i].size = operands[i] >= STORED ? 2 : 4;
    w->is_read[operands[i]] = true;
  }
  *w->next++ = link;
}

static void hold(writer *w, int step) {
  if (w->held != step) add_link(w, WVI_LINK_LOAD, step, NONE);
  w->held = step;
}

static void now_holds(writer *w, int step) {
  w->held = step;
  if (w->is_read[step]) add_link(w, WVI_LINK_STORE, step, NONE);
}

static void write_step(writer *w, const wvi_step *steps, const wvi_step *step) {
  const wvi_link_kind kind = link_of(steps, step), reversed = wvi_reversed_link(kind);
  const int arity = wvi_ops[step->op].arity;
  const bool exchange = step->op == WVI_OP_GREATER_EQUAL || (reversed && w->held == step->arg[1]);
  hold(w, step->arg[exchange]);
  if (kind != WVI_LINK_LOAD)
    add_link(w, exchange && reversed ? reversed : kind, arity > 1 ? step->arg[!exchange] : NONE,
             arity > 2 ? step->arg[2] : NONE);
  if (step->op == WVI_OP_NOT_EQUAL) add_link(w, WVI_LINK_NOT, NONE, NONE);
}

/* The results are stored last, since they may overwrite either state. */
static void write_links(writer *w, const wvi_combiner *c, const wv_dtype *stored) {
  for (int p = 0; stored && p < c->parts; p++) {
    if (!wvi_is_half(stored[p])) continue;
    add_link(w, stored[p] == WV_FLOAT16 ? WVI_LINK_LOAD_F16 : WVI_LINK_LOAD_BF16, STORED + p, NONE);
    now_holds(w, c->parts + p);
  }
  for (int i = 2 * c->parts; i < c->step_count; i++) {
    if (c->steps[i].op == WVI_OP_CONSTANT) continue;
    write_step(w, c->steps, &c->steps[i]);
    now_holds(w, i);
  }
  for (int p = c->parts - 1; p >= 0; p--) {
    hold(w, c->result[p]);
    add_link(w, WVI_LINK_STORE, RESULTS + p, NONE);
  }
  add_link(w, WVI_LINK_NONE, NONE, NONE);
}

wvi_combine_chain *wvi_combine_chain_start(const wvi_combiner *combiner, const wvi_scalar *constants,
                                           const wv_dtype *stored, char *memory) {
  wvi_combine_chain *chain = (wvi_combine_chain *)memory;
  memory += wvi_align_up(sizeof *chain, 64);
  chain->loops = wvi_cpu_loops_in_use();
  chain->parts = combiner->parts;
  for (int p = 0; p < combiner->parts; p++)
    chain->later[p] = (stored && wvi_is_half(stored[p]) ? STORED : combiner->parts) + p;
  for (int i = 0; i < combiner->step_count; i++, memory += BLOCK_BYTES) {
    const wvi_step *step = &combiner->steps[i];
    chain->views[i] = (wvi_view){.data = memory};
    for (size_t lane = 0; step->op == WVI_OP_CONSTANT && lane < BLOCK_BYTES / sizeof(float); lane++)
      ((float *)memory)[lane] = constants[step->slot].f32;
  }
  chain->links = (wvi_link *)memory;
  chain->bound = (wvi_bound_link *)(memory + wvi_align_up(most_links(combiner) * sizeof(wvi_link), 64));
  /* The first writing finds which values are read again, so that the second can store them. */
  writer w = {.next = NULL};
  for (int writing = 0; writing < 2; writing++) {
    w.next = chain->links;
    w.held = NONE;
    write_links(&w, combiner, stored);
  }
  return chain;
}

void wvi_combine_chain_run(wvi_combine_chain *chain, const wvi_states *out, const wvi_states *earlier,
                           const wvi_states *later, size_t width, size_t height, size_t bands) {
  for (int p = 0; p < chain->parts; p++) {
    chain->views[p] = earlier->parts[p];
    chain->views[chain->later[p]] = later->parts[p];
    chain->views[RESULTS + p] = out->parts[p];
  }
  chain->loops->run_chain(chain->links, chain->views, &(wvi_sweep){width, height, bands, chain->bound});
}
