/* The expression of one scalar step. */
#include "backend/rocm/write/writer.h"

/* The function for a step that a card has a quicker way to compute, or NULL. */
static const char *card_function(const wvi_step *steps, const wvi_step *step) {
  if (step->op == WVI_OP_RSQRT && step->type == WV_FLOAT64) return "math_f64(rsqrt)";
  if (step->type != WV_FLOAT32 || wvi_quick_form(step)) return NULL;
  switch (step->op) {
  case WVI_OP_RSQRT: return "math_f32(rsqrt)";
  case WVI_OP_DIVIDE: return steps[step->arg[0]].op == WVI_OP_CONSTANT ? NULL : "rounded_divide";
  case WVI_OP_MAXIMUM: return "max_or_nan";
  case WVI_OP_MINIMUM: return "min_or_nan";
  default: return NULL;
  }
}

wvi_expression wvi_step_expression(const wvi_writer *w, int index, const wvi_expression *args) {
  const wvi_step *step = &w->kernel->steps[index];
  if (step->op == WVI_OP_CONSTANT)
    return wvi_format("get_%s(args.constants + %d, 0)", wvi_compute_type(step->type),
                      wvi_constant_place(w->kernel, step));
  if (wvi_op_has_operand(step->op)) return wvi_operand_element(w, index);
  const char *function = card_function(w->kernel->steps, step);
  if (function && wvi_ops[step->op].arity == 1) return wvi_format("%s(%s)", function, args[0].s);
  if (function) return wvi_format("%s(%s, %s)", function, args[0].s, args[1].s);
  return wvi_elementwise_expression(w->kernel->steps, step, args);
}
