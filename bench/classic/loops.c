/* Each kernel's step in plain loops: what --check compares with. */
#include <math.h>
#include <string.h>

#include "classic.h"

enum { N = CLASSIC_CHECK_SIZE, CELLS = N * N };

#define FOR(i, from, to) for (int i = (from); i < (to); i++)

/* Each cell c of a grid that is at least `margin` from the edge. */
#define INSIDE(c, margin) FOR(row, margin, n - (margin)) FOR(c, row *n + (margin), row * n + n - (margin))

static double neighbours(const double *u, int n, int c) { return u[c - n] + u[c + n] + u[c - 1] + u[c + 1]; }
static double laplacian(const double *u, int n, int c) { return neighbours(u, n, c) - 4 * u[c]; }
static double slope(const double *u, int stride, int c) { return (u[c + stride] - u[c - stride]) / 2; }
static void copy(double *to, const double *from, int count) { memcpy(to, from, (size_t)count * sizeof *to); }

static double dot(const double *a, int a_stride, const double *b, int b_stride, int count) {
  double sum = 0;
  for (ptrdiff_t i = 0; i < count; i++) sum += a[i * a_stride] * b[i * b_stride];
  return sum;
}

static void swap(double *a, int i, int j) {
  const double old = a[i];
  a[i] = a[j], a[j] = old;
}

void jacobi_1d_loops(double **a, int n, int k) {
  (void)k;
  FOR(from, 0, 2) FOR(i, 1, n - 1) a[1 - from][i] = (a[from][i - 1] + a[from][i] + a[from][i + 1]) / 3;
}

void jacobi_2d_loops(double **a, int n, int k) {
  (void)k;
  FOR(from, 0, 2) INSIDE(c, 1) a[1 - from][c] = (neighbours(a[from], n, c) + a[from][c]) / 5;
}

void heat_3d_loops(double **a, int n, int k) {
  (void)k;
  FOR(from, 0, 2) FOR(plane, 1, n - 1) INSIDE(cell, 1) {
    const double *u = a[from];
    const int c = plane * n * n + cell;
    a[1 - from][c] = u[c] + (neighbours(u, n, c) + u[c - n * n] + u[c + n * n] - 6 * u[c]) / 8;
  }
}

void red_black_loops(double **a, int n, int k) {
  (void)k;
  FOR(colour, 0, 2) INSIDE(c, 1) if ((c / n + c % n) % 2 == colour) a[0][c] = neighbours(a[0], n, c) / 4;
}

void fdtd_2d_loops(double **a, int n, int k) {
  double *ex = a[0], *ey = a[1], *hz = a[2];
  FOR(c, 0, n * n) {
    ey[c] = c < n ? k : ey[c] - (hz[c] - hz[c - n]) / 2;
    if (c % n) ex[c] -= (hz[c] - hz[c - 1]) / 2;
  }
  FOR(c, 0, n * n - n) if ((c + 1) % n) hz[c] -= 0.7 * (ex[c + 1] - ex[c] + ey[c + n] - ey[c]);
}

static double flux(const double *u, int n, int from, int to) {
  const double full = laplacian(u, n, from) - laplacian(u, n, to);
  return full * (u[from] - u[to]) > 0 ? 0 : full;
}

void limited_diffusion_loops(double **a, int n, int k) {
  (void)k;
  double u[CELLS];
  copy(u, a[0], n * n);
  INSIDE(c, 2) {
    a[0][c] +=
        0.02 * (flux(u, n, c, c + n) - flux(u, n, c - n, c) + flux(u, n, c, c + 1) - flux(u, n, c - 1, c));
  }
}

/* Finds each implicit half step by iteration, which shares nothing with Thomas's algorithm. */
void adi_loops(double **a, int n, int k) {
  (void)k;
  double *v = a[0], u[CELLS];
  FOR(half, 0, 2) {
    const int along = half ? 1 : n, across = half ? n : 1;
    copy(u, v, n * n);
    FOR(sweep, 0, 50) INSIDE(c, 1) {
      v[c] = (0.2 * u[c] + 0.4 * (u[c - across] + u[c + across] + v[c - along] + v[c + along])) / 1.8;
    }
  }
}

void recursive_filter_loops(double **a, int n, int k) {
  (void)k;
  double *y = a[0];
  FOR(c, 0, n * n) if (c % n >= 2) y[c] = 0.36 * y[c] + 0.8 * y[c - 1] - 0.16 * y[c - 2];
  FOR(c, 2 * n, n * n) y[c] = 0.36 * y[c] + 0.8 * y[c - n] - 0.16 * y[c - 2 * n];
}

void cavity_loops(double **a, int n, int k) {
  (void)k;
  double u[CELLS], v[CELLS], old[CELLS], *p = a[2];
  copy(u, a[0], n * n), copy(v, a[1], n * n);
  FOR(sweep, 0, 20) {
    copy(old, p, n * n);
    INSIDE(c, 1) {
      const double ux = slope(u, 1, c), vy = slope(v, n, c);
      p[c] =
          (neighbours(old, n, c) - (ux + vy - ux * ux - 2 * slope(u, n, c) * slope(v, 1, c) - vy * vy)) / 4;
    }
    for (int c = 0; c < n * n; c += n) p[c] = p[c + 1], p[c + n - 1] = p[c + n - 2];
    copy(p, p + n, n);
  }
  INSIDE(c, 1) {
    a[0][c] += 0.1 * laplacian(u, n, c) - u[c] * slope(u, 1, c) - v[c] * slope(u, n, c) - slope(p, 1, c);
    a[1][c] += 0.1 * laplacian(v, n, c) - u[c] * slope(v, 1, c) - v[c] * slope(v, n, c) - slope(p, n, c);
  }
  FOR(c, n * n - n, n * n) a[0][c] = 0.1;
}

