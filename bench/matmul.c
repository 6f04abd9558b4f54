/* weave-bench-matmul: the time of matrix products. matmul.py sets it beside PyTorch's. */
#include <stdlib.h>
#include <string.h>

#include "host.h"
#include "layer.h"

enum { ROWS, COLUMNS, DEPTH, SIZES };

typedef struct {
  wv_array *in[2], *bias, *residual, *cotangent;
  bool is_inner;
} layer;

static void build_forward(wv_scope *s, const void *context, wv_array **out) {
  const layer *l = context;
  *out = (l->is_inner ? wv_inner : wv_matmul)(s, l->in[0], l->in[1]);
  if (l->bias) *out = wv_add(s, wv_gelu(s, wv_add(s, *out, l->bias)), l->residual);
}

/* The result too, as in a step of training. */
static void build_training(wv_scope *s, const void *context, wv_array **out) {
  const layer *l = context;
  build_forward(s, l, out);
  (void)wv_vjp(s, out, &l->cotangent, 1, l->in, 2, out + 1);
}

static bool is_kind(const char *text, const char *kind) { return strncmp(text, kind, strlen(kind)) == 0; }

static void measure(const char *device, wv_dtype dtype, const char *text) {
  int64_t sizes[SIZES], count = 0;
  const char *at = strchr(text, ':');
  for (char *end; at && *at && count < SIZES; at = end) sizes[count++] = strtoll(at + 1, &end, 10);
  layer l = {.is_inner = is_kind(text, "inner:")};
  if (count < SIZES || !at || *at ||
      !(l.is_inner || is_kind(text, "matmul:") || is_kind(text, "linear_gelu:")))
    bench_fatal("%s is not a case", text);

  wv_scope *s = wv_scope_open(device);
  const int64_t m = sizes[ROWS], n = sizes[COLUMNS], k = sizes[DEPTH];
  l.in[0] = layer_input(s, WV_DIMS(m, k), dtype, 0);
  l.in[1] = layer_input(s, l.is_inner ? WV_DIMS(n, k) : WV_DIMS(k, n), dtype, 1);
  l.cotangent = layer_input(s, WV_DIMS(m, n), dtype, 2);
  if (is_kind(text, "linear_gelu:")) {
    l.bias = layer_input(s, WV_DIMS(n), dtype, 3);
    l.residual = layer_input(s, WV_DIMS(m, n), dtype, 4);
  }
  layer_report(text, &(bench_formula){device, build_forward, &l, 1},
               &(bench_formula){device, build_training, &l, 3});
  wv_scope_close(s);
}

int main(int argc, char **argv) {
  return layer_main(
      argc, argv, measure,
      "A CASE is matmul, inner or linear_gelu, with the result's rows and columns and the length of "
      "a sum: matmul:512x14336x4096");
}
