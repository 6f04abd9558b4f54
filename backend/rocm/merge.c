#include "backend/rocm/merge.h"

#include <string.h>

/* Of them all. Merging takes the host some microseconds at each run, which fewer points would not repay. */
#define LEAST_POINTS (1 << 20)

typedef struct {
  wvi_merged_launch *out;
  wvi_kernel *kernel;
  int constant_words;
  bool shares_load;
  int store_count; /* they come last, so they wait here */
  wvi_step stores[WVI_MAX_JOINED];
  const wvi_operand *targets[WVI_MAX_JOINED];
} merger;

static bool has_one_store(const wvi_kernel *kernel) {
  return kernel->steps[kernel->step_count - 2].op != WVI_OP_STORE;
}

static bool suits(const wvi_launch *launch, const wvi_launch *first) {
  const wvi_kernel *kernel = launch->kernel;
  for (int i = 0; i < kernel->step_count; i++)
    if (kernel->steps[i].op == WVI_OP_GATHER) return false;
  return !kernel->reduced_rank && has_one_store(kernel) && kernel->outer_rank == first->kernel->outer_rank &&
         memcmp(launch->sizes, first->sizes, kernel->outer_rank * sizeof *launch->sizes) == 0;
}

static bool is_same_operand(const wvi_operand *a, const wvi_operand *b, int rank) {
  return a->data == b->data && a->first == b->first &&
         memcmp(a->strides, b->strides, (size_t)rank * sizeof *a->strides) == 0;
}

/* An earlier step with the same value, or -1. Constants have none, so that no kernel depends on their values.
 */
static int find_twin(const merger *m, wvi_step step, const wvi_operand *operand) {
  for (int i = 0; step.op != WVI_OP_CONSTANT && i < m->kernel->step_count; i++) {
    const wvi_step *other = &m->kernel->steps[i];
    step.slot = other->slot;
    if (memcmp(&step, other, sizeof step) == 0 &&
        (!operand || is_same_operand(operand, &m->out->operands[other->slot], m->kernel->outer_rank)))
      return i;
  }
  return -1;
}

/* Whether there is room for a step's arguments, and for the stores that wait. */
static bool has_room(const merger *m, int operands, int constant_words) {
  const int rank = m->kernel->outer_rank;
  operands += m->kernel->operand_count + m->store_count;
  return m->kernel->step_count + m->store_count < WVI_MAX_STEPS &&
         operands * (1 + rank) + 3 * rank + m->constant_words + constant_words <= WVI_MAX_ARGUMENT_WORDS;
}

static bool append(merger *m, const wvi_launch *launch) {
  wvi_kernel *kernel = m->kernel;
  uint8_t places[WVI_MAX_STEPS] = {0};
  const int known = kernel->step_count;
  for (int i = 0; i < launch->kernel->step_count; i++) {
    wvi_step step = launch->kernel->steps[i];
    const wvi_operand *operand = wvi_op_has_operand(step.op) ? &launch->operands[step.slot] : NULL;
    const int words = step.op != WVI_OP_CONSTANT ? 0 : step.type == WV_COMPLEX128 ? 2 : 1;
    for (int a = 0; a < wvi_ops[step.op].arity; a++) step.arg[a] = places[step.arg[a]];
    const int twin = find_twin(m, step, operand);
    places[i] = (uint8_t)(twin < 0 ? kernel->step_count : twin);
    m->shares_load |= twin >= 0 && twin < known && step.op == WVI_OP_LOAD;
    if (twin >= 0) continue;
    if (!has_room(m, operand != NULL, words)) return false;
    if (step.op == WVI_OP_STORE) {
      m->targets[m->store_count] = operand;
      m->stores[m->store_count++] = step;
      continue;
    }
    if (operand) m->out->operands[step.slot = kernel->operand_count++] = *operand;
    if (words) {
      m->out->constants[kernel->constant_count] = launch->constants[step.slot];
      step.slot = kernel->constant_count++;
    }
    m->constant_words += words;
    kernel->steps[kernel->step_count++] = step;
  }
  m->out->launch.in_place |= launch->in_place;
  m->out->launch.no_overread |= launch->no_overread;
  return true;
}

int wvi_merge_launches(const wvi_launch *const *launches, size_t count, wvi_merged_launch *out) {
  const wvi_launch *first = launches[0];
  const int rank = first->kernel->outer_rank;
  int taken = 1;
  while ((size_t)taken < count && taken < WVI_MAX_JOINED && launches[taken]->joins &&
         suits(launches[taken], first))
    taken++;
  double points = taken;
  for (int d = 0; d < rank; d++) points *= (double)first->sizes[d];
  if (taken == 1 || points < LEAST_POINTS || !suits(first, first)) return 1;

  merger m = {.out = out, .kernel = &out->description.kernel};
  *m.kernel = (wvi_kernel){.outer_rank = (uint8_t)rank};
  out->launch = (wvi_launch){
      .kernel = m.kernel, .sizes = first->sizes, .operands = out->operands, .constants = out->constants};
  for (int i = 0; i < taken; i++)
    if (!append(&m, launches[i])) return 1;
  for (int i = 0; i < m.store_count; i++) {
    out->operands[m.stores[i].slot = m.kernel->operand_count++] = *m.targets[i];
    m.kernel->steps[m.kernel->step_count++] = m.stores[i];
  }
  return m.shares_load || out->operands[m.stores[0].slot].strides[rank - 1] == taken ? taken : 1;
}
