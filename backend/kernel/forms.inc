/* The rows of elementwise.def as scalar functions of one type T: op_add_f32 and so on. See each_type.inc.
 * An op that does not take T has a function too, which nothing calls. */

#define RESULT_SAME T
#define RESULT_REAL R
#define RESULT_BOOLEAN b8

#define FORM(form) out = (__typeof__(out))(form);
#define OP(NAME, name, arity, operands, result, effort, inputs, forms)                                       \
  INLINE RESULT_##result FN(op_##name)(T a __attribute__((unused)), T b __attribute__((unused))) {           \
    RESULT_##result out = {0};                                                                               \
    forms return out;                                                                                        \
  }
#include "backend/kernel/elementwise.def"
#undef OP
#undef FORM
