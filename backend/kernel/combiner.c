#include "backend/kernel/combiner.h"

#include <math.h>
#include <string.h>

_Static_assert(sizeof(wvi_combiner) == sizeof(wvi_step), "a kernel counts a combiner's head as one step");

wv_dtype wvi_constant_type(const wvi_combiner *c, int constant) {
  if (constant < c->parts) return wvi_part_type(c, constant);
  const wvi_step *step = c->steps;
  while (step->op != WVI_OP_CONSTANT || step->slot != constant) step++;
  return (wv_dtype)step->type;
}

int wvi_combiner_words(const wvi_combiner *c) {
  int words = c->constant_count;
  for (int i = 0; i < c->constant_count; i++) words += wvi_constant_type(c, i) == WV_COMPLEX128;
  return words;
}

int wvi_combiner_effort(const wvi_combiner *c) {
  int effort = 0;
  for (int i = 2 * c->parts; i < c->step_count; i++) effort += wvi_ops[c->steps[i].op].effort;
  return effort;
}

wvi_scalar wvi_identity_of(wvi_op op, wv_dtype dtype) {
  if (op == WVI_OP_ADD || op == WVI_OP_MULTIPLY || dtype == WV_BOOL)
    return wvi_scalar_cast((wvi_scalar){.i64 = op == WVI_OP_MULTIPLY || op == WVI_OP_MINIMUM}, WV_INT64,
                           dtype);
  /* A cast to an integer saturates. */
  const double end = op == WVI_OP_MAXIMUM ? -INFINITY : INFINITY;
  return wvi_scalar_cast((wvi_scalar){.c128 = {end, end}}, WV_COMPLEX128, dtype);
}

wvi_op wvi_primitive_of(const wvi_folding *folding, int part) {
  const wvi_combiner *c = wvi_combiner_of(folding);
  const wvi_step *step = &c->steps[c->result[part]];
  const wvi_op op = (wvi_op)step->op;
  if (op != WVI_OP_ADD && op != WVI_OP_MULTIPLY && op != WVI_OP_MAXIMUM && op != WVI_OP_MINIMUM)
    return WVI_OP_COMBINE;
  const int later = c->parts + part;
  const bool alone =
      (step->arg[0] == part && step->arg[1] == later) || (step->arg[0] == later && step->arg[1] == part);
  const wvi_scalar identity = wvi_identity_of(op, wvi_part_type(c, part));
  return alone && !memcmp(identity.words, folding->constants[part].words, sizeof identity.words)
             ? op
             : WVI_OP_COMBINE;
}

const wvi_combiner *wvi_next_combiner(const wvi_kernel *kernel, const wvi_combiner *after) {
  const wvi_step *first = kernel->steps + kernel->step_count,
                 *at = after ? after->steps + after->step_count : first;
  return at < first + kernel->combiner_room ? (const wvi_combiner *)at : NULL;
}

const wvi_combiner *wvi_step_combiner(const wvi_kernel *kernel, const wvi_step *step,
                                      int *out_first_constant) {
  const wvi_combiner *c = (const wvi_combiner *)(kernel->steps + kernel->step_count);
  int first = kernel->constant_count;
  for (int i = 0; i < step->slot; i++, c = (const wvi_combiner *)(c->steps + c->step_count))
    first += c->constant_count;
  if (out_first_constant) *out_first_constant = first;
  return c;
}
