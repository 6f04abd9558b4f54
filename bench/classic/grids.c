/* Stencils, sweeps and solvers on grids. */
#include "classic.h"
#include "notation.h"

#define INNER "1:-1, 1:-1"

static wv_array *neighbours(wv_scope *s, wv_array *u) {
  return ADD(ADD(ADD(AT(u, ":-2, 1:-1"), AT(u, "2:, 1:-1")), AT(u, "1:-1, :-2")), AT(u, "1:-1, 2:"));
}

static wv_array *laplacian(wv_scope *s, wv_array *u) { return SUB(neighbours(s, u), MUL(4, AT(u, INNER))); }

void jacobi_1d_step(wv_scope *s, wv_array **state, int k) {
  (void)k;
  for (int from = 0; from < 2; from++) {
    wv_array *u = state[from];
    SET(state[1 - from], DIV(ADD(ADD(AT(u, ":-2"), AT(u, "1:-1")), AT(u, "2:")), 3), "1:-1");
  }
}

void jacobi_2d_step(wv_scope *s, wv_array **state, int k) {
  (void)k;
  for (int from = 0; from < 2; from++)
    SET(state[1 - from], MUL(0.2, ADD(neighbours(s, state[from]), AT(state[from], INNER))), INNER);
}

void heat_3d_step(wv_scope *s, wv_array **state, int k) {
  (void)k;
  for (int from = 0; from < 2; from++) {
    wv_array *u = state[from], *middle = AT(u, "1:-1, 1:-1, 1:-1");
    wv_array *x = ADD(AT(u, ":-2, 1:-1, 1:-1"), AT(u, "2:, 1:-1, 1:-1"));
    wv_array *y = ADD(AT(u, "1:-1, :-2, 1:-1"), AT(u, "1:-1, 2:, 1:-1"));
    wv_array *z = ADD(AT(u, "1:-1, 1:-1, :-2"), AT(u, "1:-1, 1:-1, 2:"));
    SET(state[1 - from], ADD(middle, MUL(0.125, SUB(ADD(ADD(x, y), z), MUL(6, middle)))), "1:-1, 1:-1, 1:-1");
  }
}

/* Gauss-Seidel in place: the cells of one colour, then those of the other. */
void red_black_step(wv_scope *s, wv_array **state, int k) {
  (void)k;
  static const int corners[4][2] = {{1, 1}, {2, 2}, {1, 2}, {2, 1}};
  for (int corner = 0; corner < 4; corner++) {
    const int i = corners[corner][0], j = corners[corner][1];
    wv_array *u = state[0];
    wv_array *vertical = ADD(AT(u, "%d:-2:2, %d:-1:2", i - 1, j), AT(u, "%d::2, %d:-1:2", i + 1, j));
    wv_array *horizontal = ADD(AT(u, "%d:-1:2, %d:-2:2", i, j - 1), AT(u, "%d:-1:2, %d::2", i, j + 1));
    SET(state[0], MUL(0.25, ADD(vertical, horizontal)), "%d:-1:2, %d:-1:2", i, j);
  }
}

/* Yee's scheme for Maxwell's equations, with a source along one edge. */
void fdtd_2d_step(wv_scope *s, wv_array **state, int k) {
  wv_array *ex = state[0], *ey = state[1], *hz = state[2];
  SET(ey, k, "0");
  CHANGE(ey, SUB, MUL(0.5, SUB(AT(hz, "1:"), AT(hz, ":-1"))), "1:");
  CHANGE(ex, SUB, MUL(0.5, SUB(AT(hz, ":, 1:"), AT(hz, ":, :-1"))), ":, 1:");
  wv_array *curl =
      SUB(ADD(SUB(AT(ex, ":-1, 1:"), AT(ex, ":-1, :-1")), AT(ey, "1:, :-1")), AT(ey, ":-1, :-1"));
  CHANGE(hz, SUB, MUL(0.7, curl), ":-1, :-1");
  state[0] = ex, state[1] = ey, state[2] = hz;
}

static wv_array *limited(wv_scope *s, wv_array *flux, wv_array *slope) {
  return wv_where(s, wv_greater(s, MUL(flux, slope), 0), 0, flux);
}

/* Diffusion of the fourth order, as in weather models: a flux that would go uphill is dropped. */
void limited_diffusion_step(wv_scope *s, wv_array **state, int k) {
  (void)k;
  wv_array *u = state[0], *l = laplacian(s, u);
  wv_array *down =
      limited(s, SUB(AT(l, ":-1, 1:-1"), AT(l, "1:, 1:-1")), SUB(AT(u, "1:-2, 2:-2"), AT(u, "2:-1, 2:-2")));
  wv_array *right =
      limited(s, SUB(AT(l, "1:-1, :-1"), AT(l, "1:-1, 1:")), SUB(AT(u, "2:-2, 1:-2"), AT(u, "2:-2, 2:-1")));
  wv_array *net = SUB(ADD(SUB(AT(down, "1:"), AT(down, ":-1")), AT(right, ":, 1:")), AT(right, ":, :-1"));
  CHANGE(state[0], ADD, MUL(0.02, net), "2:-2, 2:-2");
}

