/* Factorisations, solvers, and kernels over all pairs. */
#include "classic.h"
#include "notation.h"

void lu_step(wv_scope *s, wv_array **state, int k) {
  wv_array *a = state[0];
  CHANGE(a, DIV, AT(a, "%d, %d", k, k), "%d:, %d", k + 1, k);
  CHANGE(a, SUB, wv_outer(s, AT(a, "%d:, %d", k + 1, k), AT(a, "%d, %d:", k, k + 1)), "%d:, %d:", k + 1,
         k + 1);
  state[0] = a;
}

static wv_array *swapped(wv_scope *s, wv_array *a, int i, int j) {
  wv_array *row = AT(a, "%d", i);
  SET(a, AT(a, "%d", j), "%d", i);
  return SET(a, row, "%d", j);
}

/* Solves a x = b, with partial pivoting. */
void gauss_jordan_step(wv_scope *s, wv_array **state, int k) {
  double below = 0;
  wv_item(wv_argmax(s, wv_abs(s, AT(state[0], "%d:, %d", k, k)), 0, false), &below);
  wv_array *a = swapped(s, state[0], k, k + (int)below), *b = swapped(s, state[1], k, k + (int)below);
  CHANGE(b, DIV, AT(a, "%d, %d", k, k), "%d", k);
  CHANGE(a, DIV, AT(a, "%d, %d", k, k), "%d", k);
  wv_array *factors = AT(a, ":, %d", k);
  SET(factors, 0, "%d", k);
  state[1] = SUB(b, MUL(factors, AT(b, "%d", k)));
  state[0] = SUB(a, wv_outer(s, factors, AT(a, "%d", k)));
}

/* By columns, in the lower triangle. */
void cholesky_step(wv_scope *s, wv_array **state, int k) {
  wv_array *a = state[0];
  CHANGE(a, SUB, DOT(AT(a, "%d:, :%d", k, k), AT(a, "%d, :%d", k, k)), "%d:, %d", k, k);
  CHANGE(a, DIV, wv_sqrt(s, AT(a, "%d, %d", k, k)), "%d:, %d", k, k);
  state[0] = a;
}

/* The modified process, which turns a into Q. */
void gram_schmidt_step(wv_scope *s, wv_array **state, int k) {
  wv_array *a = state[0], *r = state[1], *column = AT(a, ":, %d", k);
  SET(r, wv_sqrt(s, DOT(column, column)), "%d, %d", k, k);
  CHANGE(a, DIV, AT(r, "%d, %d", k, k), ":, %d", k);
  SET(r, DOT(AT(a, ":, %d", k), AT(a, ":, %d:", k + 1)), "%d, %d:", k, k + 1);
  CHANGE(a, SUB, wv_outer(s, AT(a, ":, %d", k), AT(r, "%d, %d:", k, k + 1)), ":, %d:", k + 1);
  state[0] = a, state[1] = r;
}

void triangular_solve_step(wv_scope *s, wv_array **state, int k) {
  wv_array *l = state[0], *x = state[1];
  SET(state[1], DIV(SUB(AT(x, "%d", k), DOT(AT(l, "%d, :%d", k, k), AT(x, ":%d", k))), AT(l, "%d, %d", k, k)),
      "%d", k);
}

/* Levinson and Durbin's recursion for the Yule-Walker equations. */
void durbin_step(wv_scope *s, wv_array **state, int k) {
  wv_array *r = state[0], *y = state[1], *error = state[2], *reversed = AT(AT(y, ":%d", k), "::-1");
  wv_array *alpha = DIV(wv_negative(s, ADD(AT(r, "%d", k), DOT(AT(r, ":%d", k), reversed))), error);
  CHANGE(y, ADD, MUL(alpha, reversed), ":%d", k);
  SET(y, alpha, "%d", k);
  state[1] = y, state[2] = MUL(error, SUB(1, MUL(alpha, alpha)));
}

void covariance_step(wv_scope *s, wv_array **state, int k) {
  (void)k;
  wv_array *centred = SUB(state[0], wv_mean(s, state[0], WV_DIMS(0), false));
  state[1] = DIV(DOT(TRANSPOSE(centred), centred), wv_dim(centred, 0) - 1);
}

/* An update of rank two, and a product with each side of the result. */
void gemver_step(wv_scope *s, wv_array **state, int k) {
  (void)k;
  wv_array *a = ADD(state[0], ADD(wv_outer(s, state[1], state[2]), wv_outer(s, state[3], state[4])));
  state[5] = MUL(1.5, DOT(a, ADD(MUL(1.2, DOT(state[5], a)), state[1])));
  state[0] = a;
}

void floyd_warshall_step(wv_scope *s, wv_array **state, int k) {
  wv_array *path = state[0];
  state[0] = wv_minimum(s, path, ADD(AT(path, ":, %d, None", k), AT(path, "%d", k)));
}

/* Softened gravity, by the symplectic Euler method. */
void nbody_step(wv_scope *s, wv_array **state, int k) {
  (void)k;
  wv_array *position = state[0], *mass = state[2], *gap = SUB(AT(position, "None"), AT(position, ":, None"));
  wv_array *squared = ADD(wv_sum(s, MUL(gap, gap), WV_DIMS(2), false), 0.01);
  wv_array *pull = DIV(mass, MUL(squared, wv_sqrt(s, squared)));
  state[1] = ADD(state[1], MUL(0.001, wv_sum(s, MUL(gap, AT(pull, "..., None")), WV_DIMS(1), false)));
  state[0] = ADD(position, MUL(0.001, state[1]));
}

/* Counts the steps for which each point stays within a radius of 2. */
void mandelbrot_step(wv_scope *s, wv_array **state, int k) {
  (void)k;
  wv_array *x = state[0], *y = state[1];
  wv_array *line = wv_linspace(s, -1.3, 1.3, wv_dim(x, 0), WV_FLOAT64);
  wv_array *inside = wv_less(s, ADD(MUL(x, x), MUL(y, y)), 4);
  state[0] = wv_where(s, inside, ADD(SUB(MUL(x, x), MUL(y, y)), SUB(line, 0.7)), x);
  state[1] = wv_where(s, inside, ADD(MUL(MUL(2, x), y), AT(line, ":, None")), y);
  state[2] = ADD(state[2], inside);
}
