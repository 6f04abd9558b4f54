#include "backend/cpu/combine.h"

#include <string.h>

#include "backend/cpu/combine_chain.h"

#define REPEATS 128 /* lanes of a constant: the widest granule, or block of a chain */
#define NO_PART (-1)

struct wvi_combine {
  const wvi_combiner *combiner;
  wvi_combine_chain *chain; /* or NULL */
  size_t granule;
  wvi_states identity;
  wvi_states ends[2]; /* room for what is left of two runs after their whole granules */
  wvi_loop *copies[WV_MAX_PARTS];
  wvi_loop *loops[WVI_MAX_COMBINER_STEPS]; /* NULL for a step that computes nothing */
  int8_t writes[WVI_MAX_COMBINER_STEPS];   /* the part whose result a step puts straight in its place */
  wvi_view views[WVI_MAX_COMBINER_STEPS];
};

static size_t size_of(const wvi_step *step) { return wvi_dtypes[step->type].size; }

/* A lone loop needs no room between steps, and is quicker than a chain. */
static bool is_lone(const wvi_combiner *combiner) { return combiner->step_count == 3; }

static bool uses_chain(const wvi_combiner *combiner) {
  return !is_lone(combiner) && wvi_combiner_chains(combiner);
}

size_t wvi_combiner_narrowest(const wvi_combiner *combiner) {
  if (wvi_combiner_chains(combiner)) return 2;
  size_t narrowest = 8;
  for (int i = 0; i < combiner->step_count; i++)
    narrowest = wvi_min(narrowest, wvi_dtypes[wvi_dtypes[combiner->steps[i].type].real].size);
  return narrowest;
}

size_t wvi_combine_granule(const wvi_combiner *combiner) {
  return wvi_cpu_loops_in_use()->vector_bytes / wvi_combiner_narrowest(combiner);
}

size_t wvi_combine_bytes(const wvi_combiner *combiner) {
  size_t bytes = wvi_align_up(sizeof(wvi_combine), 64);
  if (uses_chain(combiner))
    return bytes + 3 * sizeof(float) * REPEATS * combiner->parts + wvi_combine_chain_bytes(combiner, 1);
  for (int i = 0; i < combiner->step_count; i++) {
    const wvi_step *step = &combiner->steps[i];
    bytes += size_of(step) * (wvi_ops[step->op].arity ? WVI_COMBINE_LANES : 2 * REPEATS);
  }
  return bytes;
}

static char *take(char **memory, size_t bytes) { return (*memory += bytes) - bytes; }

static wvi_view repeated(const wvi_scalar *value, size_t size, char **memory) {
  char *lanes = take(memory, REPEATS * size);
  memcpy(lanes, value, size);
  for (size_t done = size; done < REPEATS * size; done *= 2) memcpy(lanes + done, lanes, done);
  return (wvi_view){.data = lanes};
}

/* A step takes over the memory of a value that is done with, so that few of them are in the cache at once. */
static char *find_slot(const wvi_combine *c, int index, int *last_use, char **memory) {
  const wvi_step *steps = c->combiner->steps;
  for (int i = index - 1; i >= 0; i--) {
    if (!c->loops[i] || c->writes[i] != NO_PART || last_use[i] > index ||
        size_of(&steps[i]) != size_of(&steps[index]))
      continue;
    last_use[i] = WVI_MAX_COMBINER_STEPS;
    return c->views[i].data;
  }
  return take(memory, WVI_COMBINE_LANES * size_of(&steps[index]));
}

static void prepare_loops(wvi_combine *c, const wvi_scalar *constants, char *memory) {
  const wvi_cpu_loops *loops = wvi_cpu_loops_in_use();
  const wvi_combiner *combiner = c->combiner;
  const int parts = combiner->parts;
  int last_use[WVI_MAX_COMBINER_STEPS] = {0};
  for (int i = 0; i < combiner->step_count; i++) {
    c->loops[i] = NULL;
    c->writes[i] = NO_PART;
    for (int a = 0; a < wvi_ops[combiner->steps[i].op].arity; a++) last_use[combiner->steps[i].arg[a]] = i;
  }
  for (int p = 0; p < parts; p++) {
    const int result = combiner->result[p];
    const bool in_place = last_use[p] <= result && last_use[parts + p] <= result;
    if (in_place) c->writes[result] = (int8_t)p;
    c->copies[p] = in_place ? NULL : loops->casts[wvi_part_type(combiner, p)][wvi_part_type(combiner, p)];
    last_use[result] = WVI_MAX_COMBINER_STEPS;
  }
  for (int i = 2 * parts; i < combiner->step_count; i++) {
    const wvi_step *step = &combiner->steps[i];
    if (step->op == WVI_OP_CONSTANT) {
      c->views[i] = repeated(&constants[step->slot], size_of(step), &memory);
      continue;
    }
    if (c->writes[i] == NO_PART)
      c->views[i] = (wvi_view){.data = find_slot(c, i, last_use, &memory), .mask = SIZE_MAX};
    c->loops[i] = wvi_loop_of(loops, combiner->steps, step);
  }
}

