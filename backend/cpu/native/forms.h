/* How a native loop computes each elementwise step, with the bits of the step's ready-made loop. */
#ifndef WEAVE_CPU_NATIVE_FORMS_H
#define WEAVE_CPU_NATIVE_FORMS_H

#include "backend/kernel/kernel.h"

/* The type that selects a step's form: that of its first argument, or of the choices of a `where`. */
static inline wv_dtype wvi_form_type(const wvi_step *steps, const wvi_step *step) {
  return (wv_dtype)steps[step->arg[step->op == WVI_OP_WHERE]].type;
}

/* An expression in the vectors a, b and c, where T is that type and a bool is a mask; or NULL. */
const char *wvi_vector_form(const wvi_step *steps, const wvi_step *step);

/* Whether a step has that form, or else a short scalar one that the compiler can vectorise. */
bool wvi_has_native_form(const wvi_step *steps, const wvi_step *step);

/* Whether a real step's scalar form, as a GPU has it, gives those bits too. */
bool wvi_has_exact_scalar_form(const wvi_step *steps, const wvi_step *step);

/* Roughly how long a step takes to compile, in steps of plain arithmetic. */
int wvi_compile_effort(const wvi_step *steps, const wvi_step *step);

#endif
