/* An unrolled loop is plain scalar C, which the compiler vectorises. v<i> is step i, and p<n> cursor n. */
#include "backend/codegen/scalars.h"
#include "backend/cpu/native/source.h"

static bool is_hoisted(const wvi_loop_description *loop, int i) {
  return loop->steps[i].op == WVI_OP_LOAD && !loop->spots[i].stride;
}

static wvi_expression expression_of(const wvi_loop_description *loop, const wvi_step *step, bool fuses) {
  wvi_expression args[3];
  for (int a = 0; a < 3; a++) args[a] = wvi_format("v%d", step->arg[a]);
  if (step->op == WVI_OP_NARROW) {
    const char *half = wvi_storage_type(step->stored);
    return wvi_format("f32_of_%s(%s_of_f32(%s))", half, half, args[0].s);
  }
  if ((step->op == WVI_OP_MAXIMUM || step->op == WVI_OP_MINIMUM) && wvi_is_inexact(step->type))
    return wvi_format("EXTREME(%s, %c, %s)", args[0].s, step->op == WVI_OP_MAXIMUM ? '>' : '<', args[1].s);
  if (step->op == WVI_OP_FMA && !fuses) return wvi_format("%s * %s + %s", args[0].s, args[1].s, args[2].s);
  const wvi_expression plain = wvi_elementwise_expression(loop->steps, step, args);
  const bool multiplies = step->op == WVI_OP_MULTIPLY || step->op == WVI_OP_SQUARE;
  return multiplies && wvi_is_inexact(step->type) ? wvi_format("UNFUSED(%s)", plain.s) : plain;
}

static void write_step(wvi_text *text, const wvi_loop_description *loop, int i, bool fuses) {
  const wvi_step *step = &loop->steps[i];
  const char *type = wvi_compute_type(step->type);
  const bool converts = step->stored == WV_BFLOAT16;
  const wvi_spot spot = loop->spots[i];
  const wvi_expression place =
      wvi_format("p%d + %s * %d + %d", step->slot, spot.stride ? "x" : "0", spot.stride, spot.offset);
  if (step->op == WVI_OP_INDEX)
    wvi_line(text, "const i64 v%d = (i64)%s;", i, place.s);
  else if (spot.run)
    wvi_line(text, "const char *v%d = %s;", i, place.s);
  else if (step->op == WVI_OP_STORE && loop->spots[step->arg[0]].run)
    wvi_line(text, "copy_run(%s, v%d, %d);", place.s, step->arg[0], loop->spots[step->arg[0]].run);
  else if (step->op == WVI_OP_LOAD)
    wvi_line(text, "const %s v%d = %s(*(const %s *)(%s));", type, i, converts ? "f32_of_bf16" : "",
             converts ? "u16" : type, place.s);
  else if (step->op == WVI_OP_STORE)
    wvi_line(text, "*(%s *)(%s) = %s(v%d);", converts ? "u16" : type, place.s, converts ? "bf16_of_f32" : "",
             step->arg[0]);
  else
    wvi_line(text, "const %s v%d = %s;", type, i, expression_of(loop, step, fuses).s);
}

void wvi_write_unrolled_body(wvi_text *text, size_t vector_bytes, const wvi_loop_description *loop) {
  const bool fuses = vector_bytes > 16;
  wvi_line(text, "for (ptrdiff_t y = 0; y < (ptrdiff_t)height; y++) {");
  for (int n = 0; n < loop->operand_count; n++)
    wvi_line(text, "char *const p%d = (char *)((ptrdiff_t)views[%d].data + y * views[%d].pitch);", n, n, n);
  for (int i = 0; i < loop->step_count; i++)
    if (is_hoisted(loop, i)) write_step(text, loop, i, fuses);
  wvi_line(text, "INDEPENDENT for (ptrdiff_t x = 0; x < (ptrdiff_t)width; x++) {");
  for (int i = 0; i < loop->step_count; i++)
    if (!is_hoisted(loop, i)) write_step(text, loop, i, fuses);
  wvi_line(text, "}\n}");
}
