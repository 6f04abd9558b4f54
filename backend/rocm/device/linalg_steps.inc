/* What a library's factorisation needs before and after it. `step` is a wvi_linalg_step, and has `items`
 * items of work. The matrices at `a` are column-major. */

enum { SCREEN, CHECK_DIAGONAL, EXCUSE_NAN, CHECK_INFO, ORDER_ROWS };

typedef struct {
  wvi_linalg_problem p;
  T *a;
  i32 *numbers;
  i64 pitch, stride, step, items, grid;
} arguments;

/* The library gets a zero in place of what it might never finish with. */
INLINE void screen(const arguments *args, i64 item) {
  const wvi_linalg_problem *p = &args->p;
  if (FN(isfinite)(args->a[item])) return;
  args->a[item] = FN(number)(0);
  if (p->op == WVI_SVD || item % p->m >= item / p->m % p->n) *p->fault = 1;
}

INLINE void check_diagonal(const arguments *args, i64 item) {
  const wvi_linalg_problem *p = &args->p;
  const T element = args->a[item / p->n * args->stride + item % p->n * (args->pitch + 1)];
  if (p->op == WVI_CHOLESKY ? !(FN(re)(element) > 0) : FN(is_zero)(element)) *p->fault = 1;
}

/* A library may choose a zero for its pivot over a NaN. That matrix is not singular: its NaN spreads. */
INLINE void excuse_nan(const arguments *args, i64 item) {
  const wvi_linalg_problem *p = &args->p;
  const i64 at = item / p->m;
  if (!args->numbers[at]) return;
  for (i64 j = 0; j < p->n; j++) {
    const R weight =
        FN(weight)(((const T *)p->a.data)[at * p->a.matrix + item % p->m * p->a.row + j * p->a.column]);
    if (weight != weight) args->numbers[at] = 0;
  }
}

/* Follows one row back through the swaps that the pivots stand for. */
INLINE void order_rows(const arguments *args, i64 item) {
  const wvi_linalg_problem *p = &args->p;
  const i64 at = item / p->m;
  const i32 m = (i32)p->m, swaps = (i32)(p->m < p->n ? p->m : p->n), own = (i32)(item - at * p->m);
  const i32 *pivots = args->numbers + at * swaps;
  i32 row = own, sign = 1;
  for (i32 k = swaps - 1; k >= 0; k--) {
    const i32 given = pivots[k] - 1, pivot = given > k && given < m ? given : k;
    row = row == k ? pivot : row == pivot ? k : row;
    sign = pivot == k ? sign : -sign;
  }
  ((i32 *)p->out[1])[item] = row;
  if (own == 0) ((i32 *)p->out[2])[at] = sign;
}

INLINE void run_thread(const arguments *args) {
  for (i64 item = (i64)grid_rank(THREADS); item < args->items; item += args->grid * THREADS) {
    if (args->step == SCREEN) screen(args, item);
    if (args->step == CHECK_DIAGONAL) check_diagonal(args, item);
    if (args->step == EXCUSE_NAN) excuse_nan(args, item);
    if (args->step == CHECK_INFO && args->numbers[item]) *args->p.fault = 1;
    if (args->step == ORDER_ROWS) order_rows(args, item);
  }
}
