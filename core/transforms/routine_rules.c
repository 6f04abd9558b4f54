/* The rules of the routines. */
#include "core/transforms/rules.h"

bool wvi_routine_chooses(const wv_array *node, int which) { return node->op == WVI_GATHER && which == 1; }

wv_array *wvi_routine_rule(const wvi_pullback *p, int which) {
  (void)which;
  return wvi_no_rule(p->call, p->out->detail->name);
}
