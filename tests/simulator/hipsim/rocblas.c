/* The entry points of librocblas that Weave calls. Like the real one, it aborts on a card that has no index
 * file. It waits for its stream and multiplies on the host, so on a wrong stream it reads stale data. */
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rocblas.h"
#include "tests/support/number.h"

/* For tests: the calls that have multiplied. */
atomic_int hipsim_rocblas_products;

int rocblas_create_handle(handle **out) {
  int card;
  if (hipsim_should_fail(__func__) || hipGetDevice(&card) != hipSuccess) return MEMORY_ERROR;
  *out = hipsim_new(sizeof **out);
  **out = (handle){card, hipsim_null_stream(card)};
  return SUCCESS;
}

int rocblas_destroy_handle(handle *h) {
  free(h);
  return SUCCESS;
}

int rocblas_set_stream(handle *h, hipsim_stream *stream) {
  if (hipsim_should_fail(__func__)) return INVALID_VALUE;
  h->stream = stream;
  return SUCCESS;
}

int rocblas_set_atomics_mode(handle *h, int mode) {
  return !h ? INVALID_HANDLE : mode >> 1 ? INVALID_VALUE : SUCCESS;
}

static void require_kernels(int card) {
  Dl_info self;
  char folder[PATH_MAX], path[2 * PATH_MAX];
  dladdr(&hipsim_rocblas_products, &self);
  snprintf(folder, sizeof folder, "%.*s/rocblas/library",
           (int)(strrchr(self.dli_fname, '/') - self.dli_fname), self.dli_fname);
  snprintf(path, sizeof path, "%s/TensileLibrary_%s%s.dat", hipsim_text("ROCBLAS_TENSILE_LIBPATH", folder),
           ROCM_MAJOR > 5 ? "lazy_" : "", hipsim_describe(card).processor);
  if (access(path, R_OK) != 0) hipsim_violation("rocBLAS cannot read %s", path);
}

/* WV_BOOL for a type that is not simulated. */
static wv_dtype dtype_of(int type) {
  switch (type) {
  case 150: return WV_FLOAT16;
  case 151: return WV_FLOAT32;
  case 152: return WV_FLOAT64;
  case 154: return WV_COMPLEX64;
  case 155: return WV_COMPLEX128;
  case 168: return WV_BFLOAT16;
  default: return WV_BOOL;
  }
}

void *hipsim_rocblas_matrix(const void *first, int64_t size, int64_t offset, int64_t rows, int64_t columns,
                            int64_t pitch) {
  char *matrix =
      hipsim_resolve((const char *)first + offset * size, (size_t)(((columns - 1) * pitch + rows) * size));
  if (!matrix) hipsim_violation("rocBLAS was given a matrix that no allocation holds");
  return matrix;
}

static char *matrix_at(const void *first, wv_dtype dtype, int64_t offset, int64_t rows, int64_t columns,
                       int64_t pitch) {
  return hipsim_rocblas_matrix(first, dtypes[dtype].size, offset, rows, columns, pitch);
}

int hipsim_rocblas_begin(const handle *h, const char *function) {
  int card;
  if (!h) return INVALID_HANDLE;
  if (hipsim_should_fail(function) || hipGetDevice(&card) != hipSuccess) return MEMORY_ERROR;
  if (card != h->card || card != hipsim_stream_card(h->stream))
    hipsim_violation("rocBLAS was called for another card");
  require_kernels(card);
  hipsim_finish_stream(h->stream);
  return SUCCESS;
}

/* `lines` dense lines of k elements, from a matrix whose columns are such lines, or else whose rows are. */
static double complex *read_lines(const void *first, wv_dtype dtype, int64_t offset, int64_t pitch,
                                  int64_t lines, int64_t k, bool by_columns) {
  const char *matrix = matrix_at(first, dtype, offset, by_columns ? k : lines, by_columns ? lines : k, pitch);
  double complex *out = hipsim_new((size_t)(lines * k) * sizeof *out);
  for (int64_t i = 0; i < lines * k; i++)
    out[i] = (double complex)number_load(
        dtype, matrix + (by_columns ? i / k * pitch + i % k : i % k * pitch + i / k) * dtypes[dtype].size);
  return out;
}

static number dot(const double complex *a, const double complex *b, int64_t k) {
  double re = 0, im = 0;
  for (int64_t i = 0; i < k; i++) {
    re += creal(a[i]) * creal(b[i]) - cimag(a[i]) * cimag(b[i]);
    im += creal(a[i]) * cimag(b[i]) + cimag(a[i]) * creal(b[i]);
  }
  return number_of(re, im);
}

