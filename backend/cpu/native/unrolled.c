#include "backend/cpu/native/unrolled.h"

#include <stdlib.h>
#include <string.h>

#include "backend/cpu/native/forms.h"

#define LONG_DIMENSION 32   /* stays a loop, if all the launches have it */
#define LEAST_LANES 8       /* of the loop that is left */
#define LONGEST_STRIDE 1024 /* in bytes from lane to lane. Each one needs a loop of its own */
#define STEPS_OF_A_TASK 65536

typedef struct {
  wvi_unrolled *out;
  const wvi_tile_program *program;
  const wvi_launch *launch;
  bool fails;
  int store_count; /* they come after all the loads, which they may overwrite */
  wvi_step stores[WVI_MAX_STEPS];
  wvi_spot store_spots[WVI_MAX_STEPS];
  /* For each of the kernel's steps and each term of a row, a step of the loop. */
  uint8_t values[WVI_MAX_STEPS][WVI_SHORT_ROW];
} unroller;

static int64_t points_from(const wvi_launch *launch, int from, int to) {
  int64_t points = 1;
  for (int d = from; d < to; d++) points *= launch->sizes[d];
  return points;
}

static int64_t terms_of(const wvi_launch *launch) {
  return points_from(launch, launch->kernel->outer_rank, wvi_kernel_rank(launch->kernel));
}

static bool has_room(unroller *u) {
  u->fails |= u->out->loop.step_count + u->store_count == WVI_MAX_STEPS;
  return !u->fails;
}

static uint8_t add_step(unroller *u, wvi_step step, wvi_spot spot) {
  wvi_loop_description *loop = &u->out->loop;
  if (!has_room(u)) return 0;
  loop->steps[loop->step_count] = step;
  loop->spots[loop->step_count] = spot;
  return loop->step_count++;
}

static uint8_t add_op(unroller *u, wvi_op op, uint8_t type, uint8_t a, uint8_t b, uint8_t c) {
  return add_step(u, (wvi_step){.op = (uint8_t)op, .type = type, .stored = type, .arg = {a, b, c}},
                  (wvi_spot){0});
}

static bool move_together(const wvi_cursor *a, const wvi_cursor *b, int rank) {
  for (int d = 0; d < rank; d++)
    if (a->strides[d] * a->scale != b->strides[d] * b->scale) return false;
  return true;
}

/* Gives an access its cursor, in `slot`, and returns its spot there. */
static wvi_spot locate(unroller *u, wvi_cursor own, wvi_step *access) {
  wvi_unrolled *out = u->out;
  const ptrdiff_t stride = own.strides[out->rank - 1] * own.scale;
  if (llabs(stride) > LONGEST_STRIDE) u->fails = true;
  for (int n = 0; n < out->loop.operand_count; n++) {
    const uintptr_t offset = own.start - out->cursors[n].start;
    const bool is_near =
        !offset || (access->op != WVI_OP_INDEX && wvi_min(offset, -offset) < (size_t)llabs(stride));
    if (!is_near || !move_together(&own, &out->cursors[n], out->rank)) continue;
    access->slot = (uint8_t)n;
    return (wvi_spot){.offset = (int16_t)offset, .stride = (int16_t)stride};
  }
  if (has_room(u)) out->cursors[access->slot = out->loop.operand_count++] = own;
  return (wvi_spot){.stride = (int16_t)stride};
}

/* `point` counts through the unrolled dimensions, the reduced ones too. */
static wvi_cursor cursor_of(const unroller *u, const wvi_step *step, int64_t point) {
  static const int64_t still[WVI_MAX_RANK];
  if (step->op == WVI_OP_CONSTANT)
    return (wvi_cursor){(uintptr_t)&u->launch->constants[step->slot], still, 0};
  const wvi_operand *operand = &u->launch->operands[step->slot];
  const bool counts = step->op == WVI_OP_INDEX;
  wvi_cursor cursor = {counts ? (uintptr_t)operand->first : (uintptr_t)operand->data, operand->strides,
                       counts ? 1 : wvi_dtypes[step->stored].size};
  for (int d = wvi_kernel_rank(u->launch->kernel) - 1; d >= u->out->rank; point /= u->launch->sizes[d--])
    cursor.start += (uintptr_t)(point % u->launch->sizes[d] * operand->strides[d] * cursor.scale);
  return cursor;
}

