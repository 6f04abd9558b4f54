/* Small matrices, shared among the threads. A call of LAPACK would cost more than all their arithmetic. */
#include "backend/cpu/loops.h"
#include "backend/cpu/routines/linalg.h"
#include "backend/kernel/scalar.h"
#include "base/threads.h"

/* Some matrices, and some of the columns of b. */
typedef struct {
  i64 first, end, first_column, end_column;
} span;

#define FOR(i, from, to) for (int i = from; i < (to); i++)
#define MATRIX_FUNCTION static inline __attribute__((always_inline))
#define SPACING 1
#define IN_REGISTERS 0

/* Of wvi_small_work_size. */
#define MOST_WORK ((WVI_CPU_SMALL_SYSTEM + 2) * WVI_CPU_SMALL_SYSTEM)
_Static_assert(MOST_WORK >= (2 * WVI_SMALL_MATRIX + 2) * WVI_SMALL_MATRIX, "an SVD must fit too");

#define T f32
#define IS_COMPLEX 0
#include "backend/cpu/routines/linalg_small.inc"
#define T f64
#define IS_COMPLEX 0
#include "backend/cpu/routines/linalg_small.inc"
#define T c64
#define IS_COMPLEX 1
#include "backend/cpu/routines/linalg_small.inc"
#define T c128
#define IS_COMPLEX 1
#include "backend/cpu/routines/linalg_small.inc"

/* The elements of the inputs that are worth a thread's share. An iteration spends far longer on each. */
#define ELEMENTS_PER_SHARE 16384
#define ITERATION_COST 16

typedef struct {
  const wvi_linalg_problem *p;
  i64 shares;
} job;

/* The threads divide the matrices, or else the columns of b, whichever are more. */
static void run_share(void *context, size_t share) {
  const job *j = context;
  const wvi_linalg_problem *p = j->p;
  const bool by_columns = wvi_linalg_has_b(p->op) && p->columns > p->count;
  const i64 all = by_columns ? p->columns : p->count;
  const i64 first = all * (i64)share / j->shares, end = all * ((i64)share + 1) / j->shares;
  const span s = by_columns ? (span){0, p->count, first, end} : (span){first, end, 0, p->columns};
  const bool sound = p->dtype == WV_FLOAT32     ? run_f32(p, s)
                     : p->dtype == WV_FLOAT64   ? run_f64(p, s)
                     : p->dtype == WV_COMPLEX64 ? run_c64(p, s)
                                                : run_c128(p, s);
  if (!sound) wvi_cpu_linalg_fault(p);
}

void wvi_cpu_small_matrices(const wvi_linalg_problem *p) {
  const size_t cost = p->op == WVI_EIGH || p->op == WVI_SVD ? ITERATION_COST : 1;
  const size_t elements = (size_t)(p->count * p->m * (p->n + p->columns));
  const size_t shares = wvi_min(wvi_thread_count(), wvi_divide_up(elements, ELEMENTS_PER_SHARE / cost));
  wvi_run_workers(run_share, &(job){p, (i64)shares}, shares);
}
