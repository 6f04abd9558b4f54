/* Any op on values of one type T. See evaluate.c. */
static wvi_scalar FN(evaluate)(wvi_op op, wvi_scalar a, wvi_scalar b) {
  wvi_scalar out = {{0, 0}};
  T x, y;
  memcpy(&x, &a, sizeof x);
  memcpy(&y, &b, sizeof y);
  switch (op) {
#include "backend/kernel/elementwise.def"
  default: break;
  }
  return out;
}

#undef T
