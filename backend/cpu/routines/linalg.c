/* Factorisations and solves by LAPACK, one matrix at a time on each thread. */
#include "backend/cpu/routines/linalg.h"

#include <math.h>
#include <string.h>

#include "backend/cpu/lapack.h"
#include "backend/cpu/loops.h"
#include "base/threads.h"

/* Multiplications that are worth waking a worker for. */
#define OPERATIONS_PER_CALLER 1e5
/* From here on, OpenBLAS's threads share one matrix better than ours share a short batch. */
#define LARGE_OPERATIONS 1e9

/* Lengths of LAPACK's three workspaces: of the dtype, of its real type, and of integers. */
typedef struct {
  int work, reals, integers;
} lengths;

typedef struct {
  const wvi_linalg_problem *p;
  const wvi_lapack_routines *lapack;
  wvi_linalg_staging staged;
  size_t size, real_size; /* of an element and of a real number */
  lengths lengths;
  size_t output_bytes[3]; /* for each matrix */
  size_t caller_bytes;    /* of the memory that each caller has */
  char *memory;
  _Atomic int64_t next;
} job;

/* One matrix with its outputs, and a caller's memory. */
typedef struct {
  int m, n, k, columns;
  char *a, *out[3];
  void *work, *reals;
  void *extra; /* the factors of reflectors, or real eigenvectors */
  int *integers;
  lengths lengths; /* -1 asks LAPACK for them */
} matrix;

static double real_at(const job *j, const void *from, int64_t i) {
  return j->real_size == sizeof(float) ? ((const float *)from)[i] : ((const double *)from)[i];
}

static void set_real(const job *j, void *to, int64_t i, double value) {
  if (j->real_size == sizeof(float))
    ((float *)to)[i] = (float)value;
  else
    ((double *)to)[i] = value;
}

/* By the bits, as a loop that the compiler vectorises: a full exponent carries into the sign. */
static bool are_finite(const job *j, const void *from, size_t bytes) {
  const bool single = j->real_size == sizeof(float);
  const uint32_t *words = from;
  const uint32_t exponent = single ? 0x7f800000 : 0x7ff00000, unit = single ? 1U << 23 : 1U << 20;
  uint32_t carries[2] = {0};
  size_t i = 0;
  for (; i + 2 <= bytes / 4; i += 2) {
    uint32_t pair[2];
    memcpy(pair, words + i, sizeof pair);
    carries[0] |= (pair[0] & exponent) + unit;
    carries[1] |= (pair[1] & exponent) + unit;
  }
  if (i < bytes / 4 && !isfinite(((const float *)from)[i])) return false;
  return !(((single ? carries[0] : 0) | carries[1]) >> 31);
}

static bool is_finite(const job *j, const matrix *x) {
  const bool lower = j->p->op == WVI_CHOLESKY || j->p->op == WVI_EIGH;
  for (size_t column = 0, m = (size_t)x->m; column < (size_t)x->n; column++) {
    const size_t first = lower ? column : 0;
    if (!are_finite(j, x->a + (column * m + first) * j->size, (m - first) * j->size)) return false;
  }
  return true;
}

/* Each of these returns whether the matrix has an answer. */

static bool lu(const job *j, const matrix *x) {
  int info, *rows = (int *)x->out[1], sign = 1;
  j->lapack->getrf(&x->m, &x->n, x->a, &x->m, x->integers, &info);
  for (int i = 0; i < x->m; i++) rows[i] = i;
  for (int i = 0; i < x->k; i++) {
    const int pivot = x->integers[i] - 1, row = rows[i];
    if (pivot <= i || pivot >= x->m) continue;
    rows[i] = rows[pivot];
    rows[pivot] = row;
    sign = -sign;
  }
  *(int *)x->out[2] = sign;
  return true;
}

/* LAPACK may choose a zero for its pivot over a NaN. That matrix is not singular: its NaN spreads. */
static bool solve(const job *j, const matrix *x) {
  int info;
  j->lapack->getrf(&x->n, &x->n, x->a, &x->n, x->integers, &info);
  const size_t n = (size_t)x->n, column = (size_t)info - 1;
  if (info && are_finite(j, x->a + column * (n + 1) * j->size, (n - column) * j->size)) return false;
  j->lapack->getrs("N", &x->n, &x->columns, x->a, &x->n, x->integers, x->out[0], &x->n, &info, 1);
  return true;
}