void conjugate_gradients_loops(double **a, int n, int k) {
  (void)k;
  double *x = a[0], *r = a[1], *p = a[2], q[CELLS];
  const double rho = dot(r, 1, r, 1, n * n);
  FOR(c, 0, n * n) p[c] = r[c] + rho / *a[3] * p[c];
  FOR(c, 0, n * n) {
    q[c] = 4 * p[c] - (c % n ? p[c - 1] : 0) - ((c + 1) % n ? p[c + 1] : 0) - (c >= n ? p[c - n] : 0) -
           (c + n < n * n ? p[c + n] : 0);
  }
  const double alpha = rho / dot(p, 1, q, 1, n * n);
  FOR(c, 0, n * n) x[c] += alpha * p[c], r[c] -= alpha * q[c];
  *a[3] = rho;
}

void lu_loops(double **a, int n, int k) {
  double *m = a[0];
  FOR(i, k + 1, n) {
    m[i * n + k] /= m[k * n + k];
    FOR(j, k + 1, n) m[i * n + j] -= m[i * n + k] * m[k * n + j];
  }
}

void gauss_jordan_loops(double **a, int n, int k) {
  double *m = a[0], *b = a[1];
  int best = k;
  FOR(i, k, n) if (fabs(m[i * n + k]) > fabs(m[best * n + k])) best = i;
  FOR(j, 0, n) swap(m, k * n + j, best * n + j);
  swap(b, k, best);
  const double pivot = m[k * n + k];
  FOR(j, 0, n) m[k * n + j] /= pivot;
  b[k] /= pivot;
  FOR(i, 0, n) {
    const double factor = i == k ? 0 : m[i * n + k];
    FOR(j, 0, n) m[i * n + j] -= factor * m[k * n + j];
    b[i] -= factor * b[k];
  }
}

void cholesky_loops(double **a, int n, int k) {
  double *m = a[0];
  FOR(i, k, n) FOR(j, 0, k) m[i * n + k] -= m[i * n + j] * m[k * n + j];
  const double root = sqrt(m[k * n + k]);
  FOR(i, k, n) m[i * n + k] /= root;
}

void gram_schmidt_loops(double **a, int n, int k) {
  double *q = a[0], *r = a[1];
  r[k * n + k] = sqrt(dot(q + k, n, q + k, n, n));
  FOR(i, 0, n) q[i * n + k] /= r[k * n + k];
  FOR(j, k + 1, n) {
    r[k * n + j] = dot(q + k, n, q + j, n, n);
    FOR(i, 0, n) q[i * n + j] -= q[i * n + k] * r[k * n + j];
  }
}

void triangular_solve_loops(double **a, int n, int k) {
  FOR(j, 0, k) a[1][k] -= a[0][k * n + j] * a[1][j];
  a[1][k] /= a[0][k * n + k];
}

void durbin_loops(double **a, int n, int k) {
  double *r = a[0], *y = a[1], old[N], alpha = -r[k] / *a[2];
  copy(old, y, n);
  FOR(i, 0, k) alpha -= r[k - 1 - i] * y[i] / *a[2];
  FOR(i, 0, k) y[i] += alpha * old[k - 1 - i];
  y[k] = alpha;
  *a[2] *= 1 - alpha * alpha;
}

void covariance_loops(double **a, int n, int k) {
  (void)k;
  double sum[N] = {0};
  FOR(c, 0, n * n) sum[c % n] += a[0][c];
  FOR(i, 0, n)
  FOR(j, 0, n) a[1][i * n + j] = (dot(a[0] + i, n, a[0] + j, n, n) - sum[i] * sum[j] / n) / (n - 1);
}

void gemver_loops(double **a, int n, int k) {
  (void)k;
  double x[N];
  FOR(i, 0, n) FOR(j, 0, n) a[0][i * n + j] += a[1][i] * a[2][j] + a[3][i] * a[4][j];
  FOR(j, 0, n) x[j] = 1.2 * dot(a[5], 1, a[0] + j, n, n) + a[1][j];
  FOR(i, 0, n) a[5][i] = 1.5 * dot(a[0] + (ptrdiff_t)i * n, 1, x, 1, n);
}

void floyd_warshall_loops(double **a, int n, int k) {
  FOR(i, 0, n) FOR(j, 0, n) a[0][i * n + j] = fmin(a[0][i * n + j], a[0][i * n + k] + a[0][k * n + j]);
}

void nbody_loops(double **a, int n, int k) {
  (void)k;
  FOR(i, 0, n) FOR(j, 0, n) {
    double gap[3];
    FOR(axis, 0, 3) gap[axis] = a[0][3 * j + axis] - a[0][3 * i + axis];
    const double pull = a[2][j] * pow(dot(gap, 1, gap, 1, 3) + 0.01, -1.5);
    FOR(axis, 0, 3) a[1][3 * i + axis] += 0.001 * pull * gap[axis];
  }
  FOR(i, 0, 3 * n) a[0][i] += 0.001 * a[1][i];
}

void mandelbrot_loops(double **a, int n, int k) {
  (void)k;
  FOR(i, 0, n) FOR(j, 0, n) {
    const int c = i * n + j;
    const double x = a[0][c], y = a[1][c];
    if (x * x + y * y >= 4) continue;
    a[0][c] = x * x - y * y + 2.6 * j / (n - 1) - 2;
    a[1][c] = 2 * x * y + 2.6 * i / (n - 1) - 1.3;
    a[2][c]++;
  }
}
