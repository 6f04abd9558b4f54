#include "backend/kernel/kernel.h"

#define LOOSE false
#define ROUNDED true
#define BOOL(form) [WVI_BOOL] = #form,
#define SIGNED(form) [WVI_SIGNED] = #form,
#define UNSIGNED(form) [WVI_UNSIGNED] = #form,
#define INT(form) SIGNED(form) UNSIGNED(form)
#define FLOAT(form) [WVI_FLOAT] = #form,
#define COMPLEX(form) [WVI_COMPLEX] = #form,
#define OP(NAME, name, arity, operands, result, effort, inputs, forms)                                       \
  [WVI_OP_##NAME] = {#name, arity, WVI_##operands, WVI_RESULT_##result, effort, inputs, {forms}},

const wvi_op_info wvi_ops[WVI_OP_COUNT] = {
#include "backend/kernel/elementwise.def"
    [WVI_OP_WHERE] = {.name = "where", .arity = 3, .effort = 1},
    [WVI_OP_FMA] = {.name = "fma", .arity = 3, .effort = 1},
    [WVI_OP_NAN_TO_NUM] = {.name = "nan_to_num", .arity = 2, .effort = 4, .rounded = true},
    [WVI_OP_UNIT_SCALE] = {.name = "unit_scale", .arity = 1, .effort = 4, .rounded = true},
    [WVI_OP_THREEFRY] = {.name = "threefry", .arity = 2, .effort = 72},
    [WVI_OP_PLAIN_LOG] = {.name = "plain_log", .arity = 1, .effort = 24},
    [WVI_OP_PLAIN_SIN] = {.name = "plain_sin", .arity = 1, .effort = 20},
    [WVI_OP_CAST] = {.name = "cast", .arity = 1, .effort = 1, .rounded = true},
    [WVI_OP_CAST_ODD] = {.name = "cast_odd", .arity = 1, .effort = 8, .rounded = true},
    [WVI_OP_NARROW] = {.name = "narrow", .arity = 1, .effort = 2},
    [WVI_OP_CUMSUM] = {.name = "cumsum", .arity = 1, .effort = 6, .rounded = true},
    [WVI_OP_CUMPROD] = {.name = "cumprod", .arity = 1, .effort = 6, .rounded = true},
    [WVI_OP_CUMMAX] = {.name = "cummax", .arity = 1, .effort = 6, .rounded = true},
    [WVI_OP_CUMMIN] = {.name = "cummin", .arity = 1, .effort = 6, .rounded = true},
    [WVI_OP_CONSTANT] = {.name = "constant"},
    [WVI_OP_INDEX] = {.name = "index", .effort = 1},
    [WVI_OP_LOAD] = {.name = "load", .effort = 1},
    [WVI_OP_GATHER] = {.name = "gather", .arity = 1, .effort = 1},
    [WVI_OP_STORE] = {.name = "store", .arity = 1, .effort = 1},
    [WVI_OP_SUM] = {.name = "sum", .arity = 1, .effort = 1},
    [WVI_OP_PROD] = {.name = "prod", .arity = 1, .effort = 1},
    [WVI_OP_MAX] = {.name = "max", .arity = 1, .effort = 2, .rounded = true},
    [WVI_OP_MIN] = {.name = "min", .arity = 1, .effort = 2, .rounded = true},
    [WVI_OP_ARGMAX] = {.name = "argmax", .arity = 1, .effort = 4, .rounded = true},
    [WVI_OP_ARGMIN] = {.name = "argmin", .arity = 1, .effort = 4, .rounded = true},
    [WVI_OP_SUM_EXP] = {.name = "sum_exp", .arity = 1, .effort = 16, .rounded = true},
    [WVI_OP_COMBINE] = {.name = "combine", .arity = 1, .effort = 1, .rounded = true},
};

wvi_launch wvi_as_if_gathered(const wvi_launch *launch, wvi_operand room[WVI_MAX_OPERANDS]) {
  static const int64_t still[WVI_MAX_RANK];
  const wvi_kernel *kernel = launch->kernel;
  for (int i = 0; i < kernel->operand_count; i++) room[i] = launch->operands[i];
  for (const wvi_step *step = kernel->steps; step < kernel->steps + kernel->step_count; step++) {
    if (step->op != WVI_OP_GATHER) continue;
    room[step->slot] = (wvi_operand){.strides = launch->operands[step->slot].table->result_strides};
    room[step[-1].slot].strides = still;
  }
  wvi_launch gathered = *launch;
  gathered.operands = room;
  return gathered;
}

bool wvi_kernel_scans(const wvi_kernel *kernel) {
  for (int i = 0; kernel->reduced_rank && i < kernel->step_count; i++)
    if (wvi_op_is_scan(kernel->steps[i].op)) return true;
  return false;
}

void wvi_kernel_pass(const wvi_kernel *kernel, int pass, bool needed[WVI_MAX_STEPS]) {
  for (int i = 0; i < kernel->step_count; i++) needed[i] = false;
  for (int i = kernel->step_count - 1; i >= 0; i--) {
    const wvi_step *step = &kernel->steps[i];
    const bool folded_here = wvi_op_is_fold(step->op) && step->stage == pass + 1;
    if (step->op == WVI_OP_STORE) needed[i] = (step->varies & WVI_BY_ELEMENT) && step->stage == pass;
    if (!needed[i] && !folded_here) continue;
    for (int a = 0; a < wvi_ops[step->op].arity; a++)
      if (kernel->steps[step->arg[a]].varies & WVI_BY_ELEMENT) needed[step->arg[a]] = true;
  }
}