static bool substitute(const job *j, const matrix *x) {
  const int pitch = (int)j->staged.pitch, step = 1;
  for (int64_t i = 0; i < x->n && !j->p->unit; i++) {
    const char *element = x->a + (size_t)(i * pitch + i) * j->size;
    if (real_at(j, element, 0) == 0 && real_at(j, element, j->size > j->real_size) == 0) return false;
  }
  const char *triangle = (j->p->upper != 0) != j->staged.transposed ? "U" : "L";
  const char *form = j->staged.transposed ? "T" : "N", *diagonal = j->p->unit ? "U" : "N";
  const wvi_scalar one = wvi_scalar_cast((wvi_scalar){.i64 = 1}, WV_INT64, (wv_dtype)j->p->dtype);
  if (x->columns == 1)
    j->lapack->trsv(triangle, form, diagonal, &x->n, x->a, &pitch, x->out[0], &step, 1, 1, 1);
  else
    j->lapack->trsm("L", triangle, form, diagonal, &x->n, &x->columns, &one, x->a, &pitch, x->out[0], &x->n,
                    1, 1, 1, 1);
  return true;
}

/* OpenBLAS takes a NaN that an overflow has made for a positive pivot. It reaches the last one. */
static bool cholesky(const job *j, const matrix *x) {
  int info;
  j->lapack->potrf("L", &x->n, x->a, &x->n, &info, 1);
  return !info && real_at(j, x->a + ((size_t)x->n * (size_t)x->n - 1) * j->size, 0) > 0;
}

static bool qr(const job *j, const matrix *x) {
  int info;
  const bool asks = x->lengths.work < 0;
  j->lapack->geqrf(&x->m, &x->n, x->a, &x->m, x->extra, x->work, &x->lengths.work, &info);
  if (!x->columns) return true;
  const double first_length = asks ? real_at(j, x->work, 0) : 0;
  if (!asks) memcpy(x->out[1], x->a, (size_t)x->m * (size_t)x->k * j->size);
  j->lapack->orgqr(&x->m, &x->columns, &x->k, x->out[1], &x->m, x->extra, x->work, &x->lengths.work, &info);
  if (asks) set_real(j, x->work, 0, fmax(first_length, real_at(j, x->work, 0)));
  return true;
}

static bool eigh(const job *j, const matrix *x) {
  int info;
  const char *wanted = x->columns ? "V" : "N";
  const lengths *l = &x->lengths;
  if (j->lapack->syevd)
    j->lapack->syevd(wanted, "L", &x->n, x->a, &x->n, x->out[0], x->work, &l->work, x->integers, &l->integers,
                     &info, 1, 1);
  else
    j->lapack->heevd(wanted, "L", &x->n, x->a, &x->n, x->out[0], x->work, &l->work, x->reals, &l->reals,
                     x->integers, &l->integers, &info, 1, 1);
  return !info;
}

static bool svd(const job *j, const matrix *x) {
  int info;
  const char *wanted = !x->columns ? "N" : x->columns > x->n ? "A" : "S";
  if (j->lapack->real_gesdd)
    j->lapack->real_gesdd(wanted, &x->m, &x->n, x->a, &x->m, x->out[0], x->out[1], &x->m, x->out[2], &x->n,
                          x->work, &x->lengths.work, x->integers, &info, 1);
  else
    j->lapack->complex_gesdd(wanted, &x->m, &x->n, x->a, &x->m, x->out[0], x->out[1], &x->m, x->out[2], &x->n,
                             x->work, &x->lengths.work, x->reals, x->integers, &info, 1);
  return !info;
}

/* For a real matrix, LAPACK gives the parts of a conjugate pair of vectors as two real columns. */
static void widen_eigenvectors(const job *j, const matrix *x, const void *imaginary_parts, const void *from) {
  for (int64_t column = 0, n = x->n; column < n; column++) {
    const double part = real_at(j, imaginary_parts, column);
    const int64_t first = (part < 0 ? column - 1 : column) * n;
    for (int64_t i = 0; i < n; i++) {
      const double imaginary = part == 0 ? 0 : real_at(j, from, first + n + i);
      set_real(j, x->out[1], 2 * (column * n + i), real_at(j, from, first + i));
      set_real(j, x->out[1], 2 * (column * n + i) + 1, part < 0 ? -imaginary : imaginary);
    }
  }
}