/* Half a step of Peaceman and Rachford: explicit along the rows, and Thomas's algorithm down the columns. */
static wv_array *implicit_columns(wv_scope *s, wv_array *u) {
  const int n = (int)wv_dim(u, 0);
  wv_array *p = wv_zeros_like(s, u), *q = u, *v = u;
  for (int i = 1; i < n - 1; i++) {
    wv_array *right =
        ADD(MUL(0.4, ADD(AT(u, "%d, :-2", i), AT(u, "%d, 2:", i))), MUL(0.2, AT(u, "%d, 1:-1", i)));
    wv_array *pivot = SUB(1.8, MUL(0.4, AT(p, "%d, 1:-1", i - 1)));
    SET(p, DIV(0.4, pivot), "%d, 1:-1", i);
    SET(q, DIV(ADD(right, MUL(0.4, AT(q, "%d, 1:-1", i - 1))), pivot), "%d, 1:-1", i);
  }
  for (int i = n - 2; i > 0; i--)
    SET(v, ADD(MUL(AT(p, "%d, 1:-1", i), AT(v, "%d, 1:-1", i + 1)), AT(q, "%d, 1:-1", i)), "%d, 1:-1", i);
  return v;
}

void adi_step(wv_scope *s, wv_array **state, int k) {
  (void)k;
  state[0] = TRANSPOSE(implicit_columns(s, TRANSPOSE(implicit_columns(s, state[0]))));
}

/* Smooths a picture with a recursive filter of the second order, to the right and then downwards. */
void recursive_filter_step(wv_scope *s, wv_array **state, int k) {
  (void)k;
  const int n = (int)wv_dim(state[0], 0);
  wv_array *y = state[0];
  for (int j = 2; j < n; j++)
    SET(y,
        SUB(ADD(MUL(0.36, AT(y, ":, %d", j)), MUL(0.8, AT(y, ":, %d", j - 1))),
            MUL(0.16, AT(y, ":, %d", j - 2))),
        ":, %d", j);
  for (int i = 2; i < n; i++)
    SET(y, SUB(ADD(MUL(0.36, AT(y, "%d", i)), MUL(0.8, AT(y, "%d", i - 1))), MUL(0.16, AT(y, "%d", i - 2))),
        "%d", i);
  state[0] = y;
}

static wv_array *along_x(wv_scope *s, wv_array *u) {
  return MUL(0.5, SUB(AT(u, "1:-1, 2:"), AT(u, "1:-1, :-2")));
}
static wv_array *along_y(wv_scope *s, wv_array *u) {
  return MUL(0.5, SUB(AT(u, "2:, 1:-1"), AT(u, ":-2, 1:-1")));
}

/* The inner cells of a component w of the velocity (u, v), a step later. */
static wv_array *moved(wv_scope *s, wv_array *w, wv_array *u, wv_array *v, wv_array *push) {
  wv_array *carried = ADD(MUL(AT(u, INNER), along_x(s, w)), MUL(AT(v, INNER), along_y(s, w)));
  return ADD(SUB(SUB(AT(w, INNER), carried), push), MUL(0.1, laplacian(s, w)));
}

/* Incompressible flow under a moving lid, in units of a cell and a step. */
void cavity_step(wv_scope *s, wv_array **state, int k) {
  (void)k;
  wv_array *u = state[0], *v = state[1], *p = state[2], *ux = along_x(s, u), *vy = along_y(s, v);
  wv_array *source =
      SUB(SUB(SUB(ADD(ux, vy), MUL(ux, ux)), MUL(2, MUL(along_y(s, u), along_x(s, v)))), MUL(vy, vy));
  for (int sweep = 0; sweep < 20; sweep++) {
    SET(p, MUL(0.25, SUB(neighbours(s, p), source)), INNER);
    SET(p, AT(p, ":, -2"), ":, -1");
    SET(p, AT(p, ":, 1"), ":, 0");
    SET(p, AT(p, "1"), "0");
  }
  SET(state[0], moved(s, u, u, v, along_x(s, p)), INNER);
  SET(state[1], moved(s, v, u, v, along_y(s, p)), INNER);
  SET(state[0], 0.1, "-1");
  state[2] = p;
}

/* Poisson's equation, with no matrix. Each step reads the residual, to see whether it is done. */
void conjugate_gradients_step(wv_scope *s, wv_array **state, int k) {
  (void)k;
  wv_array *x = state[0], *r = state[1], *p = state[2], *rho = SUM(MUL(r, r));
  double residual = 0;
  if (wv_item(rho, &residual) == WV_OK && residual < 1e-20) return;
  p = ADD(r, MUL(DIV(rho, state[3]), p));
  wv_array *q = wv_negative(s, laplacian(s, wv_pad(s, p, WV_DIMS(1, 1), WV_DIMS(1, 1), 0)));
  wv_array *alpha = DIV(rho, SUM(MUL(p, q)));
  state[0] = ADD(x, MUL(alpha, p)), state[1] = SUB(r, MUL(alpha, q)), state[2] = p, state[3] = rho;
}
