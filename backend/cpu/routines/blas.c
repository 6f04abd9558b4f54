/* OpenBLAS's idle threads spin, and so do Weave's. Where kernels and products alternate, each set would take
 * half the cores from the other. So Weave's threads share out a product, and for as long as that lasts the
 * library is told to use none of its own. */
#include "backend/cpu/routines/blas.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <strings.h>

#include "backend/cpu/loops.h"
#include "backend/cpu/threads.h"
#include "backend/routines/matmul.h"

enum { ROW_MAJOR = 101, AS_IT_IS = 111, TRANSPOSED = 112, BUILT_ON_PTHREADS = 1 };

/* The library has this many buffers at least, and complains on stderr when callers need more. */
#define MOST_CALLERS 48

#define GEMM(name, Scalar)                                                                                   \
  void (*name)(int order, int a_form, int b_form, int m, int n, int k, Scalar alpha, const void *a, int lda, \
               const void *b, int ldb, Scalar beta, void *c, int ldc)

static struct {
  GEMM(sgemm, float);
  GEMM(dgemm, double);
  GEMM(cgemm, const void *);
  GEMM(zgemm, const void *);
  const char *(*get_core)(void);
  int (*get_parallel)(void);
  int (*get_threads)(void);
  void (*set_threads)(int count);
} blas;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool usable;
static bool shared; /* other builds may not be thread-safe, or use OpenMP; they get one caller at a time */
static size_t callers;
static int own_threads; /* the library's setting, to put back */

/* OpenMP's threads are gone in a child, and it would wait for them. */
static void in_child(void) { usable = usable && shared; }

static bool bind(void *library, const char *name, void *pointer) {
  void *address = dlsym(library, name);
  memcpy(pointer, (const void *)&address, sizeof address);
  return address != NULL;
}

static void *open_library(size_t threads) {
  (void)threads;
  void *library = dlopen("libopenblasp.so.0", RTLD_LAZY | RTLD_LOCAL); /* Fedora's build on pthreads */
  return library ? library : dlopen("libopenblas.so.0", RTLD_LAZY | RTLD_LOCAL);
}

/* On a processor that is newer than itself it falls back to SSE3, far behind our own loops. */
static bool knows_processor(void) {
  return wvi_cpu_loops_in_use()->vector_bytes == 16 || strcasecmp(blas.get_core(), "Prescott") != 0;
}

static void load(void) {
  void *library = wvi_blas_wanted() ? wvi_start_threads(open_library, 0) : NULL;
  usable = library && bind(library, "cblas_sgemm", &blas.sgemm) &&
           bind(library, "cblas_dgemm", &blas.dgemm) && bind(library, "cblas_cgemm", &blas.cgemm) &&
           bind(library, "cblas_zgemm", &blas.zgemm) &&
           bind(library, "openblas_get_corename", &blas.get_core) && knows_processor() &&
           bind(library, "openblas_get_parallel", &blas.get_parallel) &&
           bind(library, "openblas_get_num_threads", &blas.get_threads) &&
           bind(library, "openblas_set_num_threads", &blas.set_threads) &&
           pthread_atfork(NULL, NULL, in_child) == 0;
  shared = usable && blas.get_parallel() == BUILT_ON_PTHREADS;
}

size_t wvi_blas_enter(size_t wanted) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load);
  if (!usable) return 0;
  pthread_mutex_lock(&lock);
  const size_t granted = wvi_min(wanted, (shared ? MOST_CALLERS : 1) - callers);
  if (shared && callers == 0 && (own_threads = blas.get_threads()) > 1) blas.set_threads(1);
  callers += granted;
  pthread_mutex_unlock(&lock);
  return granted;
}

void wvi_blas_leave(size_t threads) {
  pthread_mutex_lock(&lock);
  callers -= threads;
  if (callers == 0 && own_threads > 1) blas.set_threads(own_threads);
  pthread_mutex_unlock(&lock);
}

void wvi_blas_multiply(wv_dtype dtype, const wvi_block_product *p) {
  const bool a_plain = wvi_has_blas_lines(p->a.column, p->a.row, (int64_t)p->k),
             b_plain = wvi_has_blas_lines(p->b.column, p->b.row, (int64_t)p->n);
  const int a_form = a_plain ? AS_IT_IS : TRANSPOSED, lda = (int)(a_plain ? p->a.row : p->a.column);
  const int b_form = b_plain ? AS_IT_IS : TRANSPOSED, ldb = (int)(b_plain ? p->b.row : p->b.column);
  const int m = (int)p->m, n = (int)p->n, k = (int)p->k, ldc = (int)p->c_row;
  const float single[] = {1, 0, p->adds, 0};
  const double twice[] = {1, 0, p->adds, 0};
  const void *a = p->a.data, *b = p->b.data;
  if (dtype == WV_FLOAT32)
    blas.sgemm(ROW_MAJOR, a_form, b_form, m, n, k, 1, a, lda, b, ldb, p->adds, p->c, ldc);
  else if (dtype == WV_FLOAT64)
    blas.dgemm(ROW_MAJOR, a_form, b_form, m, n, k, 1, a, lda, b, ldb, p->adds, p->c, ldc);
  else if (dtype == WV_COMPLEX64)
    blas.cgemm(ROW_MAJOR, a_form, b_form, m, n, k, single, a, lda, b, ldb, single + 2, p->c, ldc);
  else
    blas.zgemm(ROW_MAJOR, a_form, b_form, m, n, k, twice, a, lda, b, ldb, twice + 2, p->c, ldc);
}