static bool eig(const job *j, const matrix *x) {
  int info;
  const char *wanted = x->columns ? "V" : "N";
  if (j->lapack->complex_geev) {
    j->lapack->complex_geev("N", wanted, &x->n, x->a, &x->n, x->out[0], NULL, &x->n, x->out[1], &x->n,
                            x->work, &x->lengths.work, x->reals, &info, 1, 1);
    return !info;
  }
  char *imaginary_parts = (char *)x->reals + (x->lengths.work < 0 ? 0 : (size_t)x->n * j->size);
  j->lapack->real_geev("N", wanted, &x->n, x->a, &x->n, x->reals, imaginary_parts, NULL, &x->n, x->extra,
                       &x->n, x->work, &x->lengths.work, &info, 1, 1);
  if (info || x->lengths.work < 0) return !info;
  for (int64_t i = 0; i < 2 * (int64_t)x->n; i++)
    set_real(j, x->out[0], i, real_at(j, i % 2 ? imaginary_parts : x->reals, i / 2));
  if (x->columns) widen_eigenvectors(j, x, imaginary_parts, x->extra);
  return true;
}

static bool (*const drivers[WVI_LINALG_OPS])(const job *, const matrix *) = {[WVI_LU] = lu,
                                                                             [WVI_SOLVE] = solve,
                                                                             [WVI_SUBSTITUTE] = substitute,
                                                                             [WVI_CHOLESKY] = cholesky,
                                                                             [WVI_QR] = qr,
                                                                             [WVI_EIGH] = eigh,
                                                                             [WVI_SVD] = svd,
                                                                             [WVI_EIG] = eig};

static matrix matrix_at(const job *j, int64_t at) {
  const wvi_linalg_problem *p = j->p;
  matrix x = {
      .m = (int)p->m, .n = (int)p->n, .k = (int)(p->m < p->n ? p->m : p->n), .columns = (int)p->columns};
  x.a = j->staged.a + (size_t)(at * j->staged.stride) * j->size;
  for (int i = 0; i < 3 && p->out[i]; i++) x.out[i] = (char *)p->out[i] + (size_t)at * j->output_bytes[i];
  return x;
}

static size_t padded(size_t bytes) { return wvi_align_up(bytes, 64); }

/* Asks LAPACK for the lengths that it will tell, and takes the others from its manual. */
static wv_status size_workspaces(job *j) {
  const wvi_linalg_problem *p = j->p;
  const double n = (double)p->n;
  const bool complex_parts = j->size > j->real_size;
  double work = 1, reals = 0, integers = p->op == WVI_SVD ? 8 * n : n;
  if (p->op == WVI_SVD && complex_parts) reals = (p->columns ? 6 * n * n : 0) + 7 * n;
  if (p->op == WVI_EIG) reals = 2 * n;
  /* LAPACK counts a workspace in 32 bits, and does not notice an overflow. */
  const double squares = !p->columns ? 0 : p->op == WVI_SVD ? 6 : p->op == WVI_EIGH ? 2 : 0;
  const bool fits = (squares * n + 256) * n + 64 * (double)(p->op == WVI_SVD ? p->m : 0) < INT32_MAX;
  if (p->op >= WVI_QR && fits) {
    wvi_scalar told[3] = {0};
    matrix x = matrix_at(j, 0);
    x.work = &told[0], x.reals = &told[1], x.integers = &told[2].i32, x.lengths = (lengths){-1, -1, -1};
    (void)drivers[p->op](j, &x);
    /* A length in a float may have been rounded down. */
    work = real_at(j, &told[0], 0) * (1 + 0x1p-22) + 1;
    if (p->op == WVI_EIGH) reals = real_at(j, &told[1], 0) * (1 + 0x1p-22) + 1, integers = told[2].i32;
  }
  if ((p->op >= WVI_QR && !fits) || work < 1 || fmax(work, reals) > INT32_MAX)
    return WVI_FAIL(WV_ERR_SHAPE, "(%lld,%lld) is too large for LAPACK's 32-bit integers", p->m, p->n);
  j->lengths = (lengths){(int)work, (int)reals, (int)integers};
  const int64_t extra = p->op == WVI_QR ? p->n : p->op == WVI_EIG && !complex_parts ? p->n * p->columns : 0;
  j->caller_bytes = padded((size_t)work * j->size) + padded((size_t)reals * j->real_size) +
                    padded((size_t)integers * sizeof(int)) + padded((size_t)extra * j->size);
  return WV_OK;
}

