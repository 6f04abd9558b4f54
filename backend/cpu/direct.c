#include "backend/cpu/direct.h"

#include <string.h>

#include "backend/cpu/loops.h"

/* The steps share this room, which stays in L1. A line that is longer than their shares goes in stretches. */
#define ROOM_BYTES 24576
#define MAX_STEPS 24

/* The most lanes that a loop takes at once: a vector of bytes. */
#define MAX_GRANULE 64

/* In bytes, over all the steps. Beyond this a program pays, since it keeps values in registers. One that is
 * kept from run to run pays sooner. */
#define MOST_WORK (256 << 10)
#define MOST_REPEATED_WORK (32 << 10)

/* A stretch that ends inside a vector is copied in and out, so a longer one leaves its end for the next. */
#define MOST_RAGGED 128

/* A fold has two results and two extremes, and so counts as this many steps. */
#define FOLD_PARTS 4

_Static_assert(ROOM_BYTES / MAX_STEPS >= MAX_GRANULE * sizeof(wvi_scalar), "a stretch has a lane at least");

typedef struct {
  const wvi_launch *launch;
  const wvi_cpu_loops *loops;
  int dim;       /* along the line */
  int by_lane;   /* what a step that changes along it varies by */
  int last_made; /* the step that may write straight to the only store's operand, or -1 */
  size_t length, granule;
  size_t granule_bytes; /* in the widest type */
  size_t start, width;  /* of the stretch */
  char *slots[MAX_STEPS];
  wvi_view views[MAX_STEPS];
} line;

static wvi_grid memory_of(const line *l, const wvi_step *step, size_t size) {
  const wvi_operand *operand = &l->launch->operands[step->slot];
  const ptrdiff_t lane = operand->strides[l->dim] * (ptrdiff_t)size;
  return (wvi_grid){.data = (char *)operand->data + (ptrdiff_t)l->start * lane, .lane = lane};
}

static void move(const line *l, wvi_grid to, wvi_grid from, size_t size, size_t width) {
  if (width == 1 && size == sizeof(double))
    memmove(to.data, from.data, sizeof(double));
  else if (to.data != from.data)
    l->loops->moves[__builtin_ctzll(size)](&to, &from, width, 1);
}

static void load(line *l, int i, size_t size, size_t width) {
  const wvi_kernel *kernel = l->launch->kernel;
  const wvi_grid from = memory_of(l, &kernel->steps[i], size);
  /* One store may overwrite what another is about to copy. */
  const bool is_safe = !l->launch->in_place || kernel->steps[kernel->step_count - 2].op != WVI_OP_STORE;
  if (is_safe && from.lane == (ptrdiff_t)size && l->start + wvi_align_up(width, l->granule) <= l->length)
    l->views[i].data = from.data;
  else
    move(l, (wvi_grid){.data = l->views[i].data, .lane = (ptrdiff_t)size}, from, size, width);
}

static void count(const line *l, int i, size_t width) {
  const wvi_operand *operand = &l->launch->operands[l->launch->kernel->steps[i].slot];
  int64_t *values = (int64_t *)l->slots[i];
  for (size_t x = 0; x < width; x++)
    values[x] = operand->first + (int64_t)(l->start + x) * operand->strides[l->dim];
}

/* A fold's slot has the result so far, and that of the stretch. */
static void fold(const line *l, int i) {
  const wvi_step *steps = l->launch->kernel->steps, *step = &steps[i];
  const int which = step->op - WVI_OP_SUM;
  const wvi_fold_loops *loops = &l->loops->folds[steps[step->arg[0]].type][which];
  char *slot = l->slots[i];
  const size_t part = l->granule_bytes;
  const wvi_partial all = {slot, slot + part}, own = {slot + 2 * part, slot + 3 * part};
  loops->along(&(wvi_fold_call){.in = l->views[step->arg[0]],
                                .width = l->width,
                                .height = 1,
                                .place = (int64_t)l->start,
                                .to_beat = l->start ? all.extreme : NULL,
                                .out = l->start ? own : all});
  if (!l->start) return;
  const wvi_view a = {.data = all.result, .mask = SIZE_MAX}, b = {.data = own.result, .mask = SIZE_MAX};
  if (loops->merge)
    loops->merge(all, own, 1);
  else
    l->loops->steps[step->type][wvi_op_of_fold(step->op)](&a, &a, &b, &b, 1, 1);
}

static void run_step(line *l, int i, size_t width, size_t mask) {
  const wvi_step *steps = l->launch->kernel->steps, *step = &steps[i];
  const size_t size = wvi_dtypes[step->type].size;
  wvi_view *views = l->views;
  views[i] = (wvi_view){.data = l->slots[i], .mask = mask};
  if (step->op < WVI_OP_CONSTANT) {
    if (i == l->last_made && !(width & (l->granule - 1))) views[i].data = memory_of(l, step + 1, size).data;
    wvi_loop_of(l->loops, steps, step)(&views[i], &views[step->arg[0]], &views[step->arg[1]],
                                       &views[step->arg[2]], width, 1);
  } else if (step->op == WVI_OP_LOAD) {
    load(l, i, size, width);
  } else if (step->op == WVI_OP_STORE) {
    const wvi_view *from = &views[step->arg[0]];
    move(l, memory_of(l, step, size),
         (wvi_grid){.data = from->data, .lane = from->mask ? (ptrdiff_t)size : 0}, size, width);
  } else if (step->op == WVI_OP_CONSTANT) {
    move(l, (wvi_grid){.data = views[i].data, .lane = (ptrdiff_t)size},
         (wvi_grid){.data = (char *)&l->launch->constants[step->slot]}, size, width);
  } else if (step->op == WVI_OP_INDEX) {
    count(l, i, width);
  } else {
    fold(l, i);
  }
}