wvi_combine *wvi_combine_start(const wvi_combiner *combiner, const wvi_scalar *constants, char *memory) {
  wvi_combine *c = (wvi_combine *)take(&memory, wvi_align_up(sizeof *c, 64));
  c->combiner = combiner;
  c->granule = wvi_combine_granule(combiner);
  for (int p = 0; p < combiner->parts; p++) {
    const size_t size = size_of(&combiner->steps[p]);
    c->identity.parts[p] = repeated(&constants[p], size, &memory);
    for (int i = 0; i < 2; i++)
      c->ends[i].parts[p] = (wvi_view){.data = repeated(&constants[p], size, &memory).data, .mask = SIZE_MAX};
  }
  c->chain = uses_chain(combiner) ? wvi_combine_chain_start(combiner, constants, NULL, memory) : NULL;
  if (!c->chain) prepare_loops(c, constants, memory);
  return c;
}

/* The states from lane x of line y on. */
static void aim(wvi_view *to, const wvi_view *from, const wvi_step *part, size_t x, size_t y) {
  to->data = wvi_view_line(from, y) + (x & from->mask) * size_of(part);
  to->pitch = from->pitch;
  to->mask = from->mask;
}

typedef struct {
  const wvi_states *out, *earlier, *later;
} operands;

static void run_loops(wvi_combine *c, const operands *of, size_t x, size_t y, size_t width, size_t height) {
  const wvi_combiner *combiner = c->combiner;
  const int parts = combiner->parts;
  const size_t lanes = wvi_align_up(width, c->granule);
  wvi_view *views = c->views;
  for (int p = 0; p < parts; p++) {
    aim(&views[p], &of->earlier->parts[p], &combiner->steps[p], x, y);
    aim(&views[parts + p], &of->later->parts[p], &combiner->steps[p], x, y);
  }
  for (int i = 2 * parts; i < combiner->step_count; i++) {
    const wvi_step *step = &combiner->steps[i];
    if (!c->loops[i]) continue;
    if (c->writes[i] == NO_PART)
      views[i].pitch = (ptrdiff_t)(lanes * size_of(step));
    else
      aim(&views[i], &of->out->parts[c->writes[i]], step, x, y);
    c->loops[i](&views[i], &views[step->arg[0]], &views[step->arg[1]], &views[step->arg[2]], width, height);
  }
  for (int p = 0; p < parts; p++) {
    const wvi_view *result = &views[combiner->result[p]];
    if (!c->copies[p]) continue;
    aim(&views[p], &of->out->parts[p], &combiner->steps[p], x, y);
    c->copies[p](&views[p], result, result, result, width, height);
  }
}

/* A chain and a lone loop go line by line by themselves. */
static void run(wvi_combine *c, const operands *of, size_t width, size_t height, bool by_line) {
  if (c->chain) {
    wvi_combine_chain_run(c->chain, of->out, of->earlier, of->later, width, height, 1);
    return;
  }
  const bool lone = is_lone(c->combiner);
  const size_t lanes = lone ? width : wvi_min(wvi_align_up(width, c->granule), WVI_COMBINE_LANES);
  const size_t lines = lone ? height : by_line ? 1 : WVI_COMBINE_LANES / lanes;
  for (size_t y = 0; y < height; y += lines)
    for (size_t x = 0; x < width; x += lanes)
      run_loops(c, of, x, y, wvi_min(lanes, width - x), wvi_min(lines, height - y));
}

void wvi_combine_tile(wvi_combine *c, const wvi_states *out, const wvi_states *earlier,
                      const wvi_states *later, size_t width, size_t height) {
  run(c, &(operands){out, earlier, later}, width, height, false);
}

void wvi_combine_lines(wvi_combine *c, const wvi_states *out, const wvi_states *earlier,
                       const wvi_states *later, size_t width, size_t height) {
  run(c, &(operands){out, earlier, later}, width, height, true);
}

void wvi_combine_runs(wvi_combine *c, char *const *into, const char *const *later, size_t count) {
  const wvi_step *steps = c->combiner->steps;
  const size_t whole = count & ~(c->granule - 1), rest = count - whole;
  const int parts = c->combiner->parts;
  wvi_states a = {0}, b = {0};
  for (int p = 0; p < parts; p++) {
    a.parts[p] = (wvi_view){.data = into[p], .mask = SIZE_MAX};
    b.parts[p] = (wvi_view){.data = (char *)later[p], .mask = SIZE_MAX};
  }
  if (whole) wvi_combine_tile(c, &a, &a, &b, whole, 1);
  if (!rest) return;
  for (int p = 0; p < parts; p++) {
    const size_t size = size_of(&steps[p]);
    memcpy(c->ends[0].parts[p].data, into[p] + whole * size, rest * size);
    memcpy(c->ends[1].parts[p].data, later[p] + whole * size, rest * size);
  }
  wvi_combine_tile(c, &c->ends[0], &c->ends[0], &c->ends[1], rest, 1);
  for (int p = 0; p < parts; p++)
    memcpy(into[p] + whole * size_of(&steps[p]), c->ends[0].parts[p].data, rest * size_of(&steps[p]));
}

const wvi_states *wvi_combine_identity(const wvi_combine *c) { return &c->identity; }