static uint8_t add_load(unroller *u, const wvi_step *given, int64_t point, uint8_t type, uint8_t stored) {
  const wvi_loop_description *loop = &u->out->loop;
  const uint8_t cursors = loop->operand_count;
  wvi_step load = {
      .op = given->op == WVI_OP_INDEX ? WVI_OP_INDEX : WVI_OP_LOAD, .type = type, .stored = stored};
  const wvi_spot spot = locate(u, cursor_of(u, given, point), &load);
  for (int i = 0; load.slot < cursors && i < loop->step_count; i++)
    if (memcmp(&loop->spots[i], &spot, sizeof spot) == 0 && memcmp(&loop->steps[i], &load, sizeof load) == 0)
      return (uint8_t)i;
  return add_step(u, load, spot);
}

static uint8_t value_of(const unroller *u, int step, int64_t term) {
  return u->values[step][u->launch->kernel->steps[step].varies & WVI_BY_ELEMENT ? term : 0];
}

/* Whether all that is done with a load is to store it again, so that its bits need no conversion. */
static bool is_copied(const wvi_kernel *kernel, int load) {
  for (const wvi_step *step = kernel->steps + load + 1; step < kernel->steps + kernel->step_count; step++)
    if (memchr(step->arg, load, wvi_ops[step->op].arity) &&
        (step->op != WVI_OP_STORE || step->stored != kernel->steps[load].stored))
      return false;
  return true;
}

static void add_store(unroller *u, const wvi_step *given, int64_t point, uint8_t value) {
  if (u->fails) return;
  const uint8_t type = u->out->loop.steps[value].type;
  wvi_step store = {
      .op = WVI_OP_STORE, .type = type, .arg = {value}, .stored = type == WV_FLOAT32 ? given->stored : type};
  const wvi_spot spot = locate(u, cursor_of(u, given, point), &store);
  u->fails |= store.stored == WV_FLOAT16 || !has_room(u);
  if (u->fails) return;
  u->stores[u->store_count] = store;
  u->store_spots[u->store_count++] = spot;
}

/* Whether the tiles multiply a sum's terms by their scale and add them with one rounding. */
static bool is_scaled(const wvi_tile_program *p, int fold) {
  for (int i = 0; i < p->length; i++)
    if (wvi_starts_fold(&p->code[i], WVI_FOLD_ACROSS) && p->code[i].step == fold)
      return p->code[i].arg[1] != i;
  return false;
}

static uint8_t add_fold(unroller *u, int index) {
  const wvi_step *steps = u->launch->kernel->steps, *fold = &steps[index], *term = &steps[fold->arg[0]];
  const bool scaled = is_scaled(u->program, index);
  uint8_t total = 0;
  for (int64_t t = 0; t < terms_of(u->launch); t++) {
    uint8_t next = value_of(u, fold->arg[0], t);
    if (term->type != fold->type) next = add_op(u, WVI_OP_CAST, fold->type, next, 0, 0);
    if (t == 0)
      total = next;
    else if (scaled)
      total = add_op(u, WVI_OP_FMA, fold->type, value_of(u, term->arg[0], t), value_of(u, term->arg[1], t),
                     total);
    else
      total = add_op(u, wvi_op_of_fold(fold->op), fold->type, total, next, 0);
  }
  return total;
}

static uint8_t add_elementwise(unroller *u, const wvi_step *given, int64_t term) {
  wvi_step step = {.op = given->op,
                   .type = given->type,
                   .stored = given->op == WVI_OP_NARROW ? given->stored : given->type};
  for (int a = 0; a < wvi_ops[step.op].arity; a++) step.arg[a] = value_of(u, given->arg[a], term);
  return add_step(u, step, (wvi_spot){0});
}

