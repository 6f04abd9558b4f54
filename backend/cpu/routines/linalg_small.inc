/* The loop over small matrices of one type T. */
#include "backend/routines/small_number.inc"

#include "backend/routines/small_solve.inc"

#include "backend/routines/small_orthogonal.inc"

MATRIX_FUNCTION bool FN(run_sized)(const wvi_linalg_problem *problem, int op, int m, int n, span s) {
  const wvi_linalg_problem p = *problem; /* which no store can then change */
  T w[MOST_WORK] = {0};
  int sound = 1;
  for (i64 at = s.first; at < s.end; at++)
    sound &= FN(small_matrix)(&p, at, op, m, n, p.columns != 0, w, s.first_column, s.end_column);
  return sound;
}

/* The commonest sizes of the cheapest ops get their loops unrolled. */
static bool FN(run)(const wvi_linalg_problem *p, span s) {
#if !IS_COMPLEX
  const i64 size = p->m == p->n ? p->m : 0;
#define UNROLLED(op_, size_)                                                                                 \
  if (p->op == (op_) && size == (size_)) return FN(run_sized)(p, op_, size_, size_, s)
  UNROLLED(WVI_SOLVE, 2);
  UNROLLED(WVI_SOLVE, 3);
  UNROLLED(WVI_SOLVE, 4);
  UNROLLED(WVI_LU, 2);
  UNROLLED(WVI_LU, 3);
  UNROLLED(WVI_LU, 4);
#undef UNROLLED
#endif
  return FN(run_sized)(p, (int)p->op, (int)p->m, (int)p->n, s);
}

#undef T
#undef IS_COMPLEX