/* Returns the length of a stretch. */
static size_t share_out(line *l, char *room, size_t widest) {
  const wvi_kernel *kernel = l->launch->kernel;
  const char *end = room + ROOM_BYTES;
  size_t sharers = 0;
  for (int i = 0; i < kernel->step_count; i++) {
    const wvi_step *step = &kernel->steps[i];
    l->slots[i] = room;
    if (step->varies & l->by_lane)
      sharers += step->op != WVI_OP_STORE;
    else
      room += l->granule_bytes * (wvi_op_is_fold(step->op) ? FOLD_PARTS : 1);
  }
  const size_t stretch = (size_t)(end - room) / (wvi_max(sharers, 1) * widest) / MAX_GRANULE * MAX_GRANULE;
  for (int i = 0; i < kernel->step_count; i++) {
    if (!(kernel->steps[i].varies & l->by_lane) || kernel->steps[i].op == WVI_OP_STORE) continue;
    l->slots[i] = room;
    room += stretch * widest;
  }
  return stretch;
}

/* The steps come in three rounds: what is the same all along the line, then each stretch, and last what
 * follows from the folds. */
static void run_line(line *l, size_t stretch) {
  const wvi_kernel *kernel = l->launch->kernel;
  uint32_t along = 0, after = 0;
  for (int i = 0; i < kernel->step_count; i++) {
    const wvi_step *step = &kernel->steps[i];
    if (step->varies & l->by_lane || wvi_op_is_fold(step->op))
      along |= 1U << i;
    else if (step->stage || step->op == WVI_OP_STORE)
      after |= 1U << i;
    else
      run_step(l, i, l->length > 1 ? l->granule : 1, 0);
  }
  for (; l->start < l->length; l->start += l->width) {
    l->width = wvi_min(stretch, l->length - l->start);
    if (l->width > MOST_RAGGED) l->width &= ~(l->granule - 1);
    for (uint32_t left = along; left; left &= left - 1) run_step(l, __builtin_ctz(left), l->width, SIZE_MAX);
  }
  l->start = 0;
  for (; after; after &= after - 1) run_step(l, __builtin_ctz(after), 1, SIZE_MAX);
}

static bool is_plain(const wvi_kernel *kernel, const wvi_step *step) {
  if (step->op < WVI_OP_LOAD) return !wvi_op_is_scan(step->op); /* a scan needs its whole row at once */
  if (wvi_op_is_fold(step->op)) return kernel->steps[step->arg[0]].varies & WVI_BY_ELEMENT;
  return step->op != WVI_OP_GATHER && !wvi_is_half(step->stored) &&
         !(step->op == WVI_OP_STORE && step->varies & WVI_BY_ELEMENT);
}

static int lane_variation(const wvi_kernel *kernel) {
  return kernel->reduced_rank ? WVI_BY_ELEMENT : WVI_BY_ROW;
}

bool wvi_is_short(const wvi_launch *launch) {
  const wvi_kernel *kernel = launch->kernel;
  const bool folds = kernel->reduced_rank;
  if (wvi_kernel_rank(kernel) != 1 + folds || (folds && launch->sizes[0] > 1) || kernel->pass_count > 1 ||
      kernel->combiner_room || launch->sizes[folds] > MOST_WORK)
    return false;
  int64_t work = 0;
  int steps = 0;
  for (const wvi_step *step = kernel->steps; step < kernel->steps + kernel->step_count; step++) {
    steps += wvi_op_is_fold(step->op) ? FOLD_PARTS : 1;
    if (steps > MAX_STEPS || !is_plain(kernel, step)) return false;
    if (step->varies & lane_variation(kernel))
      work += (int64_t)wvi_ops[step->op].effort * wvi_dtypes[step->type].size;
  }
  /* The order of a sum must not depend on whether its program could be kept. */
  return work * launch->sizes[folds] <= (launch->compiled && !folds ? MOST_REPEATED_WORK : MOST_WORK);
}

void wvi_run_directly(const wvi_launch *launch) {
  const wvi_kernel *kernel = launch->kernel;
  const wvi_step *store = &kernel->steps[kernel->step_count - 1];
  size_t narrowest = sizeof(wvi_scalar), widest = 1;
  for (const wvi_step *step = kernel->steps; step <= store; step++) {
    narrowest = wvi_min(narrowest, wvi_dtypes[wvi_dtypes[step->type].real].size);
    widest = wvi_max(widest, wvi_dtypes[step->type].size);
  }
  const bool writes_through = !kernel->reduced_rank && store[-1].varies &&
                              store->arg[0] == kernel->step_count - 2 &&
                              launch->operands[store->slot].strides[0] == 1;
  _Alignas(64) char room[ROOM_BYTES];
  line l; /* not zeroed, which would take as long as a step */
  l.launch = launch;
  l.loops = wvi_cpu_loops_in_use();
  l.dim = kernel->reduced_rank;
  l.by_lane = lane_variation(kernel);
  l.last_made = writes_through ? store->arg[0] : -1;
  l.length = (size_t)launch->sizes[l.dim];
  l.granule = wvi_min(2 * l.loops->vector_bytes / narrowest, MAX_GRANULE);
  l.granule_bytes = wvi_align_up(l.granule * widest, 64);
  l.start = 0;
  run_line(&l, share_out(&l, room, widest));
}