static void add_row(unroller *u, int64_t row) {
  const wvi_kernel *kernel = u->launch->kernel;
  const int64_t terms = terms_of(u->launch);
  for (int i = 0; i < kernel->step_count && !u->fails; i++) {
    const wvi_step *step = &kernel->steps[i];
    const bool keeps_bits = step->op == WVI_OP_LOAD && wvi_is_half(step->stored) && is_copied(kernel, i);
    for (int64_t t = 0; t < (step->varies & WVI_BY_ELEMENT ? terms : 1); t++) {
      const int64_t point = row * terms + t;
      if (step->op == WVI_OP_STORE) {
        add_store(u, step, point, value_of(u, step->arg[0], t));
      } else if (wvi_op_is_fold(step->op)) {
        u->values[i][t] = add_fold(u, i);
      } else if (step->op < WVI_OP_CONSTANT) {
        u->values[i][t] = add_elementwise(u, step, t);
      } else {
        const uint8_t stored = keeps_bits ? WV_UINT16 : step->op == WVI_OP_LOAD ? step->stored : step->type;
        u->fails |= stored == WV_FLOAT16; /* no compiler vectorises its conversions */
        u->values[i][t] = add_load(u, step, point, keeps_bits ? WV_UINT16 : step->type, stored);
      }
    }
  }
}

/* How many points at a time a launch copies from one dense run to another, or 0. */
static int64_t copied_run(const wvi_launch *launch, int rank) {
  const wvi_kernel *kernel = launch->kernel;
  const wvi_step *load = &kernel->steps[0], *store = &kernel->steps[1];
  const int last = kernel->outer_rank - 1;
  const bool copies = kernel->step_count == 2 && load->op == WVI_OP_LOAD && load->stored == store->stored;
  if (!copies || last < rank || launch->operands[0].strides[last] != 1 ||
      launch->operands[1].strides[last] != 1)
    return 0;
  return launch->sizes[last] * wvi_dtypes[load->stored].size <= LONGEST_STRIDE ? launch->sizes[last] : 0;
}

static void add_copy(unroller *u, int64_t point, int64_t run) {
  const wvi_step *steps = u->launch->kernel->steps;
  wvi_step load = {.op = WVI_OP_LOAD, .type = WV_UINT8, .stored = WV_UINT8};
  wvi_spot spot = locate(u, cursor_of(u, &steps[0], point), &load);
  spot.run = (int16_t)(run * wvi_dtypes[steps[0].stored].size);
  add_store(u, &steps[1], point, add_step(u, load, spot));
}

static bool unroll_from(const wvi_tile_program *const *programs, int count, int rank, wvi_unrolled *out) {
  unroller u; /* not zeroed, as it is large */
  u.out = out;
  u.fails = false;
  u.store_count = 0;
  out->rank = rank;
  memset(&out->loop, 0, offsetof(wvi_loop_description, steps));
  out->loop.is_unrolled = true;
  for (int i = 0; i < count; i++) {
    u.program = programs[i];
    u.launch = programs[i]->given;
    const int64_t rows = points_from(u.launch, rank, u.launch->kernel->outer_rank),
                  run = copied_run(u.launch, rank);
    for (int64_t row = 0; !u.fails && run && row < rows; row += run) add_copy(&u, row, run);
    for (int64_t row = 0; !u.fails && !run && row < rows; row++) add_row(&u, row);
  }
  const int stores = u.store_count;
  u.store_count = 0;
  for (int i = 0; i < stores; i++) add_step(&u, u.stores[i], u.store_spots[i]);
  return !u.fails;
}

/* A fold must take its terms one by one, as it does across the lines of one tile. */
static bool can_unroll(const wvi_tile_program *p) {
  const wvi_launch *launch = p->given;
  const wvi_kernel *kernel = launch->kernel;
  if (kernel->reduced_rank &&
      (p->tiling.direction != WVI_FOLD_ACROSS || p->tiling.dots || p->tiling.bands > 1 ||
       p->tiling.reduced_tiles > 1 || terms_of(launch) > WVI_SHORT_ROW))
    return false;
  for (const wvi_step *step = kernel->steps; step < kernel->steps + kernel->step_count; step++) {
    if (wvi_is_complex(step->type) || step->op == WVI_OP_GATHER || step->op > WVI_OP_MIN) return false;
    if (step->op < WVI_OP_CONSTANT && !wvi_has_exact_scalar_form(kernel->steps, step)) return false;
  }
  return true;
}

