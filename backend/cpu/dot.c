#include "backend/cpu/dot.h"

/* A shorter side of a matrix leaves too much of each vector of lanes empty. */
#define LEAST_DENSE_SIDE 12

enum { BY_ROWS = 1, BY_TERMS = 2, BY_BOTH = 3 };

static int moves_of(const wvi_launch *launch, const wvi_step *step) {
  const int64_t *strides = launch->operands[step->slot].strides;
  return (strides[launch->kernel->outer_rank - 1] ? BY_ROWS : 0) |
         (strides[wvi_kernel_rank(launch->kernel) - 1] ? BY_TERMS : 0);
}

static bool is_matrix(const wvi_launch *launch, int index) {
  const wvi_step *step = &launch->kernel->steps[index];
  return step->op == WVI_OP_LOAD && moves_of(launch, step) == BY_BOTH;
}

wvi_factors wvi_factors_of(const wvi_launch *launch, const wvi_step *sum) {
  const uint8_t *args = launch->kernel->steps[sum->arg[0]].arg;
  return is_matrix(launch, args[0]) ? (wvi_factors){args[0], args[1]} : (wvi_factors){args[1], args[0]};
}

/* `moves` has, for each step, the innermost dimensions of each kind that its value varies along. */
static wvi_direction direction_of(const wvi_launch *launch, const wvi_step *sum, const uint8_t *moves) {
  const wvi_kernel *kernel = launch->kernel;
  const wvi_step *term = &kernel->steps[sum->arg[0]];
  if (sum->op != WVI_OP_SUM || term->op != WVI_OP_MULTIPLY || term->type != sum->type ||
      wvi_dtypes[sum->type].kind != WVI_FLOAT)
    return WVI_NO_FOLDS;
  const wvi_factors factors = wvi_factors_of(launch, sum);
  if (!is_matrix(launch, factors.matrix) || moves[factors.vector] != BY_TERMS) return WVI_NO_FOLDS;
  const int64_t *strides = launch->operands[kernel->steps[factors.matrix].slot].strides;
  const int row = kernel->outer_rank - 1, last = wvi_kernel_rank(kernel) - 1;
  const int dense = strides[last] == 1 ? last : row;
  if (strides[dense] != 1 || launch->sizes[dense] < LEAST_DENSE_SIDE) return WVI_NO_FOLDS;
  return dense == last ? WVI_FOLD_ALONG : WVI_FOLD_ACROSS;
}

wvi_direction wvi_dot_direction(const wvi_launch *launch) {
  const wvi_kernel *kernel = launch->kernel;
  if (kernel->pass_count != 1 || wvi_kernel_scans(kernel)) return WVI_NO_FOLDS;
  wvi_direction common = WVI_NO_FOLDS;
  uint8_t moves[WVI_MAX_STEPS];
  bool in_dot[WVI_MAX_STEPS] = {false};
  for (int i = 0; i < kernel->step_count; i++) {
    const wvi_step *step = &kernel->steps[i];
    moves[i] = wvi_op_has_operand(step->op) ? (uint8_t)moves_of(launch, step) : 0;
    for (int a = 0; a < wvi_ops[step->op].arity; a++) moves[i] |= moves[step->arg[a]];
    if (step->op == WVI_OP_STORE && step->varies & WVI_BY_ELEMENT) return WVI_NO_FOLDS;
    if (!wvi_op_is_fold(step->op)) continue;
    const wvi_direction own = direction_of(launch, step, moves);
    if (own == WVI_NO_FOLDS || (common != WVI_NO_FOLDS && own != common)) return WVI_NO_FOLDS;
    common = own;
    moves[i] = BY_ROWS;
    in_dot[step->arg[0]] = in_dot[wvi_factors_of(launch, step).matrix] = true;
  }
  for (int i = 0; i < kernel->step_count; i++)
    if (moves[i] == BY_BOTH && !in_dot[i]) return WVI_NO_FOLDS;
  return common;
}
