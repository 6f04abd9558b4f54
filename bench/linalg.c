/* Times factorisations and solves, each with its results stored and its check read. linalg.py runs it beside
 * the peers.
 *
 * usage: weave-bench-linalg DEVICE OP:DTYPE:COUNT:M:N...   such as  cpu solve:float32:1000000:4:4 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "timing.h"

typedef struct {
  const char *device;
  char op[32];
  wv_array *a, *b;
} problem;

static size_t build(wv_scope *s, const problem *p, wv_array **out) {
  wv_array *a = p->a, *b = p->b;
#define IS(name) (strcmp(p->op, name) == 0)
  if (IS("lu")) return wv_lu(s, a, &out[0], &out[1], &out[2]), 3;
  if (IS("qr")) return wv_qr(s, a, false, &out[0], &out[1]), 2;
  if (IS("svd")) return wv_svd(s, a, false, &out[0], &out[1], &out[2]), 3;
  if (IS("eigh")) return wv_eigh(s, a, &out[0], &out[1]), 2;
  if (IS("eig")) return wv_eig(s, a, &out[0], &out[1]), 2;
  out[0] = IS("solve")      ? wv_solve(s, a, b)
           : IS("inv")      ? wv_inv(s, a)
           : IS("det")      ? wv_det(s, a)
           : IS("cholesky") ? wv_cholesky(s, a, false)
           : IS("svdvals")  ? wv_svdvals(s, a)
           : IS("lstsq")    ? wv_lstsq(s, a, b, -1)
                            : NULL;
  return 1;
}

static void require(wv_status status) {
  if (status == WV_OK) return;
  (void)fprintf(stderr, "weave-bench-linalg: %s\n", wv_last_error());
  exit(EXIT_FAILURE);
}

static void run(const void *context, int64_t calls) {
  const problem *p = context;
  for (int64_t i = 0; i < calls; i++) {
    wv_scope *s = wv_scope_open(p->device);
    wv_array *out[3];
    require(wv_eval(out, build(s, p, out)));
    require(wv_scope_close(s));
  }
}

/* Normal elements; for cholesky and eigh, a a' / n + I of those. */
static bool time_case(const char *device, const char *text) {
  problem p = {.device = device};
  char dtype_name[16];
  long long count, m, n;
  if (sscanf(text, "%31[^:]:%15[^:]:%lld:%lld:%lld", p.op, dtype_name, &count, &m, &n) != 5) return false;
  const wv_dtype dtype = strcmp(dtype_name, "float64") == 0 ? WV_FLOAT64 : WV_FLOAT32;
  wv_scope *s = wv_scope_open(device);
  p.a = wv_random_normal(s, wv_random_key(s, 1), WV_DIMS(count, m, n), dtype);
  p.b = wv_random_normal(s, wv_random_key(s, 2), WV_DIMS(count, m, 1), dtype);
  if (strcmp(p.op, "cholesky") == 0 || strcmp(p.op, "eigh") == 0)
    p.a = wv_add(s, wv_divide(s, wv_matmul(s, p.a, wv_matrix_transpose(s, p.a)), wv_int(s, n)),
                 wv_eye(s, n, n, 0, dtype));
  require(wv_eval(WV_ARRAYS(p.a, p.b)));
  run(&p, 1); /* which loads the libraries */
  printf("%s %.6g\n", text, bench_time(run, &p, 0.02));
  require(wv_scope_close(s));
  return true;
}

int main(int argc, char **argv) {
  bool understood = argc > 2;
  for (int i = 2; understood && i < argc; i++) understood = time_case(argv[1], argv[i]);
  if (!understood) (void)fputs("usage: weave-bench-linalg DEVICE OP:DTYPE:COUNT:M:N...\n", stderr);
  return understood && fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