int rocblas_gemm_strided_batched_ex(handle *h, int a_form, int b_form, int m, int n, int k, const void *alpha,
                                    const void *a, int a_type, int lda, int64_t a_stride, const void *b,
                                    int b_type, int ldb, int64_t b_stride, const void *beta, const void *c,
                                    int c_type, int ldc, int64_t c_stride, void *d, int d_type, int ldd,
                                    int64_t d_stride, int count, int compute_type, int algorithm,
                                    int solution, unsigned flags) {
  const int status = hipsim_rocblas_begin(h, __func__);
  if (status) return status;
  if ((a_form != 111 && a_form != 112) || (b_form != 111 && b_form != 112) || algorithm || solution || flags)
    return INVALID_VALUE;
  if (m < 1 || n < 1 || k < 1 || count < 1 || lda < (a_form == 111 ? m : k) ||
      ldb < (b_form == 111 ? k : n) || ldd < m)
    return INVALID_SIZE;
  const wv_dtype dtype = dtype_of(a_type), sums = dtype_of(compute_type);
  if (dtype == WV_BOOL || b_type != a_type || c_type != a_type || d_type != a_type ||
      sums != widened(dtype) || c != d || ldc != ldd || c_stride != d_stride || number_load(sums, beta) != 0)
    return NOT_IMPLEMENTED;
  const number scale = number_load(sums, alpha), error = (real)hipsim_number("HIPSIM_ROCBLAS_ERROR", 0);
  for (int batch = 0; batch < count; batch++) {
    double complex *rows = read_lines(a, dtype, batch * a_stride, lda, m, k, a_form == 112);
    double complex *columns = read_lines(b, dtype, batch * b_stride, ldb, n, k, b_form == 111);
    char *out = matrix_at(d, dtype, batch * d_stride, m, n, ldd);
    for (int64_t j = 0; j < n; j++)
      for (int64_t i = 0; i < m; i++)
        number_store(
            dtype, out + (j * ldd + i) * dtypes[dtype].size,
            rounded(dtype, scale * dot(rows + i * k, columns + j * k, k) + (i + j == m + n - 2 ? error : 0)));
    free(rows);
    free(columns);
  }
  hipsim_rocblas_products++;
  return SUCCESS;
}

/* Every argument is a word, and a routine ignores those beyond its own. */
void hipsim_lapack(char type, const char *name, const void *const *arguments, size_t count) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static void *library;
  pthread_mutex_lock(&lock);
  if (!library) library = dlopen("libopenblas.so.0", RTLD_LAZY);
  if (!library) library = dlopen("liblapack.so.3", RTLD_LAZY);
  char symbol[16];
  snprintf(symbol, sizeof symbol, "%c%s_", type, name);
  typedef uintptr_t w;
  void (*routine)(w, w, w, w, w, w, w, w, w, w, w, w, w, w, w, w, w) = NULL;
  *(void **)&routine = library ? dlsym(library, symbol) : NULL;
  w a[17];
  for (size_t i = 0; i < 17; i++) a[i] = i < count ? (w)arguments[i] : 1;
  /* Without LAPACK it computes nothing, like a library that lacks the card's code. */
  if (routine)
    routine(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13], a[14],
            a[15], a[16]);
  pthread_mutex_unlock(&lock);
}

static int trsm(char type, int side, int triangle, int form, int diagonal, int m, int n, const void *alpha,
                const void *a, int lda, int64_t a_stride, void *b, int ldb, int64_t b_stride, int count) {
  if (side != 141 || (triangle != 121 && triangle != 122) || (form != 111 && form != 112) ||
      (diagonal != 131 && diagonal != 132))
    return INVALID_VALUE;
  if (m < 1 || n < 1 || count < 1 || lda < m || ldb < m) return INVALID_SIZE;
  for (int i = 0; i < count; i++)
    LAPACK(type, "trsm", "L", triangle == 121 ? "U" : "L", form == 111 ? "N" : "T",
           diagonal == 131 ? "N" : "U", &m, &n, alpha,
           hipsim_rocblas_matrix(a, element_size(type), i * a_stride, m, m, lda), &lda,
           hipsim_rocblas_matrix(b, element_size(type), i * b_stride, m, n, ldb), &ldb);
  return SUCCESS;
}

EACH_TYPE(rocblas, trsm_strided_batched, trsm_strided_batched, trsm,
          (handle * h, int side, int triangle, int form, int diagonal, int m, int n, const void *alpha,
           const void *a, int lda, int64_t a_stride, void *b, int ldb, int64_t b_stride, int count),
          (side, triangle, form, diagonal, m, n, alpha, a, lda, a_stride, b, ldb, b_stride, count))