static void run_matrices(void *context, size_t caller) {
  job *j = context;
  for (int64_t at; (at = j->next++) < j->p->count;) {
    matrix x = matrix_at(j, at);
    x.lengths = j->lengths;
    x.work = j->memory + caller * j->caller_bytes;
    x.reals = (char *)x.work + padded((size_t)x.lengths.work * j->size);
    x.integers = (int *)((char *)x.reals + padded((size_t)x.lengths.reals * j->real_size));
    x.extra = (char *)x.integers + padded((size_t)x.lengths.integers * sizeof(int));
    if ((wvi_linalg_needs_finite(j->p->op) && !is_finite(j, &x)) || !drivers[j->p->op](j, &x)) {
      wvi_cpu_linalg_fault(j->p);
      j->next = j->p->count;
    }
  }
}

/* Roughly, for one matrix. */
static double operations_of(const wvi_linalg_problem *p) {
  static const double per_cube[WVI_LINALG_OPS] = {
      [WVI_LU] = 0.3, [WVI_SOLVE] = 0.3, [WVI_CHOLESKY] = 0.2, [WVI_QR] = 1,
      [WVI_EIGH] = 1, [WVI_SVD] = 2,     [WVI_EIG] = 2};
  const double per_element = per_cube[p->op] * (double)(p->m < p->n ? p->m : p->n) + (double)p->columns;
  return (double)p->m * (double)p->n * per_element * (wvi_is_complex((wv_dtype)p->dtype) ? 4 : 1);
}

static wv_status run_staged(wvi_device *device, const wvi_lapack *lapack, job *j) {
  const double operations = operations_of(j->p), count = (double)j->p->count;
  size_t callers =
      (size_t)fmin(fmin(count, count * operations / OPERATIONS_PER_CALLER + 1), (double)wvi_thread_count());
  if (operations > LARGE_OPERATIONS && callers < wvi_thread_count()) callers = 1;
  WVI_TRY(size_workspaces(j));
  wvi_buffer *memory = NULL;
  WVI_TRY(wvi_buffer_create(device, callers * j->caller_bytes + wvi_linalg_overread(j->p), &memory));
  j->memory = memory->memory;
  const wv_status status = wvi_lapack_run(lapack, run_matrices, j, callers, operations);
  wvi_buffer_release(memory);
  return status;
}

/* Gives LAPACK outputs with room behind them, in place of the call's own. */
static wv_status add_room(wvi_device *device, const job *j, wvi_linalg_problem *p, wvi_buffer **roomy) {
  for (int i = 0; i < 3 && p->out[i]; i++) {
    WVI_TRY(
        wvi_buffer_create(device, (size_t)p->count * j->output_bytes[i] + wvi_linalg_overread(p), &roomy[i]));
    p->out[i] = roomy[i]->memory;
  }
  return WV_OK;
}

wv_status wvi_cpu_linalg(wvi_device *device, const wvi_routine_call *call) {
  wvi_linalg_problem p = wvi_linalg_problem_of(call);
  if (wvi_cpu_is_small(&p)) return wvi_cpu_small_matrices(&p), WV_OK;
  const wvi_lapack *lapack = NULL;
  wv_status status = wvi_lapack_find(&lapack);
  job j = {.p = &p,
           .lapack = &lapack->of[p.dtype],
           .size = wvi_dtypes[p.dtype].size,
           .real_size = wvi_dtypes[wvi_dtypes[p.dtype].real].size};
  for (int i = 0; i < call->output_count; i++)
    j.output_bytes[i] = (size_t)call->outputs[i].strides[0] * wvi_dtypes[call->outputs[i].dtype].size;
  wvi_buffer *roomy[3] = {NULL};
  if (status == WV_OK && wvi_linalg_overread(&p)) status = add_room(device, &j, &p, roomy);
  if (status == WV_OK) status = wvi_linalg_stage(device, &p, &j.staged);
  if (status == WV_OK) status = run_staged(device, lapack, &j);
  for (int i = 0; i < 3 && roomy[i]; i++) {
    if (status == WV_OK)
      status = wvi_buffer_read(roomy[i], 0, call->outputs[i].data, (size_t)p.count * j.output_bytes[i]);
    wvi_buffer_release(roomy[i]);
  }
  wvi_buffer_release(j.staged.scratch);
  return status == WV_OK ? WV_OK : WVI_FAIL(status, "%s: %s", call->params->name, wv_last_error());
}