/* The leading outer dimensions that all the launches have. */
static int shared_rank(const wvi_tile_program *const *programs, int count) {
  const wvi_launch *first = programs[0]->given;
  for (int rank = 0;; rank++)
    for (int i = 0; i < count; i++) {
      const wvi_launch *launch = programs[i]->given;
      if (rank == launch->kernel->outer_rank || launch->sizes[rank] != first->sizes[rank]) return rank;
    }
}

static size_t lines_of(const wvi_unrolled *u) { return u->rank > 1 ? (size_t)u->sizes[u->rank - 2] : 1; }

static void cut_into_tasks(wvi_unrolled *u, const wvi_launch *first) {
  size_t steps = 1 + (size_t)u->loop.step_count;
  for (int i = 0; i < u->loop.step_count; i++) steps += (size_t)u->loop.spots[i].run / sizeof(float);
  const size_t points = STEPS_OF_A_TASK / steps, lanes = (size_t)u->sizes[u->rank - 1];
  u->width = wvi_min(lanes, wvi_align_up(points, 64));
  u->height = wvi_divide_up(points, u->width);
  u->tasks = (size_t)points_from(first, 0, u->rank - 2) * wvi_divide_up(lines_of(u), u->height) *
             wvi_divide_up(lanes, u->width);
}

/* Tiles read and write such a launch where it lies. */
static bool is_one_dense_line(const wvi_launch *launch) {
  const wvi_kernel *kernel = launch->kernel;
  for (const wvi_step *step = kernel->steps; step < kernel->steps + kernel->step_count; step++)
    if (step->op == WVI_OP_INDEX ||
        (wvi_op_has_operand(step->op) && (uint64_t)launch->operands[step->slot].strides[0] > 1))
      return false;
  return wvi_kernel_rank(kernel) == 1;
}

bool wvi_unroll(const wvi_tile_program *const *programs, int count, wvi_unrolled *out) {
  bool suits_tiles = true;
  for (int i = 0; i < count; i++) {
    if (!can_unroll(programs[i])) return false;
    suits_tiles &= is_one_dense_line(programs[i]->given);
  }
  if (suits_tiles) return false;
  const int64_t *sizes = out->sizes = programs[0]->given->sizes;
  const int most = shared_rank(programs, count);
  int rank = most;
  while (rank > 1 && sizes[rank - 1] < LONG_DIMENSION) rank--;
  for (; rank && rank <= most; rank++) {
    if (sizes[rank - 1] < LEAST_LANES || !unroll_from(programs, count, rank, out)) continue;
    cut_into_tasks(out, programs[0]->given);
    return true;
  }
  return false;
}

void wvi_run_unrolled_tasks(const wvi_unrolled *unrolled, size_t first, size_t end) {
  const wvi_unrolled *u = unrolled;
  const int last = u->rank - 1;
  const size_t lanes = (size_t)u->sizes[last], lines = lines_of(u);
  const size_t across = wvi_divide_up(lanes, u->width), down = wvi_divide_up(lines, u->height);
  wvi_view views[WVI_MAX_STEPS];
  for (size_t task = first; task < end; task++) {
    size_t at[WVI_MAX_RANK], rest = task / across / down;
    const size_t x = at[last] = task % across * u->width, y = task / across % down * u->height;
    if (last) at[last - 1] = y;
    for (int d = last - 2; d >= 0; rest /= (size_t)u->sizes[d--]) at[d] = rest % (size_t)u->sizes[d];
    for (int n = 0; n < u->loop.operand_count; n++) {
      const wvi_cursor *cursor = &u->cursors[n];
      ptrdiff_t offset = 0;
      for (int d = 0; d <= last; d++) offset += (ptrdiff_t)at[d] * cursor->strides[d];
      views[n].data = (char *)(cursor->start + (uintptr_t)(offset * cursor->scale));
      views[n].pitch = last ? cursor->strides[last - 1] * cursor->scale : 0;
    }
    u->function(views, NULL, wvi_min(u->width, lanes - x), wvi_min(u->height, lines - y));
  }
}
