/* The expression of one scalar step. */
#include "backend/rocm/write/writer.h"

wvi_expression wvi_step_expression(const wvi_writer *w, int index, const wvi_expression *args) {
  const wvi_step *step = &w->kernel->steps[index];
  if (step->op == WVI_OP_CONSTANT)
    return wvi_format("get_%s(args.constants + %d, 0)", wvi_compute_type(step->type),
                      wvi_constant_place(w->kernel, step));
  if (wvi_op_has_operand(step->op)) return wvi_operand_element(w, index);
  return wvi_elementwise_expression(w->kernel->steps, step, args);
}
