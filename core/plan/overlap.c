#include "core/plan/overlap.h"

#include <stdlib.h>
#include <string.h>

/* Slices of one array leave two candidates for each dimension at most. */
#define MAX_TRIES 64

/* Two operands share an element if some multiples of their strides make up the distance from the lowest
 * element of one to the highest of the other. */
typedef struct {
  struct {
    int64_t stride, most;
  } terms[2 * WVI_MAX_RANK]; /* by falling stride */
  int count, tries;
} equation;

static void add_term(equation *e, int64_t stride, int64_t most) {
  if (!stride || !most) return;
  int at = 0;
  while (at < e->count && e->terms[at].stride > stride) at++;
  if (at < e->count && e->terms[at].stride == stride) {
    e->terms[at].most += most;
    return;
  }
  for (int i = e->count++; i > at; i--) e->terms[i] = e->terms[i - 1];
  e->terms[at].stride = stride;
  e->terms[at].most = most;
}

/* `reach` is the most that the terms from `first` on add up to. A search that takes too long says yes. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as there are terms */
static bool may_make_up(equation *e, int first, int64_t reach, int64_t distance) {
  if (distance > reach) return false;
  if (first == e->count) return true;
  const int64_t stride = e->terms[first].stride, most = e->terms[first].most, rest = reach - stride * most;
  for (int64_t n = distance / stride < most ? distance / stride : most;
       n >= 0 && distance - n * stride <= rest; n--)
    if (++e->tries > MAX_TRIES || may_make_up(e, first + 1, rest, distance - n * stride)) return true;
  return false;
}

static bool may_meet(const wvi_launch *launch, const wvi_step *a, const wvi_step *b, int64_t reach,
                     int64_t distance) {
  equation e;
  e.count = e.tries = 0;
  for (int d = 0; d < wvi_kernel_rank(launch->kernel); d++) {
    add_term(&e, llabs(launch->operands[a->slot].strides[d]), launch->sizes[d] - 1);
    add_term(&e, llabs(launch->operands[b->slot].strides[d]), launch->sizes[d] - 1);
  }
  return may_make_up(&e, 0, reach, distance);
}

/* The bytes of its slot that a step's operand lies within. */
static void span_of(const wvi_task *task, const wvi_step *step, int64_t span[2]) {
  const int64_t size = wvi_dtypes[step->stored].size, *strides = task->launch.operands[step->slot].strides;
  span[0] = (int64_t)task->bindings[step->slot].offset;
  span[1] = span[0] + size;
  for (int d = 0; d < wvi_kernel_rank(task->launch.kernel); d++)
    span[strides[d] > 0] += strides[d] * (task->launch.sizes[d] - 1) * size;
}

/* Whether nothing that a kernel computes after a store has use for what was there before. */
static bool comes_last(const wvi_task *task, const wvi_step *store) {
  const wvi_kernel *kernel = task->launch.kernel;
  if (!kernel->pass_count) return true;
  if (store->varies & WVI_BY_ELEMENT) return store->stage == kernel->pass_count - 1;
  /* A new array of a number for each row is cheap, but an update would have to be staged. */
  return store->slot == task->updated && store == &kernel->steps[kernel->step_count - 1] &&
         store[-1].op != WVI_OP_STORE;
}

bool wvi_is_undisturbed(const wvi_task *task, const wvi_step *load, const wvi_step *store) {
  const wvi_launch *launch = &task->launch;
  int64_t read[2], written[2];
  span_of(task, load, read);
  span_of(task, store, written);
  if (read[1] <= written[0] || written[1] <= read[0]) return true;
  const int64_t size = wvi_dtypes[store->stored].size;
  if (wvi_dtypes[load->stored].size != size) return false;
  if (read[0] == written[0] &&
      !memcmp(launch->operands[load->slot].strides, launch->operands[store->slot].strides,
              (size_t)wvi_kernel_rank(launch->kernel) * sizeof(int64_t)))
    return comes_last(task, store);
  const int64_t reach = (read[1] - read[0] + written[1] - written[0]) / size - 2;
  return !may_meet(launch, load, store, reach, (written[1] - read[0]) / size - 1);
}
